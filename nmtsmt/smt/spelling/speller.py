"""Respells a word as the other language would, by a phrase-based model whose tokens are letters."""

import math
import random
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rapidfuzz.distance import Levenshtein

from nmtsmt.core.output import write_lines
from nmtsmt.core.progress import silenced
from nmtsmt.core.weights import Weights
from nmtsmt.smt.compile import compile_model
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.ini import DISTORTION, default_ini, read_ini, write_ini
from nmtsmt.smt.lm.estimate import estimate_lm
from nmtsmt.smt.phrases.tables import PHRASE_TABLE, write_tables
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.settings import DEFAULT_BUFFER_MIB, TrainingSettings
from nmtsmt.smt.tune import tune_smt
from nmtsmt.smt.tune_settings import TuningSettings
from nmtsmt.text.spacing import is_word_character

FEWEST_PAIRS = 20
_LETTERS = range(3, 40)
_LONGEST_RULE = 5
_LM_ORDER = 6
_MOST_HELD_OUT = 1000
_SEARCH = SearchSettings(cube_pruning=20, max_phrase_length=_LONGEST_RULE)
_TUNING = TuningSettings(iterations=4, nbest=20, search=_SEARCH)
_SCALES = np.geomspace(0.5, 50, 41)
SPELLER, SOURCE_WORDS, TARGET_WORDS = "speller", "source-words", "target-words"
"""What the folder of a table of spellings holds."""
LOWEST_LOG_PROBABILITY = -8.0
_MOST_REMEMBERED = 200_000


def is_spellable(word: str) -> bool:
    """Whether this is a word of a few letters, none of them a capital."""
    letters = word.replace("-", "")
    return (
        len(letters) in _LETTERS
        and word == word.lower()
        and all(is_word_character(letter) and not letter.isdigit() for letter in letters)
    )


def unaccented(word: str) -> str:
    """The word with each letter's accents left off."""
    return "".join(unicodedata.normalize("NFD", letter)[0] for letter in word)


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
        letters = [("the words", (_spaced(word) for word in vocabulary if word not in unseen))]
        estimate_lm(letters, folder / "lm", _LM_ORDER, 1, DEFAULT_BUFFER_MIB, few_words=True)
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


def _write_sides(folder: Path, pairs: Sequence[tuple[str, str]]) -> tuple[Path, Path]:
    paths = (folder / "source", folder / "target")
    for path, words in zip(paths, zip(*pairs, strict=True), strict=True):
        write_lines(path, map(_spaced, words))
    return paths


def _links(source: str, target: str) -> str:
    """Link the letters that the fewest edits keep or replace, accents aside."""
    bare = (unaccented(f"^{word}$") for word in (source, target))
    return " ".join(
        f"{i}-{j}"
        for edit in Levenshtein.opcodes(*bare)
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


class Spellings:
    """The likely ones of a speller's first ``count`` spellings, found once for each word."""

    def __init__(self, folder: Path, count: int) -> None:
        self._speller, self._count = Speller(folder), count
        self._remembered: dict[str, dict[str, float]] = {}

    def of(self, words: Iterable[str], threads: int = 1) -> dict[str, dict[str, float]]:
        """Those of each spellable word, with their log probabilities."""
        known = self._remembered = (
            self._remembered if len(self._remembered) < _MOST_REMEMBERED else {}
        )
        wanted = set(filter(is_spellable, words))
        new = list(wanted.difference(known))
        for word, found in zip(
            new, self._speller.spellings(new, self._count, threads), strict=True
        ):
            known[word] = {s: p for s, p in found.items() if p > LOWEST_LOG_PROBABILITY}
        return {word: known[word] for word in wanted}


def table_line(word: str, translation: str, values: Iterable[float]) -> str:
    """A phrase table's line whose scores have these logarithms."""
    return f"{word} ||| {translation} ||| {' '.join(f'{math.exp(v):.5g}' for v in values)} ||| 0-0"
