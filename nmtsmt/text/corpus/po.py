"""gettext catalogues. A ``msgid`` is one side, unless both languages have a catalogue."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import polib

from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import base_language, subtags
from nmtsmt.core.lines import read_whole
from nmtsmt.text.corpus.labels import by_language
from nmtsmt.text.corpus.units import Layout, Pair, Unit

logger = logging.getLogger(__name__)

MAX_CATALOGUE_BYTES = 256 << 20

_Key = tuple[str | None, str]
_FALSE_LINE_ENDS = re.compile("[\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_STRING_LINE = re.compile(r'(?:msg\w+(?:\[\d\])?\s+)?"(?:[^"\\]++|\\.)*+"')
_MOST_PLURAL_FORMS = 4
"""With more, as in Arabic, the first two forms are not the singular and a plural."""
_OTHER_LANGUAGE = "in the catalogue of another language or variety"
_REMEDY = "Correct it; msgfmt --check lists a catalogue's faults."


class _Message(NamedTuple):
    path: Path
    line: int
    key: _Key
    text: str
    fault: str | None


def read_catalogues(paths: Sequence[Path], layout: Layout) -> Iterator[Unit]:
    """The units of all catalogues together. Those of the two languages are held in memory."""
    varieties: dict[str, list[_Message]] = {}
    for path in paths:
        catalogue = _parse(path)
        language = "-".join(subtags(_language(catalogue, path, layout.languages)))
        found = (message for entry in catalogue for message in _messages(entry, path))
        if 0 in by_language((language,), layout.languages):
            varieties.setdefault(language, []).extend(found)
        else:
            yield from (Unit(path, message.line, fault=_OTHER_LANGUAGE) for message in found)
    codes = tuple(varieties)
    sides = [
        [] if n is None else varieties.pop(codes[n]) for n in by_language(codes, layout.languages)
    ]
    for message in chain.from_iterable(varieties.values()):
        yield Unit(message.path, message.line, fault=_OTHER_LANGUAGE)
    translated = [any(message.text for message in messages) for messages in sides]
    if all(translated):
        yield from _joined(sides[0], sides[1], layout.languages)
        return
    for side, messages in enumerate(sides):
        if translated[side] and base_language(original := layout.languages[1 - side]) != "en":
            warning = "each msgid is taken as %s text. If it is not, add the %s catalogues"
            logger.warning(warning, original, original)
        for path, line, (_, msgid), text, fault in messages:
            yield Unit(path, line, *((msgid, text) if side else (text, msgid)), fault)


def _joined(sources: list[_Message], targets: list[_Message], languages: Pair) -> Iterator[Unit]:
    """Pair two languages' translations of each message."""
    texts = [
        {message.key: message.text for message in reversed(messages) if not message.fault}
        for messages in (sources, targets)
    ]
    # An English catalogue holds only what differs from its msgids.
    english = [base_language(language) == "en" for language in languages]
    for path, line, key, text, fault in sources if english[1] else targets:
        other = texts[english[1]].get(key, key[1] if any(english) else "")
        yield Unit(path, line, *((text, other) if english[1] else (other, text)), fault)
    if not any(english):
        known = {message.key for message in targets}
        yield from (
            Unit(m.path, m.line, m.text, "", m.fault) for m in sources if m.key not in known
        )


def _parse(path: Path) -> Any:
    numbered = enumerate(read_whole(path, MAX_CATALOGUE_BYTES), 1)
    lines = [_checked(line, path, number) for number, line in numbered]
    # polib accepts a last entry that was cut short, but not when another follows.
    text = "\n".join([*lines, 'msgid "end"', 'msgstr ""', ""])
    try:
        catalogue = polib.pofile(text, encoding="utf-8")
    except OSError as error:
        place = re.search(r"\(line (\d+)\)", str(error))
        line = min(int(place[1]), len(lines)) if place else None
        cause = "an entry is incomplete or out of order"
        raise InputError(cause, path=path, line=line, remedy=_REMEDY) from None
    catalogue.pop()
    return catalogue


def _checked(line: str, path: Path, number: int) -> str:
    """polib would split at false line ends, crop an unclosed string and refuse some comments."""
    line = _FALSE_LINE_ENDS.sub(" ", line).strip()
    if line.startswith("#") and not line.startswith("#~ "):
        return "#, fuzzy" if line.startswith("#,") and "fuzzy" in line else ""
    if line and not _STRING_LINE.fullmatch(line.removeprefix("#~").lstrip()):
        if line.startswith("#"):
            return ""
        cause = 'expected a PO keyword and its whole "string"'
        raise InputError(cause, path=path, line=number, remedy=_REMEDY)
    return line


def _language(catalogue: Any, path: Path, languages: Pair) -> str:
    """From the header; or else from ``LANG/LC_MESSAGES/`` or ``LANG.po``; or else the target."""
    if declared := catalogue.metadata.get("Language"):
        return declared
    if path.parent.name == "LC_MESSAGES":
        return path.absolute().parents[1].name
    name = path.name.partition(".")[0]
    return name if 0 in by_language((name,), languages) else languages[1]


def _messages(entry: Any, path: Path) -> Iterator[_Message]:
    forms = {entry.msgid: entry.msgstr_plural.get(0, entry.msgstr)}
    if entry.msgid_plural and 1 in entry.msgstr_plural:
        forms.setdefault(entry.msgid_plural, entry.msgstr_plural[1])
    for msgid, text in forms.items():
        faults = {
            "obsolete": entry.obsolete,
            "untranslated": not text.strip(),
            "marked fuzzy": entry.fuzzy,
            "with too many plural forms to match": len(entry.msgstr_plural) > _MOST_PLURAL_FORMS,
        }
        fault = next((fault for fault, holds in faults.items() if holds), None)
        yield _Message(path, max(entry.linenum, 1), (entry.msgctxt, msgid), text, fault)
