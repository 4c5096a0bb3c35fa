"""A phrase table of spellings, made for the words of the text at hand."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

from nmtsmt.usmt.phrases import read_counts
from nmtsmt.usmt.spelling import Speller, is_spellable

SPELLER, SOURCE_WORDS, TARGET_WORDS = "speller", "source-words", "target-words"
"""What the folder of a ``SpellingTable`` holds."""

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

_LOWEST_LOG_PROBABILITY = -8.0
_MOST_REMEMBERED = 200_000


class SpellingTable:
    """Offers each word its own spelling, and the likeliest ones in the target language."""

    def __init__(self, folder: Path, spellings: int) -> None:
        self._speller = Speller(folder / SPELLER)
        self._source_counts = read_counts(folder / SOURCE_WORDS)
        self._target_words = read_counts(folder / TARGET_WORDS)
        self._spellings = spellings
        self._remembered: dict[str, dict[str, float]] = {}

    def lines(self, words: Iterable[str], threads: int = 1) -> Iterator[str]:
        """The table's lines for these distinct words."""
        forms = {word: word[0].lower() + word[1:] for word in words}
        if len(self._remembered) > _MOST_REMEMBERED:
            self._remembered.clear()
        new = list(filter(is_spellable, set(forms.values()).difference(self._remembered)))
        found = self._speller.spellings(new, self._spellings, threads)
        self._remembered.update(zip(new, found, strict=True))
        for word, form in forms.items():
            yield from self._word_lines(word, form)

    def _word_lines(self, word: str, form: str) -> Iterator[str]:
        spellings = self._remembered.get(form)
        options = {word: _LOWEST_LOG_PROBABILITY if spellings else 0.0}
        for spelling, score in (spellings or {}).items():
            if score > _LOWEST_LOG_PROBABILITY:
                options[spelling if word == form else spelling.capitalize()] = score
        familiarity = math.log1p(self._source_counts.get(word, 0))
        for spelling, score in options.items():
            copied, known = spelling == word, spelling in self._target_words
            values = (score, known, copied, copied and word != form, not spellings, familiarity, 1)
            yield f"{word} ||| {spelling} ||| {' '.join(f'{math.exp(v):.5g}' for v in values)}"
