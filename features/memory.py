"""MEMORY: how well a hypothesis agrees with the stored translations of the nearest sources."""

from collections.abc import Sequence
from itertools import repeat
from pathlib import Path

import numpy as np
from pydantic import PositiveInt

from nmtsmt.core.component import RAW
from nmtsmt.features.base import PairFeature
from nmtsmt.text.known.memory import Memory
from nmtsmt.text.known.word_index import words_of

_ORDERS = 4


class MemoryFeature(PairFeature):
    """For each length of n-gram, the sum of the likeness of the nearest match that has it.

    These are the translation pieces of Zhang et al. (2018), without word alignments. The last
    column is the likeness of a match's source times that of its target, for the best match.
    """

    name = "MEMORY"
    view = RAW

    def __init__(self, memory: Path, matches: PositiveInt = 10) -> None:
        self._memory, self._matches = Memory.load(memory), matches

    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> np.ndarray:
        rows = [row for own in map(self._rows, sources, hypotheses) for row in own]
        return np.array(rows, float).reshape(-1, _ORDERS + 1)

    def _rows(self, source: str, texts: Sequence[str]) -> list[list[float]]:
        from rapidfuzz.distance.Levenshtein import normalized_similarity as similarity

        matches = self._memory.near(source, self._matches)
        targets = [(match.likeness, words_of(match.target)) for match in matches]
        pieces: dict[tuple[str, ...], float] = {}
        for likeness, target in reversed(targets):
            for grams in _ngrams(target):
                pieces.update(zip(grams, repeat(likeness)))
        return [
            [
                *(sum(map(pieces.get, grams, repeat(0.0))) for grams in _ngrams(words)),
                max((like * similarity(words, target) for like, target in targets), default=0),
            ]
            for words in map(words_of, texts)
        ]


def _ngrams(words: list[str]) -> list[list[tuple[str, ...]]]:
    shifted = [words[start:] for start in range(_ORDERS)]
    return [list(zip(*shifted[:order], strict=False)) for order in range(1, _ORDERS + 1)]
