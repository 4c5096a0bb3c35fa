"""Minimum error rate training (Och, 2003)."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nmtsmt.core.progress import Progress
from nmtsmt.tuning import _optimizers
from nmtsmt.tuning.problem import Problem

_LEAST_GAIN = 1e-6
_MOST_ROUNDS = 20
_ROWS_OVER_ALL_ROUNDS = 150_000


@dataclass(frozen=True)
class Mert:
    """Exact line searches along the axes, with restarts.

    The first round climbs from the start and from ``restarts`` points drawn between ``lower`` and
    ``upper``. Each later round restarts around the best points so far. Small lists have the most
    rugged scores and cost least, so by default they get up to twenty ``rounds`` and large ones one.
    The result is never worse than the start, and its absolute values sum to one.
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
        generator = np.random.default_rng(seed)
        shape = (self.restarts, len(initial))
        points = [initial, *generator.uniform(self.lower, self.upper, shape)]
        affordable = _ROWS_OVER_ALL_ROUNDS // max(len(problem.features), 1)
        rounds = self.rounds or int(np.clip(affordable, 1, _MOST_ROUNDS))
        progress = Progress("Tuning with MERT", 1 + rounds * self.restarts)
        search = _optimizers.AxisSearch(problem.packed)
        peaks: list[tuple[float, np.ndarray]] = []
        with ThreadPoolExecutor(threads) as pool:
            for _ in range(rounds):
                peaks += _climb(problem, search, points, pool, progress)
                peaks = sorted(peaks, key=lambda peak: -peak[0])[: self.restarts + 1]
                points = [_shaken(point, generator) for _, point in peaks[: self.restarts]]
        return peaks[0][1]


def _climb(
    problem: Problem,
    search: _optimizers.AxisSearch,
    starts: list[np.ndarray],
    pool: ThreadPoolExecutor,
    progress: Progress,
) -> list[tuple[float, np.ndarray]]:
    """Sweep from each start until a sweep gains nothing. Returns each score and point."""

    def scored(point: np.ndarray) -> tuple[float, np.ndarray]:
        point = point / (np.abs(point).sum() or 1)
        return problem.score(point), point

    def sweep(index: int) -> tuple[float, np.ndarray]:
        return scored(np.array(search.sweep(peaks[index][1].tolist())))

    peaks = list(pool.map(scored, starts))
    climbing = list(range(len(peaks)))
    while climbing:
        improved = []
        for index, peak in zip(climbing, pool.map(sweep, climbing), strict=True):
            if peak[0] > peaks[index][0] + _LEAST_GAIN:
                peaks[index] = peak
                improved.append(index)
            else:
                progress.advance()
        climbing = improved
    return peaks


def _shaken(point: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    return point + generator.normal(size=len(point)) * 10 ** generator.uniform(-1.5, 0.3) / len(
        point
    )
