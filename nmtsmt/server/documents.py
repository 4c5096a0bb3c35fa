"""A request's text as the parts that are translated, and their translations as one text again."""

import re
from collections.abc import Sequence
from typing import Protocol

_LINE_BREAKS = re.compile(r"([\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+)")


class Document(Protocol):
    """What a format has to offer."""

    parts: list[str]

    def join(self, translations: Sequence[str]) -> str:
        """The whole, given a translation for each part."""


class PlainText:
    """One part, unless it is needed ``by_line``, as for a command that reads lines."""

    def __init__(self, text: str, by_line: bool) -> None:
        pieces = _LINE_BREAKS.split(text) if by_line else [text]
        self.parts, self._breaks = pieces[::2], [*pieces[1::2], ""]

    def join(self, translations: Sequence[str]) -> str:
        return "".join(text + end for text, end in zip(translations, self._breaks, strict=True))


def versions(document: Document, lists: Sequence[Sequence[str]]) -> list[str]:
    """The different wholes that each part's first translation gives, then its second, and so on."""
    ranks = range(max(map(len, lists), default=1))
    rows = ([texts[min(rank, len(texts) - 1)] for texts in lists] for rank in ranks)
    return list(dict.fromkeys(map(document.join, rows)))
