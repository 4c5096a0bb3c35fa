"""A phrase table of respellings, which is made for the words of the text at hand."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

from nmtsmt.smt.counting.words import read_counts
from nmtsmt.smt.spelling.speller import (
    LOWEST_LOG_PROBABILITY,
    SOURCE_WORDS,
    SPELLER,
    TARGET_WORDS,
    Spellings,
    table_line,
    unaccented,
)

WEIGHTS = {
    "the spelling's log probability": 0.3,
    "the target text has this word": 0.3,
    "the word is copied": 0.0,
    "a capitalised word is copied": 1.0,
    "something that cannot be respelt is copied": 0.0,
    "the source word's log count, since common words have better translations": -0.2,
    "a constant": -0.5,
}
"""The meaning and first weight of each score."""


class SpellingTable:
    """Offers each word its own spelling, and the likeliest ones in the target language."""

    def __init__(self, folder: Path, spellings: int) -> None:
        self._spellings = Spellings(folder / SPELLER, spellings)
        self._source_counts = read_counts(folder / SOURCE_WORDS)
        self._target_words = read_counts(folder / TARGET_WORDS)

    def lines(self, words: Iterable[str], threads: int = 1) -> Iterator[str]:
        """The table's lines for these distinct words."""
        forms = {word: word[0].lower() + word[1:] for word in words}
        found = self._spellings.of(forms.values(), threads)
        for word, form in forms.items():
            yield from self._word_lines(word, form, found.get(form))

    def _word_lines(
        self, word: str, form: str, spellings: dict[str, float] | None
    ) -> Iterator[str]:
        options = {word: LOWEST_LOG_PROBABILITY if spellings else 0.0}
        for spelling, score in (spellings or {}).items():
            if word == form:
                options[spelling] = score
            elif self._may_replace(word, form, spelling.capitalize()):
                options[spelling.capitalize()] = score
        familiarity = math.log1p(self._source_counts.get(word, 0))
        for spelling, score in options.items():
            copied, known = spelling == word, spelling in self._target_words
            values = (score, known, copied, copied and word != form, not spellings, familiarity, 1)
            yield table_line(word, spelling, values)

    def _may_replace(self, word: str, form: str, spelling: str) -> bool:
        """What may be a name can gain or lose accents, but gets no letters of our invention."""
        ordinary = form in self._source_counts and word not in self._source_counts
        return (
            ordinary or spelling in self._target_words or unaccented(spelling) == unaccented(word)
        )
