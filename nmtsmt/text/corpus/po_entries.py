"""The entries of a gettext catalogue, with the lines that each part stands on."""

import codecs
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import lines_in, user_encoding

MAX_CATALOGUE_BYTES = 256 << 20
CORRECT_IT = "Correct it; msgfmt --check lists a catalogue's faults."

_HEADER_BYTES = 1 << 20
_HEADER = re.compile(
    r'^(?:\xef\xbb\xbf)?[ \t]*+msgid\s++""\s++msgstr((?:\s*+"(?:[^"\\\n]++|\\.)*+")++)',
    re.MULTILINE,
)
_CHARSET = re.compile(r"Content-Type:[^\\]{0,80}?charset=([\w.:-]{1,40})", re.IGNORECASE | re.ASCII)
_STRING_LINE = re.compile(
    r'(msgctxt|msgid|msgid_plural|msgstr|msgstr\[[0-9]{1,2}\])?\s*"((?:[^"\\]++|\\.)*+)"'
)
_DEFAULT_TEXT = re.compile(r'#\. Default: "(.+)"')
_ESCAPES = dict(zip('ntrabfv"\\', '\n\t\r\a\b\f\v"\\', strict=True))
_ESCAPED = str.maketrans({character: f"\\{name}" for name, character in _ESCAPES.items()})
_ESCAPE = re.compile(r"((?:\\[0-7]{1,3}|\\x[0-9A-Fa-f]{1,2})+)|\\(.)")
_FOLLOWERS = {"": ("msgctxt", "msgid"), "msgctxt": ("msgid",), "msgid": ("msgid_plural", "msgstr")}


class Piece(NamedTuple):
    """A comment, or one quoted string without its escapes. Lines are indexed from 0."""

    line_index: int
    text: str


@dataclass
class Entry:
    """``strings`` has the pieces after each keyword, such as ``msgid`` or ``msgstr[0]``."""

    comments: list[Piece]
    obsolete: bool
    strings: dict[str, list[Piece]] = field(default_factory=dict)

    def text(self, keyword: str) -> str:
        """A keyword's whole string, which is empty if the entry lacks it."""
        return "".join(piece.text for piece in self.strings.get(keyword, ()))

    @property
    def start(self) -> int:
        """The index of the line with the first keyword."""
        return next(iter(self.strings.values()))[0].line_index

    @property
    def line(self) -> int:
        """The number of the line with the first keyword."""
        return self.start + 1

    @property
    def context(self) -> str | None:
        return self.text("msgctxt") if "msgctxt" in self.strings else None

    @property
    def is_plural(self) -> bool:
        return "msgid_plural" in self.strings

    @property
    def is_header(self) -> bool:
        return not self.obsolete and self.context is None and not self.text("msgid")

    @property
    def translations(self) -> dict[str, str]:
        """The text of ``msgstr``, or of each ``msgstr[N]`` in turn."""
        return {name: self.text(name) for name in self.strings if name.startswith("msgstr")}

    @property
    def flags(self) -> list[str]:
        lines = (text[2:] for _, text in self.comments if text.startswith("#,"))
        return [flag for line in lines for flag in line.replace(",", " ").split()]

    @property
    def original(self) -> str:
        """The msgid, or the text of the ``Default`` comment that Plone gives a key."""
        defaults = (_DEFAULT_TEXT.fullmatch(text) for _, text in self.comments)
        default = next(filter(None, defaults), None)
        return default[1].replace('\\"', '"') if default else self.text("msgid")


class Entries(NamedTuple):
    """``charset`` is what the header declares, unless that says nothing of bytes beyond ASCII."""

    header: Entry | None
    messages: list[Entry]
    charset: str | None

    def field(self, name: str) -> str | None:
        """The value of a line of the header."""
        lines = self.header.text("msgstr").split("\n") if self.header else ()
        found = (line.partition(":") for line in lines)
        return next((v.strip() for key, _, v in found if key.strip().lower() == name.lower()), None)

    def line_of(self, name: str) -> int:
        """The number of the line on which a field of the header starts."""
        pieces = self.header.strings.get("msgstr", ()) if self.header else ()
        return next((n + 1 for n, text in pieces if f"{name}:".lower() in text.lower()), 1)


