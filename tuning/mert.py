"""Minimum error rate training (Och, 2003)."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nmtsmt.core.progress import Progress
from nmtsmt.tuning import _optimizers
from nmtsmt.tuning.problem import Problem

_LEAST_GAIN = 1e-6
_MOST_ROUNDS = 30
_ROWS_OVER_ALL_ROUNDS = 250_000


class _Peak(NamedTuple):
    score: float
    weights: np.ndarray


@dataclass(frozen=True)
class Mert:
    """Exact line searches along the axes, with restarts.

    The first round climbs from the start and from ``restarts`` points drawn between ``lower`` and
    ``upper``. Each later round restarts around the best points so far, every other one along the
    features' principal axes. Small lists have the most rugged scores and cost least, so by default
    they get up to thirty ``rounds`` and large ones one. The result is never worse than the start,
    and its absolute values sum to one.
    """

    restarts: int = 20
    rounds: int | None = None
    lower: float | np.ndarray = -1.0
    upper: float | np.ndarray = 1.0

    def optimize(
        self, problem: Problem, start: ArrayLike | None = None, *, seed: int = 0, threads: int = 1
    ) -> np.ndarray:
        """One weight per column."""
        initial = problem.start(start)
        if not problem.features.size:
            return initial
        generator = np.random.default_rng(seed)
        drawn = generator.uniform(self.lower, self.upper, (self.restarts, len(initial)))
        affordable = _ROWS_OVER_ALL_ROUNDS // len(problem.features)
        rounds = self.rounds or int(np.clip(affordable, 1, _MOST_ROUNDS))
        progress = Progress("Tuning with MERT", rounds)
        with ThreadPoolExecutor(threads) as pool:
            plain = _Climber(problem, None, pool)
            peaks = plain.climb([initial, *drawn])
            progress.advance()
            climbers = [_Climber(problem, _principal_axes(problem), pool)] if rounds > 1 else []
            for climber in islice(cycle([*climbers, plain]), rounds - 1):
                peaks = sorted(peaks, key=lambda peak: -peak.score)[: max(self.restarts, 1)]
                peaks += climber.climb([peak.weights for peak in peaks], shake=generator)
                progress.advance()
        return max(peaks, key=lambda peak: peak.score).weights


class _Climber:
    """Searches along the columns of ``axes``, or else along the features' own axes."""

    def __init__(self, problem: Problem, axes: np.ndarray | None, pool: ThreadPoolExecutor) -> None:
        self._problem = problem
        self._pool = pool
        self._axes = np.eye(problem.features.shape[1]) if axes is None else axes
        if axes is not None:
            # Not a BLAS product, which can round equal rows differently.
            features = np.einsum("rf,fa->ra", problem.features, axes)
            problem = Problem(problem.offsets, features, problem.statistics, problem.metric)
        self._search = _optimizers.AxisSearch(problem.packed)

    def climb(
        self, starts: list[np.ndarray], shake: np.random.Generator | None = None
    ) -> list[_Peak]:
        """Sweep from each start, or from a random point near it, until a sweep gains nothing."""
        if shake is not None:
            starts = [self._axes @ _shaken(self._coordinates(start), shake) for start in starts]
        peaks = list(self._pool.map(self._scored, starts))
        climbing = list(range(len(peaks)))
        while climbing:
            swept = self._pool.map(self._sweep, [peaks[index] for index in climbing])
            gains = {
                index: peak
                for index, peak in zip(climbing, swept, strict=True)
                if peak.score > peaks[index].score + _LEAST_GAIN
            }
            peaks = [gains.get(index, peak) for index, peak in enumerate(peaks)]
            climbing = list(gains)
        return peaks

    def _coordinates(self, weights: np.ndarray) -> np.ndarray:
        return _normalized(np.linalg.solve(self._axes, weights))

    def _sweep(self, peak: _Peak) -> _Peak:
        point = self._search.sweep(self._coordinates(peak.weights).tolist())
        return self._scored(self._axes @ np.array(point))

    def _scored(self, weights: np.ndarray) -> _Peak:
        weights = _normalized(weights)
        return _Peak(self._problem.score(weights), weights)


def _principal_axes(problem: Problem) -> np.ndarray:
    """Uncorrelated directions of equal spread. Plain axes cannot trade two like features off."""
    sizes = np.diff(problem.offsets)
    means = np.add.reduceat(problem.features, problem.offsets[:-1]) / sizes[:, None]
    centred = problem.features - np.repeat(means, sizes, axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    return axes / np.sqrt(np.where(variances > 1e-12 * variances.max(), variances, 1))


def _normalized(weights: np.ndarray) -> np.ndarray:
    return weights / (np.abs(weights).sum() or 1)


def _shaken(point: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    size = 10 ** generator.uniform(-1.5, 0.3) / len(point)
    return point + size * generator.normal(size=len(point))
