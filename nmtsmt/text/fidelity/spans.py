"""Finding the parts of a text that a translation has to keep as they are."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from nmtsmt.core.errors import InputError
from nmtsmt.text.fidelity.alphabets import foreign_words
from nmtsmt.text.fidelity.icu import icu_syntax
from nmtsmt.text.fidelity.patterns import (
    EMOJI,
    EMPHASIS,
    EMPHASIS_MARKS,
    MAY_BE_EMOJI,
    MAY_BE_EMPHASIS,
    MAY_MATCH,
    UNBROKEN,
    built_in,
)

_INSIDE_WORD = regex.compile(r"(?<=\w)[\w$@:/.-]\S")


class Span(NamedTuple):
    """``text[start:end]`` is protected.

    The kinds are placeholder, tag, entity, url, email, hashtag, phone, path, code, key, emoji,
    escape, foreign, link (a Markdown link's target), long, icu (the syntax around a message's
    branches), user, and term (a glossary's, while it has a stand-in).
    """

    start: int
    end: int
    kind: str


class SpanFinder:
    """Finds the built-in kinds and users' ``patterns``. Foreign words need both languages."""

    def __init__(
        self, source_language: str | None, target_language: str | None, patterns: Sequence[str] = ()
    ) -> None:
        self._patterns = [_compiled(pattern) for pattern in patterns]
        self._foreign = None
        if source_language and target_language:
            self._foreign = foreign_words(source_language, target_language)

    def find(self, text: str) -> list[Span]:
        """The spans in order. Those that overlap are one, of the kind of the first."""
        spans = _merged(self._matches(text))
        if len(text) >= 100 and max(map(len, text.split()), default=0) >= 100:
            runs = UNBROKEN.finditer(blanked(text, spans, "\0"))
            spans = _merged([*spans, *(Span(run.start(), run.end(), "long") for run in runs)])
        return spans

    def _matches(self, text: str) -> Iterator[Span]:
        if MAY_MATCH.search(text):
            syntax = [Span(start, end, "icu") for start, end in icu_syntax(text)]
            if MAY_BE_EMPHASIS.search(text):
                syntax = _merged([*syntax, *_emphasis_marks(text)])
            yield from syntax
            yield from _built_in_spans(blanked(text, syntax, "\0"))
        for pattern in self._patterns:
            yield from (
                Span(match.start(), match.end(), "user") for match in pattern.finditer(text)
            )
        if MAY_BE_EMOJI.search(text):
            yield from (Span(match.start(), match.end(), "emoji") for match in EMOJI.finditer(text))
        if self._foreign:
            yield from (
                Span(match.start(), match.end(), "foreign")
                for match in self._foreign.finditer(text)
            )


def _emphasis_marks(text: str) -> Iterator[Span]:
    for match in EMPHASIS.finditer(text):
        if match["opens"] in EMPHASIS_MARKS:
            for mark in ("opens", "closes"):
                yield Span(match.start(mark), match.end(mark), "tag")


def _built_in_spans(text: str) -> list[Span]:
    spans = [
        Span(match.start(), match.end(), str(match.lastgroup))
        for match in built_in().finditer(text)
    ]
    # After \n or %(name)s another span may start, though a letter precedes it.
    if glued := [span for span in spans if _INSIDE_WORD.match(text, span.end)]:
        again = built_in().finditer(blanked(text, glued, "\0"))
        return glued + [Span(match.start(), match.end(), str(match.lastgroup)) for match in again]
    return spans


def _merged(found: Iterable[Span]) -> list[Span]:
    spans: list[Span] = []
    for span in sorted(found, key=lambda span: (span.start, -span.end)):
        if spans and span.start < spans[-1].end:
            spans[-1] = spans[-1]._replace(end=max(span.end, spans[-1].end))
        elif span.start < span.end:
            spans.append(span)
    return spans


def blanked(text: str, spans: Iterable[Span], filler: str) -> str:
    """The text with ``filler`` for each character of a span."""
    pieces, position = [], 0
    for start, end, _ in spans:
        pieces += [text[position:start], filler * (end - start)]
        position = end
    return "".join(pieces) + text[position:]


def _compiled(pattern: str) -> regex.Pattern:
    try:
        compiled = regex.compile(pattern)
    except (regex.error, ValueError, KeyError, RecursionError) as error:
        raise InputError(
            f"the pattern {pattern!r} is not a regular expression: {error}",
            remedy="Put a backslash before a character that stands for itself, as in \\[.",
        ) from None
    if compiled.fullmatch(""):
        raise InputError(
            f"the pattern {pattern!r} matches an empty text",
            remedy="Make it need at least one character, such as with + for *.",
        )
    return compiled