def parse_catalogue(content: bytes, path: Path) -> Entries:
    """Read a PO file in the charset that its header declares."""
    charset = _declared_charset(content, path)
    lines = list(_decoded(content, charset, path) if charset else lines_in(content, path))
    entries = list(_entries(lines, charset or user_encoding(), path))
    header = next((entry for entry in entries if entry.is_header), None)
    return Entries(header, [entry for entry in entries if entry is not header], charset)


def escaped(text: str) -> str:
    """A text as it stands between a catalogue's quotes."""
    return text.translate(_ESCAPED)


def _entries(lines: Sequence[str], charset: str, path: Path) -> Iterator[Entry]:
    entry, last = Entry([], obsolete=False), ""
    comments: list[Piece] = []
    for index, line in enumerate(map(str.strip, lines)):
        if not (match := _STRING_LINE.fullmatch(line.removeprefix("#~").lstrip())):
            if line.startswith("#"):
                comments.append(Piece(index, line))
            elif line:
                cause = 'expected a PO keyword and its whole "string"'
                raise InputError(cause, path=path, line=index + 1, remedy=CORRECT_IT)
            continue
        if match[1] in _FOLLOWERS[""] and last.startswith("msgstr"):
            yield entry
            last = ""
        obsolete = line.startswith("#~")
        if not last:
            entry, comments = Entry(comments, obsolete), []
        allowed = _FOLLOWERS.get(last) or (f"msgstr[{len(entry.translations)}]",) * entry.is_plural
        if (match[1] not in allowed if match[1] else not last) or obsolete != entry.obsolete:
            raise _out_of_order(path, index + 1)
        last = match[1] or last
        entry.strings.setdefault(last, []).append(Piece(index, _unescaped(match[2], charset)))
    if last.startswith("msgstr"):
        yield entry
    elif last:
        raise _out_of_order(path, len(lines))


def _out_of_order(path: Path, line: int) -> InputError:
    cause = "an entry is incomplete or out of order"
    return InputError(cause, path=path, line=line, remedy=CORRECT_IT)


def _unescaped(string: str, charset: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if not escape[1]:
            return _ESCAPES.get(escape[2], escape[0])
        numbers = escape[1].split("\\")[1:]
        data = bytes((int(n[1:], 16) if n[0] == "x" else int(n, 8)) & 255 for n in numbers)
        return data.decode(charset, "replace").replace("\0", "")

    return _ESCAPE.sub(character, string) if "\\" in string else string


def _decoded(content: bytes, charset: str, path: Path) -> Iterator[str]:
    lines = [line.encode("latin-1") for line in lines_in(content, path, "latin-1")]
    remedy = "Correct the charset in its Content-Type header."
    # An editor that saves as UTF-8 leaves the header alone, and Latin-1 would take any bytes.
    if codecs.lookup(charset).name != "utf-8" and _is_utf8(content):
        number = next(number for number, line in enumerate(lines, 1) if not line.isascii())
        cause = f"the file is UTF-8 text, but its header declares {charset}"
        raise InputError(cause, path=path, line=number, remedy=remedy)
    for number, line in enumerate(lines, 1):
        try:
            yield line.decode(charset).removeprefix("\ufeff")
        except UnicodeError:
            cause = f"the file is not {charset} text, as its header declares"
            raise InputError(cause, path=path, line=number, remedy=remedy) from None


def _is_utf8(data: bytes) -> bool:
    return not data.isascii() and data.decode(errors="ignore").encode() == data


def _declared_charset(content: bytes, path: Path) -> str | None:
    """None for no header, a template's ``CHARSET``, or ASCII, which says nothing of other bytes."""
    start = content[:_HEADER_BYTES].decode("latin-1")
    if not (header := _HEADER.search(start)):
        return None
    declared = _CHARSET.search(re.sub(r'"\s*"', "", header[1]))
    if not declared or (charset := declared[1]).upper() in ("CHARSET", "ASCII", "US-ASCII"):
        return None
    syntax = r'msgid "\u0041+-"'
    with suppress(LookupError, UnicodeError):
        if syntax.encode().decode(charset) == syntax:
            return charset
    raise InputError(
        f"its header declares the charset {charset}, which is not one that PO files can have",
        path=path,
        line=start.count("\n", 0, max(header.start(), start.find(charset, header.start()))) + 1,
        remedy="Name the file's real encoding there, such as UTF-8.",
    )
