"""Reads the A3 files that GIZA++ and mgiza write."""

import re
from collections.abc import Iterator

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, batched, read_lines, split_tokens

_WORD_AND_POSITIONS = re.compile(r" *[^ ]+ \(\{((?: [0-9]{1,9})*) \}\) *")


def read_a3(path: StrPath) -> Iterator[list[int]]:
    """Yield, for each sentence pair, the picks of the words on its plain (second) line."""
    for done, entry in enumerate(batched(read_lines(path), 3)):
        if len(entry) != 3 or not entry[0].startswith("# Sentence pair"):
            raise InputError(
                "this is not the start of three lines headed '# Sentence pair'",
                path=path,
                line=3 * done + 1,
                remedy="Give a whole A3.final file.",
            )
        try:
            yield _picks(len(split_tokens(entry[1])), entry[2])
        except ValueError as error:
            raise InputError(str(error), path=path, line=3 * done + 3) from None


def _picks(words: int, line: str) -> list[int]:
    if not line.startswith("NULL ") or _WORD_AND_POSITIONS.sub("", line):
        raise ValueError("the line is not of the form NULL ({ }) word ({ 1 2 })")
    picks = [0] * words
    for picked, positions in enumerate(_WORD_AND_POSITIONS.findall(line)):
        for position in map(int, positions.split()):
            if not 1 <= position <= words:
                raise ValueError(f"position {position} is outside a sentence of {words} words")
            picks[position - 1] = picked
    return picks
