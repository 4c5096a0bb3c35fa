"""The messages of a gettext catalogue, as the file describes them."""

import gettext
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import whole_bytes
from nmtsmt.text.corpus.po_entries import CORRECT_IT, MAX_CATALOGUE_BYTES, Entry, parse_catalogue

_PLURAL_RULE = re.compile(r"\bplural\s*=([^;]*)")


class Key(NamedTuple):
    """What a message has in common with its translations in other catalogues."""

    context: str | None
    msgid: str
    plural: bool

    @property
    def setting(self) -> str:
        """What tells it from other messages with the same text."""
        return (self.context or "") + "\3" * self.plural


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
    entries = parse_catalogue(whole_bytes(path, MAX_CATALOGUE_BYTES), path)
    forms, rule = None, entries.field("Plural-Forms") or ""
    if is_rule(rule) and any(entry.is_plural and not entry.obsolete for entry in entries.messages):
        forms = _usual_forms(forms_by_number(rule, path, entries.line_of("Plural-Forms")))
    messages = [message for entry in entries.messages for message in _messages(entry, forms, path)]
    return Catalogue(entries.field("Language") or "", messages)


def is_rule(plural_forms: str) -> bool:
    """Whether a Plural-Forms header has been filled in, as a template's has not."""
    return bool(plural_forms) and "EXPRESSION" not in plural_forms


def forms_by_number(plural_forms: str, path: Path, line: int) -> list[int]:
    """The form that each number from 0 to 1000 takes under a Plural-Forms header."""
    rule = _PLURAL_RULE.search(plural_forms)
    try:
        return list(map(gettext.c2py(rule[1] if rule else ""), range(1001)))
    except (ValueError, SyntaxError, ZeroDivisionError) as error:
        cause = f"its Plural-Forms header has no valid rule ({error})"
        raise InputError(cause, path=path, line=line, remedy=CORRECT_IT) from None


def _usual_forms(forms: list[int]) -> _Forms:
    """The form for 1, and the other form that most numbers up to 100 take."""
    plurals = Counter(form for form in forms[2:101] if form != forms[1])
    return _Forms(forms[1], max(plurals, key=plurals.__getitem__, default=None))


def _messages(entry: Entry, forms: _Forms | None, path: Path) -> Iterator[Message]:
    count = len(entry.translations)
    singular, plural = forms or _Forms(0, 1 if count > 1 else None)
    texts = [(entry.original, entry.text(f"msgstr[{singular}]" if entry.is_plural else "msgstr"))]
    if entry.is_plural and plural is not None:
        texts.append((entry.text("msgid_plural"), entry.text(f"msgstr[{plural}]")))
    for position, (original, text) in enumerate(texts):
        faults = {
            "obsolete": entry.obsolete,
            "untranslated": not text.strip(),
            "marked fuzzy": "fuzzy" in entry.flags,
            "with plural forms but no Plural-Forms header": forms is None and count > 2,
        }
        fault = next((fault for fault, holds in faults.items() if holds), None)
        key = Key(entry.context, entry.text("msgid"), plural=position == 1)
        yield Message(path, entry.line, key, original, text, fault)
