"""A feature with a model of its own: how many of a hypothesis's words a word list lacks.

rerank: {features: [L2R, LM, LEN, UNKNOWN]}
plugins:
  UNKNOWN: {use: "vocabulary_feature:UnknownWords", files: {vocabulary: words.pt}}

Or give `--feature vocabulary_feature:UnknownWords,vocabulary=words.pt` to score or combine fit.
"""

import re
from pathlib import Path

import nmtsmt


class UnknownWords(nmtsmt.PairFeature):
    """Words of the source, such as names, and words below the ``shortest`` length do not count."""

    name = "UNKNOWN"
    view = "raw"

    def __init__(self, vocabulary: Path, shortest: int = 3):
        self.word = re.compile(rf"[^\W\d]{{{shortest},}}")
        self.known = self.words(" ".join(nmtsmt.read_lines(vocabulary)))

    def words(self, text):
        return set(self.word.findall(text.lower()))

    def score(self, sources, hypotheses):
        return [
            len(self.words(text) - self.known - self.words(source))
            for source, texts in zip(sources, hypotheses, strict=True)
            for text in texts
        ]
