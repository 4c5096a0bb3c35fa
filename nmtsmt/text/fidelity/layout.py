"""Lines to the sentences that are translated, and their translations back to lines."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import regex

from nmtsmt.core.languages import base_language
from nmtsmt.text.fidelity.accelerators import Accelerator, without_accelerator
from nmtsmt.text.fidelity.casing import (
    Case,
    case_of,
    in_capitals,
    in_normal_case,
    with_first_letter,
)
from nmtsmt.text.fidelity.cutting import ShadowedText
from nmtsmt.text.fidelity.patterns import UNSPACED
from nmtsmt.text.fidelity.sentences import MARK
from nmtsmt.text.fidelity.spans import SpanFinder
from nmtsmt.text.fidelity.terms import Demands, outside_terms
from nmtsmt.text.spacing import UNSPACED_CHARACTER

# Zero-width spaces and joiners mean something in other scripts than these.
_ALPHABETIC = r"[\p{Latin}\p{Cyrillic}\p{Greek}]"
_INVISIBLE = regex.compile(
    r"[\xad\u061c\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]+"
    rf"|[\u200b-\u200d](?:(?<={_ALPHABETIC}.)|(?={_ALPHABETIC})(?<!\w.))"
)
_MAY_BE_INVISIBLE = re.compile("[\xad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_SEAM = re.compile(f"({MARK}*)( ?){MARK}*")
_CLOSING_TAGS = re.compile(r"(?:</[^<>]*>)*")


@dataclass(frozen=True)
class _Sentence:
    """``text`` is in the form that models know. The other fields say how it was written."""

    text: str
    case: Case | None
    accelerator: Accelerator | None
    spans: frozenset[str]
    finder: SpanFinder
    language: str
    demands: Demands

    def as_written(self, translation: str) -> str:
        """A translation with the source's case and accelerator."""
        if self.case == "capitals":
            translation = in_capitals(translation, self._shadow(translation), self.language)
        elif self.case and not _starts_in(self.case, translation):
            shadow = self._shadow(translation)
            translation = with_first_letter(
                translation, shadow, self.case, self.text, self.language
            )
        translation = self.demands.respelt(translation, capitals_only=True)
        if self.accelerator and translation:
            return self.accelerator.put_into(translation, self._shadow(translation))
        return translation

    def _shadow(self, translation: str) -> str:
        if not self.spans:
            return translation
        found = self.finder.find(translation)
        kept = [span for span in found if translation[span.start : span.end] in self.spans]
        return ShadowedText(translation, kept).shadow


def _starts_in(case: Case, text: str) -> bool:
    return text[:1].islower() if case == "lower" else text[:1].isupper()


@dataclass(frozen=True)
class _Gap:
    """What follows a sentence, and the same for a translation that needs a space or needs none."""

    text: str
    spaced: str
    unspaced: str

    def after(self, translation: str) -> str:
        """The form that suits the script in which a translation ends."""
        if self.spaced == self.unspaced:
            return self.text
        if UNSPACED_CHARACTER.search(ending := translation[-3:]):
            return self.unspaced
        return self.text if _UNSPACED.search(ending) else self.spaced


def _gap(sentence: str, text: str, shadow: str) -> _Gap:
    """The gap between two sentences."""
    if seam := _SEAM.fullmatch(shadow):
        unspaced = _UNSPACED.search(sentence[-3:])
        if seam[2] and not UNSPACED_CHARACTER.search(sentence[-3:]):
            return _Gap(text, text, text[: seam.start(2)] + text[seam.end(2) :])
        if unspaced and not seam[2] and (closing := _CLOSING_TAGS.match(text)):
            return _Gap(text, f"{closing[0]} {text[closing.end() :]}", text)
    return _Gap(text, text, text)


class Layout:
    """A line's ``sentences``, of which there is at least one, and what stands around them.

    A line with nothing to translate has one empty sentence.
    """

    def __init__(self, opening: str, parts: Sequence[tuple[_Sentence, _Gap]]) -> None:
        self._opening, self._parts = opening, parts
        self.sentences = [sentence.text for sentence, _ in parts] or [""]

    def join(self, translations: Sequence[str]) -> str:
        """The line, given one translation for each sentence."""
        if len(translations) != len(self.sentences):
            raise ValueError(f"{len(translations)} translations of {len(self.sentences)} sentences")
        pieces = [self._opening]
        for (sentence, gap), translation in zip(self._parts, translations, strict=False):
            pieces += [sentence.as_written(translation), gap.after(translation)]
        return "".join(pieces)


class Splitter:
    """Splits the lines of one pair of languages. Either may be unknown.

    The terms that a sentence ``demands`` keep their capitals, whatever the sentence's case.
    """

    def __init__(
        self,
        finder: SpanFinder,
        source_language: str | None,
        target_language: str | None,
        demands: Callable[[str], Demands] = lambda _: Demands(),
    ) -> None:
        self._finder, self._demands = finder, demands
        self._source = base_language(source_language or "en")
        self._target = base_language(target_language or "")

    def split(self, line: str) -> Layout:
        """A line's layout."""
        whole = self._visible(line)
        found = list(self._sentences(whole, 0))
        if not found:
            return Layout(line, [])
        parts = []
        next_starts = [*(start for start, _ in found[1:]), None]
        for (start, sentence), following in zip(found, next_starts, strict=True):
            between = slice(start + len(sentence.text), following)
            text = whole.text[between]
            last = following is None
            gap = (
                _Gap(text, text, text) if last else _gap(sentence.text, text, whole.shadow[between])
            )
            parts.append((self._in_usual_form(sentence), gap))
        return Layout(whole.text[: found[0][0]], parts)

    def _shadowed(self, text: str) -> ShadowedText:
        return ShadowedText(text, outside_terms(self._finder.find(text), self._demands(text).terms))

    def _stretches(self, whole: ShadowedText) -> list[tuple[int, int]]:
        """No sentence ends inside a term, such as ``Yahoo! Mail``."""
        terms, stretches = self._demands(whole.text).terms, list[tuple[int, int]]()
        for start, end in whole.sentences(self._source):
            if stretches and any(t.start < stretches[-1][1] and start < t.end for t in terms):
                start = stretches.pop()[0]
            stretches.append((start, end))
        return stretches

    def _visible(self, line: str) -> ShadowedText:
        """Without the soft hyphens and direction marks that would make a word unknown."""
        whole = self._shadowed(line)
        if not _MAY_BE_INVISIBLE.search(line):
            return whole
        pieces, position = [], 0
        for match in _INVISIBLE.finditer(whole.shadow):
            pieces.append(line[position : match.start()])
            position = match.end()
        return self._shadowed("".join(pieces) + line[position:])

    def _sentences(self, whole: ShadowedText, offset: int) -> Iterator[tuple[int, ShadowedText]]:
        """Each with its start. A part is split again, since it may read differently alone."""
        for start, end in self._stretches(whole):
            if end - start == len(whole.text):
                yield offset, whole
            else:
                yield from self._sentences(self._shadowed(whole.text[start:end]), offset + start)

    def _in_usual_form(self, sentence: ShadowedText) -> _Sentence:
        text, shadow, accelerator = without_accelerator(sentence.text, sentence.shadow)
        if (case := case_of(shadow)) == "capitals":
            text = in_normal_case(text, shadow, self._source)
        spans = frozenset(sentence.text[start:end] for start, end, _ in sentence.spans)
        demands = self._demands(text)
        return _Sentence(text, case, accelerator, spans, self._finder, self._target, demands)
