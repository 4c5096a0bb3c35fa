"""What fusion must leave as it is: numbers, URLs, placeholders, brackets, quotes, line breaks."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

import numpy as np

from nmtsmt.selection.combine.tokens import Tokens

_BRACKETS_AND_QUOTES = "".join(
    char
    for char in map(chr, range(0x10000))
    if unicodedata.category(char) in ("Ps", "Pe", "Pi", "Pf")
).replace("’", "")
_GUARDED = re.compile(
    r"""
      (?: https?:// | ftp:// | www\. ) [!#-;=?-~]* [A-Za-z0-9/#=_]          # URL
    | (?<![A-Za-z0-9_.+-]) [A-Za-z0-9_.+-]*+ @ [A-Za-z0-9_]+ (?: [.-] [A-Za-z0-9]+ )*  # address
    | [$%]? \{++ [^{}\n]{0,40} \}+                                          # {name}, {{ name }}
    | (?<![0-9]) % (?: \( \w+ \) | [0-9]+\$ )? [-+#0-9.]* l* [sdifuxg@]     # %s, %(name)s, %1$d
    | </? [A-Za-z0-9] [^<>\n]{0,200} > | & \#? [A-Za-z0-9]+ ;               # tag, entity
    | [$\#] [A-Za-z_] [A-Za-z0-9_]* | __ [A-Za-z0-9_]+ __                   # $NAME, #tag, __NAME__
    | \d+ (?: [.,:] \d+ )*
    | ['’] (?: (?<![^\W\d_].) | (?![^\W\d_]) )                              # not an apostrophe
    | ["＂`¿¡\n] | \*+
    """
    f"| [{re.escape(_BRACKETS_AND_QUOTES)}]",
    re.VERBOSE,
)
_SAME_AT_BOTH_ENDS = ('"', "`", "*", "**")


def guarded_spans(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield each guarded item with its start and end. Full-width forms equal their ASCII ones."""
    opened: set[str] = set()
    for match in _GUARDED.finditer(text):
        item = unicodedata.normalize("NFKC", match[0])
        if item in _SAME_AT_BOTH_ENDS:
            opened ^= {item}
            item += " opening" if item in opened else " closing"
        yield item, *match.span()


def guarded_items(text: str) -> list[str]:
    """The guarded items of a text, in order."""
    return [item for item, _, _ in guarded_spans(text)]


def guard_ids(tokens: Tokens) -> np.ndarray:
    """For each token, 0 or a number that stands for its part of the items that it overlaps."""
    guards = np.zeros(len(tokens.words), np.int32)
    ids: dict[tuple[int, str, int], int] = {}
    for row, text in enumerate(tokens.texts):
        if not (spans := list(guarded_spans(text))):
            continue
        first, stop = tokens.offsets[row : row + 2].tolist()
        ends = tokens.ends[first:stop].tolist()
        for item, start, end in spans:
            covered = range(bisect_right(ends, start), min(bisect_left(ends, end) + 1, len(ends)))
            for part, index in enumerate(covered):
                key = (int(guards[first + index]), item, part)
                guards[first + index] = ids.setdefault(key, len(ids) + 1)
    return guards
