"""What an edit of a translation must leave as it is: spans, numbers, brackets, quotes, breaks."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain

from nmtsmt.text.fidelity.spans import SpanFinder, blanked

_BRACKETS_AND_QUOTES = "".join(
    char
    for char in map(chr, chain(range(0x3100), range(0xFD00, 0x10000)))  # None lie in between.
    if unicodedata.category(char) in ("Ps", "Pe", "Pi", "Pf")
).replace("’", "")
_GUARDED = re.compile(
    r"""
      \d+ (?: [.,:] \d+ )* | \# [A-Za-z_] [A-Za-z0-9_]*
    | ['’] (?: (?<![^\W\d_].) | (?![^\W\d_]) )                              # not an apostrophe
    | ["＂`¿¡\n] | \*+
    """
    f"| [{re.escape(_BRACKETS_AND_QUOTES)}]",
    re.VERBOSE,
)
_FINDER = SpanFinder(None, None)
_SAME_AT_BOTH_ENDS = ('"', "`", "*", "**")


def guarded_spans(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield each guarded item with its start and end. Full-width forms equal their ASCII ones."""
    spans = _FINDER.find(text)
    others = (match.span() for match in _GUARDED.finditer(blanked(text, spans, " ")))
    opened: set[str] = set()
    for start, end in sorted([*((span.start, span.end) for span in spans), *others]):
        item = unicodedata.normalize("NFKC", text[start:end])
        if item in _SAME_AT_BOTH_ENDS:
            opened ^= {item}
            item += " opening" if item in opened else " closing"
        yield item, start, end


def guarded_items(text: str) -> list[str]:
    """The guarded items of a text, in order."""
    return [item for item, _, _ in guarded_spans(text)]
