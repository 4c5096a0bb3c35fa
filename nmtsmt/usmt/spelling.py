"""Respells a word as the other language would, by a phrase-based model whose tokens are letters.

Its spellings become a phrase table that is made for the words of the text at hand.
"""

import logging
import math
import random
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from nmtsmt.core.output import write_lines
from nmtsmt.core.progress import silenced
from nmtsmt.core.weights import Weights
from nmtsmt.smt.compile import compile_model
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.ini import DISTORTION, default_ini, read_ini, write_ini
from nmtsmt.smt.lm.estimate import train_lm
from nmtsmt.smt.phrases.tables import PHRASE_TABLE, write_tables
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.settings import TrainingSettings
from nmtsmt.smt.tune import tune_smt
from nmtsmt.smt.tune_settings import TuningSettings
from nmtsmt.text.spacing import is_word_character
from nmtsmt.usmt.likeness import rapidfuzz
from nmtsmt.usmt.phrases import read_counts

FEWEST_PAIRS = 20
_LETTERS = range(3, 40)
_LONGEST_RULE = 5
_LM_ORDER = 6
_MOST_HELD_OUT = 1000
_SEARCH = SearchSettings(cube_pruning=20, max_phrase_length=_LONGEST_RULE)
_TUNING = TuningSettings(iterations=4, nbest=20, search=_SEARCH)
_SCALES = np.geomspace(0.5, 50, 41)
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


def is_spellable(word: str) -> bool:
    """Whether this is a word of a few letters, none of them a capital."""
    letters = word.replace("-", "")
    return (
        len(letters) in _LETTERS
        and word == word.lower()
        and all(is_word_character(letter) and not letter.isdigit() for letter in letters)
    )


def train_speller(
    pairs: Sequence[tuple[str, str]], vocabulary: Iterable[str], out: Path, seed: int
) -> float:
    """Learn from word pairs and the target's words, and return the accuracy on held-out pairs."""
    pairs = random.Random(seed).sample(pairs, len(pairs))
    count = min(len(pairs) // 10, _MOST_HELD_OUT)
    held_out, pairs = pairs[:count], pairs[count:]
    # The model is for words that the target text lacks, so it is tuned on such words.
    unseen = {target for _, target in held_out}
    with TemporaryDirectory() as name, silenced():
        folder = Path(name)
        _train_letter_model((word for word in vocabulary if word not in unseen), folder / "lm")
        write_lines(folder / "links", (_links(*pair) for pair in pairs))
        training = TrainingSettings(max_phrase_length=_LONGEST_RULE)
        write_tables(*_write_sides(folder, pairs), folder / "links", folder, training, threads=1)
        ini = default_ini(
            folder / PHRASE_TABLE, None, [folder / "lm"], _LM_ORDER, distortion_limit=0
        )
        features = tuple(f for f in ini.features if f.kind != DISTORTION)
        write_ini(folder / "moses.ini", replace(ini, features=features))
        path = compile_model(folder / "moses.ini", out)
        tuned = tune_smt(path, *_write_sides(folder, held_out), folder, _TUNING, seed)
        write_ini(path, read_ini(path).with_weights(tuned))
        return _calibrate(path, tuned, held_out)


def _spaced(word: str) -> str:
    return " ".join(f"^{word}$")


def _train_letter_model(words: Iterable[str], out: Path) -> None:
    """An alphabet is too small to estimate discounts from, which is no cause for a warning."""
    write_lines(text := out.with_suffix(".txt"), map(_spaced, words))
    logger = logging.getLogger(train_lm.__module__)
    logger.disabled = True
    try:
        train_lm([text], out, _LM_ORDER, threads=1)
    finally:
        logger.disabled = False


def _write_sides(folder: Path, pairs: Sequence[tuple[str, str]]) -> tuple[Path, Path]:
    paths = (folder / "source", folder / "target")
    for path, words in zip(paths, zip(*pairs, strict=True), strict=True):
        write_lines(path, map(_spaced, words))
    return paths


def _links(source: str, target: str) -> str:
    """Link the letters that the fewest edits keep or replace, accents aside."""
    bare = (
        "".join(unicodedata.normalize("NFD", letter)[0] for letter in f"^{word}$")
        for word in (source, target)
    )
    return " ".join(
        f"{i}-{j}"
        for edit in rapidfuzz().distance.Levenshtein.opcodes(*bare)
        for i, j in zip(
            range(edit.src_start, edit.src_end), range(edit.dest_start, edit.dest_end), strict=False
        )
    )


def _calibrate(path: Path, weights: Weights, held_out: Sequence[tuple[str, str]]) -> float:
    """Scale the weights so that a softmax of the scores gives probabilities."""
    lists = Speller(path.parent).spellings([source for source, _ in held_out], _TUNING.nbest)
    likelihoods = np.zeros(len(_SCALES))
    correct = 0
    for options, (_, target) in zip(lists, held_out, strict=True):
        if target in options:
            gaps = np.array(list(options.values())) - max(options.values())
            sums = np.exp(np.outer(_SCALES, gaps)).sum(1)
            likelihoods += _SCALES * gaps[list(options).index(target)] - np.log(sums)
            correct += next(iter(options)) == target
    scale = _SCALES[likelihoods.argmax()]
    scaled = {name: scale * row for name, row in weights.items()}
    write_ini(path, read_ini(path).with_weights(scaled))
    return correct / len(held_out)


class Speller:
    """A model that ``train_speller`` wrote."""

    def __init__(self, folder: Path) -> None:
        self._decoder = Decoder.load(folder / "moses.ini")

    def spellings(
        self, words: Sequence[str], count: int, threads: int = 1
    ) -> list[dict[str, float]]:
        """Up to ``count`` spellings of each word, best first, with their log probabilities."""
        with silenced():
            lists = self._decoder.decode(list(map(_spaced, words)), _SEARCH, count, threads=threads)
        found = []
        for segment, word in enumerate(words):
            rows = lists.rows(segment)
            scores = lists.totals[rows] - np.logaddexp.reduce(lists.totals[rows])
            spelt = (text.replace(" ", "").strip("^$") for text in lists.texts[rows])
            options = {s: score for s, score in zip(spelt, scores.tolist(), strict=True) if s}
            found.append(options or {word: 0.0})
        return found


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
