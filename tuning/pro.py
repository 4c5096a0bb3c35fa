"""Pairwise ranking optimisation (Hopkins and May, 2011)."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from nmtsmt.core.progress import track
from nmtsmt.tuning.problem import Problem


@dataclass(frozen=True)
class Pro:
    """Logistic regression on pairs of candidates whose sentence scores differ clearly.

    Of ``draws`` pairs a segment, those ``least_gap`` points apart count, and the ``kept`` widest
    are used. The start is returned if no pair counts; otherwise it plays no part.
    """

    draws: int = 5000
    least_gap: float = 5.0
    kept: int = 50
    iterations: int = 30

    def optimize(
        self, problem: Problem, start: ArrayLike | None = None, *, seed: int = 0, threads: int = 1
    ) -> np.ndarray:
        """One weight per column."""
        better, worse = self.sample_pairs(problem, seed)
        if not len(better):
            return problem.start(start)
        differences = problem.features[better] - problem.features[worse]
        # Newton's method converges within the iterations whatever the features' scales.
        model = LogisticRegression(
            fit_intercept=False, solver="newton-cholesky", max_iter=self.iterations
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(np.vstack([differences, -differences]), np.repeat([1, 0], len(better)))
        return model.coef_[0]

    def sample_pairs(self, problem: Problem, seed: int) -> np.ndarray:
        """The rows of the better candidates, and of the worse ones."""
        rng = np.random.default_rng(seed)
        distinct = problem.packed.kept_rows()
        segments = np.split(distinct, np.searchsorted(distinct, problem.offsets[1:-1]))
        sampled = [np.empty((2, 0), np.int64)]
        for rows in track(segments, "Tuning with PRO", len(segments)):
            if len(rows) < 2:
                continue
            scores = problem.metric.smoothed_scores(problem.statistics[rows])
            pairs = rng.integers(len(rows), size=(2, self.draws))
            gaps = scores[pairs[0]] - scores[pairs[1]]
            clear = np.flatnonzero(np.abs(gaps) >= self.least_gap)
            widest = clear[np.argsort(-np.abs(gaps[clear]), kind="stable")[: self.kept]]
            sampled.append(rows[np.where(gaps[widest] > 0, pairs[:, widest], pairs[::-1, widest])])
        return np.hstack(sampled)
