"""Minimum risk training (Smith and Eisner, 2006), with a fixed penalty in place of annealing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize

from nmtsmt.core.progress import Progress
from nmtsmt.metrics import Metric
from nmtsmt.tuning.problem import Problem

_RELATIVE_STEP = 1e-3


@dataclass(frozen=True)
class MinimumRisk:
    """Maximises the corpus score of the statistics that a softmax over each list expects.

    Each standardised weight costs its square times ``penalty`` over the number of segments, in
    points. That keeps the softmax soft, so many rows of a list count and few segments cannot
    decide a weight. The start is returned if no list has a choice; otherwise it plays no part.
    """

    penalty: float = 22.0
    iterations: int = 60

    def optimize(
        self, problem: Problem, start: ArrayLike | None = None, *, seed: int = 0, threads: int = 1
    ) -> np.ndarray:
        """One weight per column."""
        risk = Risk(problem, self.penalty / len(problem))
        if not risk.spreads.any():
            return problem.start(start)
        progress = Progress("Tuning for the expected score", self.iterations)
        found = minimize(
            risk,
            problem.start(None),
            jac=True,
            method="L-BFGS-B",
            callback=lambda _: progress.advance(),
            options={"maxiter": self.iterations},
        )
        progress.advance(self.iterations - found.nit)
        return found.x / np.where(risk.spreads > 0, risk.spreads, np.inf)


class Risk:
    """The loss and its gradient, for weights of features that are divided by their ``spreads``."""

    def __init__(self, problem: Problem, penalty: float) -> None:
        rows = problem.packed.kept_rows()
        bounds = np.searchsorted(rows, problem.offsets)
        self._starts, self._sizes = bounds[:-1], np.diff(bounds)
        self._statistics = problem.statistics[rows].astype(np.float64)
        self._metric, self._penalty = problem.metric, penalty
        features = problem.features[rows]
        # Taking off the first row leaves exact zeros where a list agrees, as the mean would not.
        features -= np.repeat(features[self._starts], self._sizes, axis=0)
        features -= self._of_list(np.add, features) / np.repeat(self._sizes, self._sizes)[:, None]
        self.spreads = features.std(axis=0)
        self._features = np.divide(features, self.spreads, out=features, where=self.spreads > 0)

    def _of_list(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        return np.repeat(operation.reduceat(values, self._starts), self._sizes, axis=0)

    def __call__(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        # Unlike BLAS, einsum adds in one order whatever the number of threads.
        scores = np.einsum("rf,f->r", self._features, weights)
        shares = np.exp(scores - self._of_list(np.maximum, scores))
        shares /= self._of_list(np.add, shares)
        expected = np.einsum("r,rs->s", shares, self._statistics)
        gains = np.einsum("rs,s->r", self._statistics, _slopes(self._metric, expected))
        gains = shares * (gains - self._of_list(np.add, shares * gains))
        loss = self._penalty * (weights @ weights) - self._metric.score(expected)
        return loss, 2 * self._penalty * weights - np.einsum("r,rf->f", gains, self._features)


def _slopes(metric: Metric, statistics: np.ndarray) -> np.ndarray:
    """By central differences, which also round the corner of BLEU's brevity penalty."""
    steps = _RELATIVE_STEP * statistics
    above, below = (metric.scores(statistics + sign * np.diag(steps)) for sign in (1, -1))
    return (above - below) / np.where(steps > 0, 2 * steps, np.inf)
