"""How few errors a segment's translation is likely to have, so that users read the worst first."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from nmtsmt.selection.quality.evidence import Evidence, Measures, centred, mean_of

BIAS = "bias"

# An output without a peer counts as an ordinary one.
_WITHOUT_PEERS = {"disagreement": 0.3, "words of its own": 0.05}
_OWN_FAULTS = (
    "words of its own",
    "untranslated words",
    "repeated words",
    "other question marks",
    "lower-case start",
)


def doubts(evidence: Evidence, chosen: np.ndarray, costs: np.ndarray) -> Measures:
    """Named measures of each segment and its ``chosen`` output. ``costs`` are ``Inputs.costs``."""
    faults = {
        name: np.nan_to_num(values, nan=_WITHOUT_PEERS.get(name, 0.0))
        for name, values in evidence.faults().items()
    }

    def own(values: np.ndarray) -> np.ndarray:
        return values[np.arange(len(chosen)), chosen].astype(np.float64)

    def overall(name: str) -> np.ndarray:
        return mean_of(faults[name], evidence.present)[:, 0]

    return {
        BIAS: np.ones(len(chosen)),
        "log words": np.log1p(own(evidence.lengths)),
        "log size": np.log(own(evidence.sizes) + 5),
        "ends with a stop": own(evidence.ends_with_stop),
        "cost": own(centred(costs, evidence.eligible)).clip(-1, 1),
        "outputs set aside": 1 - evidence.eligible.mean(axis=1),
        "all outputs' disagreement": np.log(overall("disagreement") + 0.05),
        "all outputs' own words": np.sqrt(overall("words of its own")),
        "all outputs' missing words": overall("missing words"),
        **{name: own(faults[name]) for name in _OWN_FAULTS},
    }


def confidences(measures: Measures, weights: Mapping[str, float]) -> np.ndarray:
    """1 / (1 + predicted errors), in units of an average segment's in the prior's data."""
    return expit(-sum(weights[name] * values for name, values in measures.items()))
