"""What an optimiser is given, and what it must offer."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from nmtsmt.metrics import Chrf, Metric
from nmtsmt.tuning import _optimizers


class Problem:
    """Lists of any length, with a row of features and of metric statistics for each candidate.

    Segment ``i`` owns rows ``offsets[i]:offsets[i + 1]``. The optimisers ignore a row whose
    features repeat an earlier row's in its segment, so pooled lists need no cleaning.
    """

    def __init__(
        self, offsets: ArrayLike, features: ArrayLike, statistics: ArrayLike, metric: Metric
    ) -> None:
        self.offsets = np.ascontiguousarray(offsets, np.int64)
        self.features = np.ascontiguousarray(features, np.float64)
        self.statistics = np.ascontiguousarray(statistics, np.int32)
        self.metric = metric
        if not np.isfinite(self.features).all():
            raise ValueError("every feature value must be finite; fill in the missing ones")
        self.packed = _optimizers.Lists(
            self.offsets, self.features, self.statistics, isinstance(metric, Chrf)
        )

    def __len__(self) -> int:
        """The number of segments."""
        return len(self.offsets) - 1

    def start(self, weights: ArrayLike | None) -> np.ndarray:
        """A copy of ``weights``, or zeros."""
        width = self.features.shape[1]
        return np.zeros(width) if weights is None else np.array(weights, np.float64).reshape(width)

    def score(self, weights: ArrayLike) -> float:
        """The corpus score, from 0 to 100, of the rows that ``weights`` choose."""
        return 100 * self.packed.evaluate(self.start(weights).tolist())


def normalized(weights: np.ndarray) -> np.ndarray:
    """The same choices, from weights whose absolute values sum to one."""
    return weights / (np.abs(weights).sum() or 1)


class Optimizer(Protocol):
    """A class that can be built without arguments and finds weights."""

    def optimize(
        self, problem: Problem, start: ArrayLike | None = None, *, seed: int = 0, threads: int = 1
    ) -> np.ndarray:
        """One weight per column. The result depends on ``seed`` but not on ``threads``."""
        ...
