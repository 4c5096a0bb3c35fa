"""The named inputs of which an output's cost is a weighted sum."""

import re
from collections.abc import Mapping
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field

from nmtsmt.selection.quality.evidence import Evidence, Measures, centred, mean_of

NOT_BLEUS_CHOICE = "not the choice for BLEU"
SCORE, SYSTEM, LIKE, LIKE_IF_LONG = "score:", "system:", "like:", "like, by length:"
"""The prefixes of the inputs that are named after a column or a system."""

_JUDGE = re.compile(rf"{SCORE}(QE|JUDGE)(_\d+)?")
# An output that lacks this much expected BLEU for each token is no longer a near tie.
_NEAR_TIE = 0.02


class ExpectedBleu(NamedTuple):
    """By segment and output, the n-gram model's gains and the lengths in its tokens."""

    gains: np.ndarray
    lengths: np.ndarray


class Scales(BaseModel, allow_inf_nan=False):
    """The spread of each score within a segment, and the usual log size of a text."""

    scores: dict[str, Annotated[float, Field(gt=0)]]
    log_size: float

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        """Those of some segments."""
        scores = {
            name: float(centred(values, evidence.eligible).std()) or 1.0
            for name, values in sorted(evidence.scores.items())
        }
        return cls(scores=scores, log_size=float(_log_sizes(evidence).mean()))


class Inputs:
    """``table`` is by segment, output and name, less the mean of a segment's ``eligible`` outputs.

    The system number ``without`` is left out, as a candidate and as a peer. ``judges`` marks the
    names of scores in which higher is known to be better.
    """

    def __init__(
        self,
        evidence: Evidence,
        scales: Scales,
        expected: ExpectedBleu | None = None,
        without: int = -1,
    ) -> None:
        kept = evidence.origins != without
        self.eligible, present = evidence.eligible & kept, evidence.present & kept
        self.faults = evidence.faults(present)
        measures = self.faults | {"length": np.log(evidence.sizes + 5)}
        if expected:
            measures |= _bleu_lost(expected, self.eligible)
        for name, scale in scales.scores.items():
            values = evidence.scores.get(name, np.full(present.shape, np.nan))
            measures[SCORE + name] = (centred(values, self.eligible) / scale).clip(-4, 4)
        kinship, longer = evidence.kinship(present), _log_sizes(evidence) - scales.log_size
        for number, name in enumerate(evidence.systems):
            measures[SYSTEM + name] = np.broadcast_to(evidence.origins == number, present.shape)
            measures[LIKE + name] = kinship[..., number]
            measures[LIKE_IF_LONG + name] = kinship[..., number] * longer.clip(-2, 2)
        self.names = list(measures)
        self.judges = np.array([bool(_JUDGE.fullmatch(name)) for name in self.names])
        self.table = np.empty((*present.shape, len(measures)), np.float32)
        for number, values in enumerate(measures.values()):
            self.table[..., number] = centred(values, self.eligible)

    def named(self, *prefixes: str) -> np.ndarray:
        """Whether each name has one of these prefixes."""
        return np.array([name.startswith(prefixes) for name in self.names])

    def vector(self, weights: Mapping[str, float]) -> np.ndarray:
        """Weights in the order of the names; 0 where there is none."""
        return np.array([weights.get(name, 0.0) for name in self.names])

    def costs(self, weights: np.ndarray) -> np.ndarray:
        """Predicted errors beyond the segment's mean; infinite for what cannot be chosen.

        ``weights`` is a vector, or has one for each segment.
        """
        # Unlike a matrix product, this sums a row in the same order however many there are.
        costs = (self.table * weights.astype(np.float32)[..., None, :]).sum(axis=2)
        return np.where(self.eligible, costs, np.inf)


def _log_sizes(evidence: Evidence) -> np.ndarray:
    return np.log(mean_of(evidence.sizes, evidence.present) + 5)


def _bleu_lost(expected: ExpectedBleu, eligible: np.ndarray) -> Measures:
    gains = np.where(eligible & np.isfinite(expected.gains), expected.gains, -1e9)
    longest = (expected.lengths * eligible).max(axis=1, keepdims=True)
    lost = ((gains.max(axis=1, keepdims=True) - gains) / (longest + 3)).clip(0, 1)
    return {"expected BLEU lost": lost, NOT_BLEUS_CHOICE: (lost / _NEAR_TIE).clip(0, 1)}
