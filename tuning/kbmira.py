"""K-best batch MIRA (Cherry and Foster, 2012)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nmtsmt.core.progress import track
from nmtsmt.core.threads import ThreadPool
from nmtsmt.tuning import _optimizers
from nmtsmt.tuning.problem import Problem


@dataclass(frozen=True)
class KbMira:
    """Moses' KB-MIRA, with its defaults. The features' scales matter.

    Each of ``runs`` shuffles differently and yields its best epoch's averaged weights; the result
    is their mean. The start is not a candidate, so the result can be worse than it.
    """

    max_step: float = 0.01
    decay: float = 0.999
    epochs: int = 60
    runs: int = 1

    def optimize(
        self, problem: Problem, start: ArrayLike | None = None, *, seed: int = 0, threads: int = 1
    ) -> np.ndarray:
        """One weight per column."""
        initial = problem.start(start).tolist()
        runs = [
            _optimizers.MiraRun(problem.packed, initial, self.max_step, self.decay)
            for _ in range(self.runs)
        ]
        rngs = np.random.default_rng(seed).spawn(self.runs)
        averages, scores = [], []
        with ThreadPool(threads) as pool:
            for _ in track(range(self.epochs), "Tuning with KB-MIRA", self.epochs):
                orders = [rng.permutation(len(problem)).tolist() for rng in rngs]
                scores.append(list(pool.map(_optimizers.MiraRun.epoch, runs, orders)))
                averages.append([run.average() for run in runs])
        # Each epoch scores the average of the one before it.
        scores = [*scores[1:], [problem.packed.evaluate(last) for last in averages[-1]]]
        best = np.array(averages)[np.argmax(scores, axis=0), np.arange(self.runs)]
        return best.mean(axis=0)
