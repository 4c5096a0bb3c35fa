"""Tunes both directions without parallel text (Artetxe et al., 2019).

Good weights bring a sentence back unchanged from the other language. Copying does that too, so
the translation on the way must also be as fluent as real text.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nmtsmt.core.lines import split_tokens
from nmtsmt.core.nbest import NBest
from nmtsmt.core.weights import Weights
from nmtsmt.metrics import Bleu
from nmtsmt.smt.lm.model import LanguageModel
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.tuning.problem import normalized
from nmtsmt.usmt.model import UsmtDecoder

logger = logging.getLogger(__name__)

_BLEU = Bleu("none")
_DECODINGS = 3
_SWEEPS = 3
# Moves of a weight, where their absolute values sum to one. A list says little of larger ones.
_MOVES = np.outer([-1, 1], np.geomspace(0.002, 0.05, 6)).ravel()


@dataclass(frozen=True)
class Direction:
    """A translator, real sentences of its source language, and a model of its target language."""

    decoder: UsmtDecoder
    sentences: Sequence[str]
    lm: LanguageModel


def objective(outward: np.ndarray, homeward: np.ndarray, real_entropy: float) -> float:
    """Both round trips' BLEU, from 0 to 1, less a penalty for translations that are not fluent.

    Each trip has BLEU's summed statistics. The ``outward`` one, which starts with the direction
    being tuned, ends in the log probability and the token count of the first translations.
    """
    *statistics, log_probability, tokens = outward
    trips = np.array([statistics, homeward])
    # Padding a translation with common words would lower its entropy.
    padding = np.maximum(trips[:, 0] / trips[:, 1], 1).prod()
    excess = max(padding * -log_probability / tokens - real_entropy, 0)
    return float(_BLEU.scores(trips).sum() / 100 - excess**2)


def tune_direction(
    own: Direction, other: Direction, nbest: int, search: SearchSettings, threads: int
) -> float:
    """Improve ``own``'s weights with the other direction fixed, and return the objective."""

    def reverse(texts: Sequence[str]) -> list[str]:
        new = [text for text in dict.fromkeys(texts) if text not in returned]
        lists = other.decoder.decode(new, search, threads=threads)
        returned.update(zip(new, lists.texts, strict=True))
        return [returned[text] for text in texts]

    returned: dict[str, str] = {}
    synthetic = reverse(other.sentences)
    log_probability, tokens = _fluency(own.lm, other.sentences).sum(0)
    real_entropy = -log_probability / tokens
    features = own.decoder.features
    weights = normalized(own.decoder.weights.vector(features))
    pools, tried = (_PooledLists(), _PooledLists()), []
    for number in range(_DECODINGS):
        if number:
            weights = _climb(pools, weights, real_entropy)
        own.decoder.weights = Weights.from_vector(features, weights)
        size = nbest if number + 1 < _DECODINGS else 1
        out, home = (
            own.decoder.decode(lines, search, size, threads=threads)
            for lines in (own.sentences, synthetic)
        )
        back = reverse(out.texts)
        by_segment = [back[out.rows(segment)] for segment in range(len(out))]
        outward = np.hstack(
            [_BLEU.statistics(by_segment, [own.sentences]), _fluency(own.lm, out.texts)]
        )
        homeward = _BLEU.statistics(home, [other.sentences])
        pools[0].add(out, features, outward)
        pools[1].add(home, features, homeward)
        firsts = outward[out.offsets[:-1]].sum(0), homeward[home.offsets[:-1]].sum(0)
        tried.append((objective(*firsts, real_entropy), weights))
        logger.info("Round-trip objective: %.4f", tried[-1][0])
    score, weights = max(tried, key=lambda attempt: attempt[0])
    own.decoder.weights = Weights.from_vector(features, weights)
    return score


def _fluency(lm: LanguageModel, texts: Sequence[str]) -> np.ndarray:
    return np.column_stack([lm.score(texts), [len(split_tokens(text)) + 1 for text in texts]])


class _PooledLists:
    """Every decoding's candidates, by segment. A short list is padded with its last entry."""

    def __init__(self) -> None:
        self.values = self.statistics = np.empty(0)

    def add(self, lists: NBest, features: Mapping[str, int], statistics: np.ndarray) -> None:
        places = np.minimum(np.arange(lists.sizes.max()), lists.sizes[:, None] - 1)
        rows = lists.offsets[:-1, None] + places
        values, statistics = lists.matrix(features)[rows], statistics[rows]
        if self.values.size:
            values = np.hstack([self.values, values])
            statistics = np.hstack([self.statistics, statistics])
        self.values, self.statistics = values, statistics

    def sums(self, weights: np.ndarray, feature: int, moves: np.ndarray) -> list[np.ndarray]:
        """The statistics of the best candidates after each move of one weight."""
        scores, slopes = self.values @ weights, self.values[:, :, feature]
        segments = np.arange(len(scores))
        return [self.statistics[segments, (scores + m * slopes).argmax(1)].sum(0) for m in moves]


def _climb(pools: Sequence[_PooledLists], start: np.ndarray, real_entropy: float) -> np.ndarray:
    """MERT's search along each axis, on a grid, since the objective is more than one BLEU."""
    weights, moves = start.copy(), np.array([0, *_MOVES])
    for _ in range(_SWEEPS):
        for feature in range(len(weights)):
            outward, homeward = (pool.sums(weights, feature, moves) for pool in pools)
            scores = [objective(*s, real_entropy) for s in zip(outward, homeward, strict=True)]
            weights[feature] += moves[np.argmax(scores)]
    return normalized(weights)
