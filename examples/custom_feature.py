"""Add a feature of your own to a finished run's lists, and see whether it helps.

python examples/custom_feature.py work/demo
"""

import sys
from pathlib import Path

import nmtsmt


class Copied(nmtsmt.PairFeature):
    """How many of a hypothesis's words are in the source, and so perhaps untranslated."""

    name = "COPIED"

    def score(self, sources, hypotheses):
        return [
            sum(word.isalpha() and word in source.split() for word in text.split())
            for source, texts in zip(sources, hypotheses, strict=True)
            for text in texts
        ]


if len(sys.argv) != 2:
    sys.exit(__doc__)
work = Path(sys.argv[1])
text = nmtsmt.TextPair.load(work / "model/text")


def lines(kind, name):
    return list(nmtsmt.read_lines(work / f"sets/{kind}.{name}.txt"))


def with_feature(nbest, name):
    # A run's lists are tokenised, so the sources have to be too.
    return nmtsmt.Scorer([Copied()]).score(nbest, list(text.source.encode(lines("source", name))))


def translate(dev, test):
    references = list(text.target.encode(lines("reference", "dev")))
    weights = nmtsmt.tune(dev, [references], tokenize="none")
    return list(text.target.decode(nmtsmt.rerank(test, weights)))


dev, test = (nmtsmt.read_nbest(work / f"nbest/{name}.nbest.gz") for name in ("dev", "test"))
outputs = {
    "without COPIED": translate(dev, test),
    "with COPIED": translate(with_feature(dev, "dev"), with_feature(test, "test")),
}
print(nmtsmt.evaluate(outputs, [lines("reference", "test")], text.target.language))
