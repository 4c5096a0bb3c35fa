"""The choice within one list, by r + weight * model score / length ** alpha."""

import numpy as np
from pydantic import BaseModel, ConfigDict

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath
from nmtsmt.core.nbest import NBest
from nmtsmt.metrics import Metric
from nmtsmt.selection.drnmt.settings import LengthUnit

FEATURE = "DRNMT"
_DRAWS, _LIMIT = 1000, 3


class ListWeights(BaseModel):
    """How much a generator's own score counts beside DrNMT's."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    weight: float
    alpha: float
    length_unit: LengthUnit

    def best_rows(self, nbest: NBest) -> np.ndarray:
        """The row chosen in each segment of a list that has DrNMT's score as a feature."""
        return _best_rows(nbest, _log_lengths(nbest, self.length_unit), self.weight, self.alpha)

    def choose(self, nbest: NBest, path: StrPath) -> list[str]:
        """The texts of those rows, for the list in the file ``path``."""
        if len(nbest.origin_names) > 1:
            raise InputError(
                "it is merged from several lists, whose own scores cannot be compared",
                path=path,
                remedy="Rerank each list alone, or add --feature and use tune and rerank.",
            )
        return [nbest.texts[row] for row in self.best_rows(nbest).tolist()]


def tune_weights(
    nbest: NBest, statistics: np.ndarray, metric: Metric, unit: LengthUnit, seed: int
) -> tuple[ListWeights, float]:
    """The best of 1,000 uniform draws from [0, 3] squared, and its score on this list."""
    lengths = _log_lengths(nbest, unit)
    draws = np.random.default_rng(seed).uniform(0, _LIMIT, (_DRAWS, 2))
    scores = metric.scores([statistics[_best_rows(nbest, lengths, *d)].sum(0) for d in draws])
    weight, alpha = draws[scores.argmax()].tolist()
    return ListWeights(weight=weight, alpha=alpha, length_unit=unit), float(scores.max())


def _log_lengths(nbest: NBest, unit: LengthUnit) -> np.ndarray:
    lengths = [len(text.split() if unit == "words" else text) for text in nbest.texts]
    return np.log(np.maximum(lengths, 1))


def _best_rows(nbest: NBest, log_lengths: np.ndarray, weight: float, alpha: float) -> np.ndarray:
    modelled = nbest.totals * np.exp(-alpha * log_lengths)
    return nbest.best_rows(nbest.feature(FEATURE)[:, 0] + weight * modelled)
