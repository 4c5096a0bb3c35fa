"""A glossary: its terms, and where a sentence has them."""

import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import regex

from nmtsmt.core.errors import InputError
from nmtsmt.core.manifest import read_manifest, write_manifest
from nmtsmt.text.corpus.formats import corpus_files
from nmtsmt.text.fidelity.phrases import Found, Phrases, folded
from nmtsmt.text.fidelity.spans import Span, blanked
from nmtsmt.text.fidelity.terms import Demands, Term, capitalised, opens_sentence, outside_terms
from nmtsmt.text.known.reading import Languages, usable_units

_FORMAT, _VERSION = "nmtsmt-glossary", 1
_MAY_BE_TERMS = ("foreign", "code", "path", "key", "url", "entity")
"""The kinds of span that a term may hold whole, as ``München`` and ``Node.js`` do."""
# As in e-mail and C++, where neither "mail" nor "C" is a word.
_PREFIX = regex.compile(r"(?<=(?<!\w)[\p{Lu}\p{Ll}]-)")
_SUFFIX = regex.compile(r"(?<=\p{Latin})(?:\+\+|#)(?!\w)")

Entries = dict[str, list[Sequence[str]]]
"""By its folded source, each pair as it was written."""


class Glossary:
    """Terms with one or more translations each."""

    def __init__(self, entries: Entries) -> None:
        self._entries = entries
        self._in_html: Entries = {
            _escaped(key): [list(map(_escaped, pair)) for pair in entries[key]]
            for key in entries
            if "&" in key
        }
        self._phrases = Phrases([*entries, *self._in_html])

    @classmethod
    def of(cls, pairs: Iterable[Sequence[str]]) -> Self:
        """From sources with their targets."""
        entries: Entries = {}
        for pair in pairs:
            entries.setdefault(folded(pair[0]), []).append(pair)
        return cls(entries)

    @classmethod
    def read(cls, path: Path, languages: Languages) -> Self:
        """From a user's file or folder."""
        units = usable_units(corpus_files([path]), languages)
        return cls.of((unit.source, unit.target) for unit in units)

    def save(self, path: Path) -> None:
        """Write it as a model folder holds it."""
        pairs = [pair for own in self._entries.values() for pair in own]
        write_manifest(path, _FORMAT, _VERSION, {"terms": pairs})

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what ``save`` wrote."""
        pairs = read_manifest(path, _FORMAT, _VERSION).get("terms")
        if not isinstance(pairs, list) or not all(map(_is_pair, pairs)):
            raise InputError("is damaged", path=path, remedy="Copy the model folder again.")
        return cls.of(pairs)

    def over(self, other: "Glossary | None") -> "Glossary":
        """With those of the other's terms that this one lacks."""
        return Glossary(other._entries | self._entries) if other else self

    def demands(self, sentence: str, spans: Sequence[Span]) -> Demands:
        """The terms of a sentence, outside its protected ``spans``."""

        def is_whole(found: Found) -> bool:
            cut = (s for s in spans if s.start < found.end and found.start < s.end)
            if not all(found.start <= s.start and s.end <= found.end for s in cut):
                return False
            return not (_PREFIX.match(text, found.start) or _SUFFIX.match(text, found.end))

        text = blanked(sentence, (span for span in spans if span.kind not in _MAY_BE_TERMS), "\0")
        terms = [self._term(text, found) for found in self._phrases.find(text, is_whole)]
        kept = outside_terms(spans, terms) if terms else []
        return Demands(terms, [sentence[span.start : span.end] for span in kept])

    def _term(self, text: str, found: Found) -> Term:
        """Of entries that differ only in case, as Polish and polish do, the sentence's counts."""
        written, opens = text[found.start : found.end], opens_sentence(text, found.start)
        pairs = self._entries.get(found.key) or self._in_html[found.key]
        entries = [[_plain(side) for side in pair] for pair in pairs]
        same = [e for e in entries if _plain(written) in (e[0], opens and capitalised(e[0]))]
        spellings = {t: _following(written, s, t, opens) for s, t in same or entries if t}
        return Term(found.start, found.end, written, tuple(spellings), tuple(spellings.values()))


def _escaped(text: str) -> str:
    return text.replace("&", "&amp;")


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _following(written: str, source: str, target: str, opens: bool) -> str:
    """A lower-case target takes the capitals that the sentence has given to its source."""
    if not target.islower():
        return target
    if written.isupper() and len(written) > 1 and not source.isupper():
        return target.upper()
    given = written[0].isupper() and source[0].islower() and not opens
    return capitalised(target) if given else target


def _is_pair(entry: object) -> bool:
    texts = isinstance(entry, list) and [e for e in entry if isinstance(e, str) and e.strip()]
    return bool(texts and texts == entry and len(texts) == 2)
