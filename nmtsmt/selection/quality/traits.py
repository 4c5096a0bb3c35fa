"""What a system's outputs show of it as a whole. Each trait is higher where errors are likelier."""

import numpy as np

from nmtsmt.selection.quality.evidence import Evidence, Measures, mean_of
from nmtsmt.selection.quality.inputs import Inputs

USUAL = "usual "
"""The prefix of a fault's mean over a system's outputs."""

# A system counts as average on so many further segments, so that a few do not brand it.
_AVERAGE_SEGMENTS = 10
# A lead in chrF by this share is mostly a win, and a larger one is little more.
_CLEAR_LEAD = 0.03


def traits(evidence: Evidence, inputs: Inputs, among: np.ndarray) -> Measures:
    """A value for each system, from its first rows in the segments ``among`` a mask."""
    count = len(evidence.systems)
    own = evidence.eligible[among, :count]
    faults = inputs.table[among, :count, : len(inputs.faults)]
    means = faults.sum(axis=0, dtype=np.float64).T / (own.sum(axis=0) + _AVERAGE_SEGMENTS)
    found = {USUAL + name: values for name, values in zip(inputs.faults, means, strict=True)}
    if not evidence.to_references.size:
        return found

    def lead(values: np.ndarray) -> np.ndarray:
        """The log ratio of each system's sum to the average system's on the same segments."""
        values = values[among, :count]
        usual = mean_of(values, own)
        padding = _AVERAGE_SEGMENTS * usual.mean() + 1e-9
        sums, others = ((part * own).sum(axis=0) + padding for part in (values, usual))
        return np.log(sums / others)

    chrf, recall = map(lead, evidence.against_references())
    beaten = np.tanh((chrf - chrf[:, None]) / _CLEAR_LEAD).sum(axis=1) / max(count - 1, 1)
    # References are often post-edited from one system, or were in its training data. That system
    # then stands out from a field of others, by more than people see in it.
    field = max(0.0, 1 - 2 / max(count - 1, 1))
    return found | {
        "references' words missed": -recall,
        "systems with a higher chrF": beaten,
        "chrF above the median": field * (chrf - np.median(chrf)).clip(0),
    }
