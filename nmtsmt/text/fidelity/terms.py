"""A sentence's terms: whether a translation has them, and in which case it is to write them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import regex

from nmtsmt.text.fidelity.phrases import Found, Phrases, folded
from nmtsmt.text.fidelity.spans import Span

_OPENS_SENTENCE = regex.compile(r"(?r)(?:^|[.?!…:]\s)(?:[\W\0]|<[^<>]*>)*")
_ACCELERATOR = regex.compile(r"[_&~](?=\p{L})")
_LONGEST_ACRONYM = 4


class Term(NamedTuple):
    """``source`` lies from ``start`` to ``end``, and any of the ``targets`` translates it.

    ``spellings`` has each target as this sentence is to write it.
    """

    start: int
    end: int
    source: str
    targets: tuple[str, ...]
    spellings: tuple[str, ...]

    def moved(self, start: int, end: int) -> Self:
        """The same term at another place."""
        return self._replace(start=start, end=end)


class Termed(str):
    """A source with terms, which is ordinary text to a generator that cannot take them."""

    __slots__ = ("terms",)
    terms: tuple[Term, ...]


def with_terms(text: str, terms: Iterable[Term]) -> str:
    """The text, in which ``terms_of`` finds these."""
    if not (own := tuple(terms)):
        return text
    termed = Termed(text)
    termed.terms = own
    return termed


def terms_of(source: str) -> tuple[Term, ...]:
    """A source's terms. Their places count characters, or tokens if it is tokenised."""
    return source.terms if isinstance(source, Termed) else ()


def outside_terms(spans: Iterable[Span], terms: Sequence[Term]) -> list[Span]:
    """The spans that are no part of a term."""
    return [span for span in spans if not any(t.start <= span.start < t.end for t in terms)]


def opens_sentence(text: str, offset: int) -> bool:
    """Whether a word there would have a capital in any case."""
    return bool(_OPENS_SENTENCE.match(text, 0, offset))


def capitalised(text: str) -> str:
    """With a capital first letter, unless its first word is like ``iPhone``."""
    return text[0].title() + text[1:] if text.split()[0].islower() else text


@dataclass(frozen=True)
class Demands:
    """The ``terms`` of a source. Nothing inside one of its protected ``spans`` counts as one."""

    terms: Sequence[Term] = ()
    spans: Sequence[str] = ()

    def missing(self, translation: str) -> list[Term]:
        """The terms that a translation lacks, or has without the glossary's capitals."""
        lacking = self._missing(translation)
        if lacking and _ACCELERATOR.search(translation):
            return min(lacking, self._missing(_ACCELERATOR.sub("", translation)), key=len)
        return lacking

    def _missing(self, text: str) -> list[Term]:
        cased = {
            number
            for number, (found, spelling) in self._places(text).items()
            if not self._has_capitals(number, spelling)
            or _is_written(text, found, spelling)
            or text.isupper()
        }
        return [term for number, term in enumerate(self.terms) if number not in cased]

    def respelt(self, translation: str, *, capitals_only: bool = False) -> str:
        """A translation with its terms in their case, or only those that have capitals."""
        text, places = translation, self._places(translation, any_case=capitals_only)
        for number, (found, spelling) in sorted(places.items(), key=lambda p: -p[1][0].start):
            if capitals_only and not self._has_capitals(number, spelling):
                continue
            if not _is_written(translation, found, spelling):
                text = text[: found.start] + spelling + text[found.end :]
        return text

    def _has_capitals(self, number: int, spelling: str) -> bool:
        """Whether the glossary itself writes it so."""
        return spelling != spelling.lower() and spelling in self.terms[number].targets

    @cached_property
    def _spellings(self) -> list[dict[str, str]]:
        return [{folded(text): text for text in term.spellings[::-1]} for term in self.terms]

    @cached_property
    def _phrases(self) -> Phrases:
        return Phrases(key for own in self._spellings for key in own)

    def _places(self, text: str, any_case: bool = False) -> dict[int, tuple[Found, str]]:
        """A place of its own and the spelling there, for each term that a translation has."""
        if not self.terms:
            return {}
        for span in self.spans:
            text = text.replace(span, "\0" * len(span))
        free, places = self._phrases.find(text), dict[int, tuple[Found, str]]()
        choosy = sorted(enumerate(self._spellings), key=lambda term: len(term[1]))
        for exactly in (True, False):
            for number, spellings in (term for term in choosy if term[0] not in places):
                for found in (found for found in free if found.key in spellings):
                    spelling = spellings[found.key]
                    # "us" is another word than "US".
                    short = len(spelling) <= _LONGEST_ACRONYM and spelling.isupper()
                    acronym = short and self._has_capitals(number, spelling) and not any_case
                    if _is_written(text, found, spelling) or not (exactly or acronym):
                        places[number] = (found, spelling)
                        free.remove(found)
                        break
        return places


def _is_written(text: str, found: Found, spelling: str) -> bool:
    written = text[found.start : found.end]
    return written == spelling or (
        written == capitalised(spelling) and opens_sentence(text, found.start)
    )
