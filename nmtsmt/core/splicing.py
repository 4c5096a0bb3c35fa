"""Changing parts of a text file, while every other byte stays as it is."""

from collections.abc import Iterable
from typing import NamedTuple

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath


class Edit(NamedTuple):
    """``text`` takes the place of the characters from ``start`` to ``end``."""

    start: int
    end: int
    text: str


class Original:
    """A file's bytes and its ``text``, in which a byte-order mark is a character."""

    def __init__(self, content: bytes, encoding: str, path: StrPath) -> None:
        self._content, self.encoding = content, encoding
        try:
            self.text = content.decode(encoding)
            # A character may have two codes, as in Shift JIS, so only the sizes need agree.
            same = len(self.text.encode(encoding)) == len(content)
        except (LookupError, UnicodeError):
            same = False
        if not same:
            cause = f"text in the encoding {encoding} cannot be changed in place"
            raise InputError(cause, path=path, remedy="Save it as UTF-8.")
        self.newline = "\r\n" if self.text.partition("\n")[0].endswith("\r") else "\n"

    def holds(self, text: str) -> bool:
        """Whether the encoding has each character of a text."""
        return text.encode(self.encoding, "replace").decode(self.encoding, "replace") == text

    def edited(self, edits: Iterable[Edit], encoding: str | None = None) -> bytes:
        """The file with edits that do not overlap. Insertions at one place keep their order."""
        pieces, position, offset = [], 0, 0
        for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
            stop = offset + self._size(position, start)
            pieces += [self._content[offset:stop], text.encode(encoding or self.encoding)]
            position, offset = end, stop + self._size(start, end)
        return b"".join(pieces) + self._content[offset:]

    def _size(self, start: int, end: int) -> int:
        return len(self.text[start:end].encode(self.encoding))
