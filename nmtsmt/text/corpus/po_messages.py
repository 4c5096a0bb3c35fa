"""The messages of a gettext catalogue, as the file describes them."""

import codecs
import gettext
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import polib

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import open_bytes, read_whole

MAX_CATALOGUE_BYTES = 256 << 20

_HEADER_BYTES = 1 << 20
_HEADER = re.compile(
    r'^(?:\xef\xbb\xbf)?[ \t]*+msgid\s++""\s++msgstr((?:\s*+"(?:[^"\\\n]++|\\.)*+")++)',
    re.MULTILINE,
)
_CHARSET = re.compile(r"Content-Type:[^\\]{0,80}?charset=([\w.:-]{1,40})", re.IGNORECASE | re.ASCII)
_FALSE_LINE_ENDS = re.compile("[\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_STRING_LINE = re.compile(r'(?:msg\w+(?:\[\d\])?\s+)?"(?:[^"\\]++|\\.)*+"')
_DEFAULT_TEXT = re.compile(r'#\. Default: "(.+)"')
_PLURAL_RULE = re.compile(r"\bplural\s*=([^;]*)")
_REMEDY = "Correct it; msgfmt --check lists a catalogue's faults."


class Key(NamedTuple):
    """What a message has in common with its translations in other catalogues."""

    context: str | None
    msgid: str
    plural: bool


class Message(NamedTuple):
    """An entry's singular or its plural. A ``fault`` says why ``text`` is not its translation."""

    path: Path
    line: int
    key: Key
    original: str
    """The msgid or msgid_plural; or the text of the ``Default`` comment that Plone gives a key."""
    text: str
    fault: str | None


class Catalogue(NamedTuple):
    """``language`` is the header's, and may be empty."""

    language: str
    messages: list[Message]


class _Forms(NamedTuple):
    """Which ``msgstr[N]`` is the singular, and which the plural if the language has one."""

    singular: int
    plural: int | None


def read_catalogue(path: Path) -> Catalogue:
    """Read a PO file in the charset and by the plural rule that its header declares."""
    lines = [_checked(line, path, number) for number, line in enumerate(_lines(path), 1)]
    entries = _parse(lines, path)
    header = {name.lower(): value for name, value in entries.metadata.items()}
    forms = None
    if any(entry.msgid_plural and not entry.obsolete for entry in entries):
        line = next((n for n, text in enumerate(lines, 1) if "plural-forms" in text.lower()), 1)
        forms = _plural_forms(header.get("plural-forms", ""), path, line)
    messages = [message for entry in entries for message in _messages(entry, forms, path)]
    return Catalogue(header.get("language", ""), messages)


def _lines(path: Path) -> Iterator[str]:
    if not (charset := _declared_charset(path)):
        yield from read_whole(path, MAX_CATALOGUE_BYTES)
        return
    lines = [line.encode("latin-1") for line in read_whole(path, MAX_CATALOGUE_BYTES, "latin-1")]
    remedy = "Correct the charset in its Content-Type header."
    # An editor that saves as UTF-8 leaves the header alone, and Latin-1 would take any bytes.
    if codecs.lookup(charset).name != "utf-8" and _is_utf8(b"\n".join(lines)):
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


def _declared_charset(path: Path) -> str | None:
    """None for no header, a template's ``CHARSET``, or ASCII, which says nothing of other bytes."""
    with open_bytes(path) as stream:
        start = stream.read(_HEADER_BYTES).decode("latin-1")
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


def _checked(line: str, path: Path, number: int) -> str:
    """polib would split at false line ends, crop an unclosed string and refuse some comments."""
    line = _FALSE_LINE_ENDS.sub(" ", line).strip()
    if _DEFAULT_TEXT.fullmatch(line):
        return line
    if line.startswith("#") and not line.startswith("#~ "):
        return "#, fuzzy" if line.startswith("#,") and "fuzzy" in line else ""
    if line and not _STRING_LINE.fullmatch(line.removeprefix("#~").lstrip()):
        if line.startswith("#"):
            return ""
        cause = 'expected a PO keyword and its whole "string"'
        raise InputError(cause, path=path, line=number, remedy=_REMEDY)
    return line


def _parse(lines: list[str], path: Path) -> Any:
    # polib accepts a last entry that was cut short, but not when another follows.
    text = "\n".join([*lines, 'msgid "end"', 'msgstr ""', ""])
    try:
        entries = polib.pofile(text, encoding="utf-8")
    except OSError as error:
        place = re.search(r"\(line (\d+)\)", str(error))
        line = min(int(place[1]), len(lines)) if place else None
        cause = "an entry is incomplete or out of order"
        raise InputError(cause, path=path, line=line, remedy=_REMEDY) from None
    entries.pop()
    return entries


def _plural_forms(header: str, path: Path, line: int) -> _Forms | None:
    """The form for 1, and the other form that most numbers up to 100 take. None without a rule."""
    if not header or "EXPRESSION" in header:  # A template's header.
        return None
    rule = _PLURAL_RULE.search(header)
    try:
        singular, *others = map(gettext.c2py(rule[1] if rule else ""), range(1, 101))
    except (ValueError, SyntaxError, ZeroDivisionError) as error:
        cause = f"its Plural-Forms header has no valid rule ({error})"
        raise InputError(cause, path=path, line=line, remedy=_REMEDY) from None
    plurals = Counter(form for form in others if form != singular)
    return _Forms(singular, max(plurals, key=plurals.__getitem__, default=None))


def _messages(entry: Any, forms: _Forms | None, path: Path) -> Iterator[Message]:
    unmatched = forms is None and len(entry.msgstr_plural) > 2
    singular, plural = forms or _Forms(0, 1 if 1 in entry.msgstr_plural else None)
    default = _DEFAULT_TEXT.fullmatch(f"#. {entry.comment}")
    texts = [
        (default[1] if default else entry.msgid, entry.msgstr_plural.get(singular, entry.msgstr))
    ]
    if entry.msgid_plural and plural is not None:
        texts.append((entry.msgid_plural, entry.msgstr_plural.get(plural, "")))
    for position, (original, text) in enumerate(texts):
        faults = {
            "obsolete": entry.obsolete,
            "untranslated": not text.strip(),
            "marked fuzzy": entry.fuzzy,
            "with plural forms but no Plural-Forms header": unmatched,
        }
        fault = next((fault for fault, holds in faults.items() if holds), None)
        key = Key(entry.msgctxt, entry.msgid, plural=position == 1)
        yield Message(path, max(entry.linenum, 1), key, original, text, fault)
