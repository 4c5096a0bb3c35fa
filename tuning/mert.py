"""Minimum error rate training (Och, 2003)."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nmtsmt.core.progress import Progress
from nmtsmt.tuning import _optimizers
from nmtsmt.tuning.problem import Problem

_LEAST_GAIN = 1e-6


@dataclass(frozen=True)
class Mert:
    """Exact line searches along the axes, from the start and from ``restarts`` random points.

    The points are uniform between ``lower`` and ``upper``. The result is never worse than the
    start, and its absolute values sum to one.
    """

    restarts: int = 20
    lower: float | np.ndarray = -1.0
    upper: float | np.ndarray = 1.0

    def optimize(
        self, problem: Problem, start: ArrayLike | None = None, *, seed: int = 0, threads: int = 1
    ) -> np.ndarray:
        """One weight per column."""
        initial = problem.start(start)
        shape = (self.restarts, len(initial))
        drawn = np.random.default_rng(seed).uniform(self.lower, self.upper, shape)
        points = [_normalized(point) for point in (initial, *drawn)]
        search = _optimizers.AxisSearch(problem.packed)

        def sweep(index: int) -> tuple[np.ndarray, float]:
            point = _normalized(np.array(search.sweep(points[index].tolist())))
            return point, problem.score(point)

        progress = Progress("Tuning with MERT", len(points))
        with ThreadPoolExecutor(threads) as pool:
            scores = list(pool.map(problem.score, points))
            climbing = list(range(len(points)))
            while climbing:
                improved = []
                for index, (point, score) in zip(climbing, pool.map(sweep, climbing), strict=True):
                    if score > scores[index] + _LEAST_GAIN:
                        points[index], scores[index] = point, score
                        improved.append(index)
                progress.advance(len(climbing) - len(improved))
                climbing = improved
        return points[int(np.argmax(scores))]


def _normalized(weights: np.ndarray) -> np.ndarray:
    return weights / (np.abs(weights).sum() or 1)
