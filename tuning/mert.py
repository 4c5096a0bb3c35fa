"""Minimum error rate training (Och, 2003)."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, cycle, islice, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nmtsmt.core.progress import track
from nmtsmt.core.threads import ThreadPool
from nmtsmt.tuning import _optimizers
from nmtsmt.tuning.problem import Problem, normalized

_LEAST_GAIN = 1e-6
_MOST_ROUNDS = 300
_MOST_SEARCHES = 16
_PATIENCE = 8
_ROWS_OVER_ALL_ROUNDS = 2_500_000
_ROWS_PER_SEGMENT = 300  # What a segment costs by itself.
_TEMPERATURE = 0.008  # For one segment, and scores from 0 to 1. Luck shrinks with more segments.


class _Peak(NamedTuple):
    score: float
    weights: np.ndarray


@dataclass(frozen=True)
class Mert:
    """Exact line searches along the axes, with restarts.

    A search climbs from the start and from ``restarts`` random points with weights between
    -1 and 1. In each later round its best points take a random walk and climb again, every other
    time along the features' principal axes. A search that stalls gives way to a new one. Small
    lists have the most rugged scores and cost least, so by default they get up to 300 ``rounds``
    and large ones one. The result is never worse than the start; its absolute values sum to one.
    """

    restarts: int = 20
    rounds: int | None = None

    def optimize(
        self, problem: Problem, start: ArrayLike | None = None, *, seed: int = 0, threads: int = 1
    ) -> np.ndarray:
        """One weight per column."""
        initial = problem.start(start)
        if not problem.features.size:
            return initial
        rng = np.random.default_rng(seed)
        cost = len(problem.features) + _ROWS_PER_SEGMENT * len(problem)
        rounds = self.rounds or int(np.clip(_ROWS_OVER_ALL_ROUNDS // cost, 1, _MOST_ROUNDS))
        with ThreadPool(threads) as pool:
            climbers = [_Climber(problem, None, pool)]
            if rounds > 1:
                climbers.append(_Climber(problem, _principal_axes(problem), pool))
            searches = (self._search(climbers, initial, rng) for _ in range(_MOST_SEARCHES))
            peaks = track(islice(chain.from_iterable(searches), rounds), "Tuning with MERT", rounds)
            return max(peaks, key=lambda peak: peak.score).weights

    def _search(
        self, climbers: list["_Climber"], initial: np.ndarray, rng: np.random.Generator
    ) -> Iterator[_Peak]:
        """Yield the best point after each round."""
        starts = [initial, *rng.uniform(-1, 1, (self.restarts, len(initial)))]
        peaks: dict[float, _Peak] = {}  # One for each score, lest all gather in one place.
        stalled = 0
        for climber in cycle(climbers):
            before = max(peaks, default=-np.inf)
            found = climber.climb(climber.wander(starts, rng) if peaks else starts)
            peaks |= {peak.score: peak for peak in reversed(found)}
            best = [peaks[score] for score in sorted(peaks, reverse=True)[: self.restarts or 1]]
            yield best[0]
            stalled = 0 if best[0].score > before else stalled + 1
            if stalled == _PATIENCE:
                return
            starts = [peak.weights for peak in best]


class _Climber:
    """Searches along the columns of ``axes``, or else along the features' own axes."""

    def __init__(self, problem: Problem, axes: np.ndarray | None, pool: ThreadPool) -> None:
        self._problem = problem
        self._pool = pool
        self._axes = np.eye(problem.features.shape[1]) if axes is None else axes
        if axes is not None:
            # Not a BLAS product, which can round equal rows differently.
            features = np.einsum("rf,fa->ra", problem.features, axes)
            problem = Problem(problem.offsets, features, problem.statistics, problem.metric)
        self._search = _optimizers.AxisSearch(problem.packed)

    def wander(self, starts: list[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
        """From each start, one sweep that may also step downhill."""
        temperature = repeat(_TEMPERATURE / len(self._problem) ** 0.5)
        seeds = rng.integers(2**63, size=len(starts)).tolist()
        return list(self._pool.map(self._swept, starts, temperature, seeds))

    def climb(self, starts: list[np.ndarray]) -> list[_Peak]:
        """Sweep from each start until a sweep gains nothing."""
        peaks = list(self._pool.map(self._scored, starts))
        climbing = list(range(len(peaks)))
        while climbing:
            swept = self._pool.map(self._step, [peaks[index] for index in climbing])
            gains = {
                index: peak
                for index, peak in zip(climbing, swept, strict=True)
                if peak.score > peaks[index].score + _LEAST_GAIN
            }
            peaks = [gains.get(index, peak) for index, peak in enumerate(peaks)]
            climbing = list(gains)
        return peaks

    def _swept(self, weights: np.ndarray, temperature: float = 0, seed: int = 0) -> np.ndarray:
        point = normalized(np.linalg.solve(self._axes, weights))
        return self._axes @ np.array(self._search.sweep(point.tolist(), temperature, seed))

    def _step(self, peak: _Peak) -> _Peak:
        return self._scored(self._swept(peak.weights))

    def _scored(self, weights: np.ndarray) -> _Peak:
        weights = normalized(weights)
        return _Peak(self._problem.score(weights), weights)


def _principal_axes(problem: Problem) -> np.ndarray:
    """Uncorrelated directions of equal spread. Plain axes cannot trade two like features off."""
    sizes = np.diff(problem.offsets)
    means = np.add.reduceat(problem.features, problem.offsets[:-1]) / sizes[:, None]
    centred = problem.features - np.repeat(means, sizes, axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    return axes / np.sqrt(np.where(variances > 1e-12 * variances.max(), variances, 1))
