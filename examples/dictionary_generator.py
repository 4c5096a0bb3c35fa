"""A generator: word-by-word translation from a table of "source<TAB>target" lines.

generators: [words]
plugins:
  words: {use: "dictionary_generator:WordByWord", files: {dictionary: es-pt.tsv}}
"""

from pathlib import Path

import nmtsmt


class WordByWord(nmtsmt.Generator):
    """Words that the dictionary lacks are copied."""

    view = "words"  # It reads and writes tokens, and nmtsmt does the rest.

    def __init__(self, dictionary: Path):
        self.words = dict(line.split("\t") for line in nmtsmt.read_lines(dictionary) if line)

    def generate(self, sources):
        return [[" ".join(self.words.get(w, w) for w in source.split())] for source in sources]
