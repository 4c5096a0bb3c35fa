"""What a system's outputs show of it as a whole. Each trait is higher where errors are likelier."""

from collections.abc import Mapping

import numpy as np

from nmtsmt.selection.quality.evidence import BY_PEERS, Evidence, Measures, mean_of
from nmtsmt.selection.quality.inputs import Inputs

USUAL = "usual "
"""The prefix of a fault's mean over a system's outputs."""

# No one habit may cost more. Between close languages, many words are rightly "untranslated".
_COSTLIEST_HABIT = 0.2
# A system counts as average on so many further segments, so that a few do not brand it.
_AVERAGE_SEGMENTS = 10
# A lead in chrF by this share is mostly a win, and a larger one is little more.
_CLEAR_LEAD = 0.03
# In the prior's data, no system leads the next by more. Beyond it, the references decide.
_GREATEST_LEAD, _COST_BEYOND = 0.2, 3.0
# Two systems are kin if they are nearer to each other than this share of their way to the best.
_KIN = 2 / 3
# With so few independent systems their consensus proves nothing, and with so many it stands.
_VOICES = (3, 5)


def system_costs(
    evidence: Evidence, inputs: Inputs, among: np.ndarray, weights: Mapping[str, float]
) -> np.ndarray:
    """What each system's ``traits`` cost by the prior's ``weights``.

    References, or else a judge, also correct what the prior has not seen: a few systems that only
    echo each other, and a lead that leaves no doubt.
    """
    found, costs = traits(evidence, inputs, among), np.zeros(len(evidence.systems))
    for name, values in found.items():
        most = _COSTLIEST_HABIT if name.startswith(USUAL) else np.inf
        costs += (weights.get(name, 0.0) * values).clip(-most, most)
    for_differing = sum(weights.get(name, 0.0) * found[USUAL + name] for name in BY_PEERS)
    if evidence.to_references.size:
        chrf = _lead(evidence.against_references()[0], evidence, among)
        costs += _COST_BEYOND * (chrf.max() - chrf - _GREATEST_LEAD).clip(0)
        return costs - _echo(evidence, chrf, among) * for_differing
    if inputs.judges.any():
        judged = inputs.table[among, : len(costs)][..., inputs.judges].sum(axis=(0, 2))
        return costs - _echo(evidence, judged, among) * (costs + for_differing)
    return costs


def traits(evidence: Evidence, inputs: Inputs, among: np.ndarray) -> Measures:
    """A value for each system, from its first rows in the segments ``among`` a mask."""
    count = len(evidence.systems)
    own = evidence.eligible[among, :count]
    faults = inputs.table[among, :count, : len(inputs.faults)]
    means = faults.sum(axis=0, dtype=np.float64).T / (own.sum(axis=0) + _AVERAGE_SEGMENTS)
    found = {USUAL + name: values for name, values in zip(inputs.faults, means, strict=True)}
    if not evidence.to_references.size:
        return found

    chrf, recall = (_lead(values, evidence, among) for values in evidence.against_references())
    beaten = np.tanh((chrf - chrf[:, None]) / _CLEAR_LEAD).sum(axis=1) / max(count - 1, 1)
    # References are often post-edited from one system, or were in its training data. That system
    # then stands out from a field of others, by more than people see in it.
    field = max(0.0, 1 - 2 / max(count - 1, 1)) * (1 - _echo(evidence, chrf, among))
    return found | {
        "references' words missed": -recall,
        "systems with a higher chrF": beaten,
        "chrF above the median": field * (chrf - np.median(chrf)).clip(0),
    }


def _lead(values: np.ndarray, evidence: Evidence, among: np.ndarray) -> np.ndarray:
    """The log ratio of each system's sum to the average system's on the same segments."""
    values, own = (table[among, : len(evidence.systems)] for table in (values, evidence.eligible))
    usual = mean_of(values, own)
    padding = _AVERAGE_SEGMENTS * usual.mean() + 1e-9
    sums, others = ((part * own).sum(axis=0) + padding for part in (values, usual))
    return np.log(sums / others)


def _echo(evidence: Evidence, merit: np.ndarray, among: np.ndarray) -> float:
    """From 0 to 1, how far the systems' consensus is that of a few voices, repeated."""
    distances, count = evidence.distances(among), len(merit)
    reach = _KIN * distances[merit.argmax()].sum() / max(count - 1, 1) + 1e-6
    voices = (1 / (1 - distances / reach).clip(0).sum(axis=1)).sum()
    return float(min(1, 3 * (1 - voices / count)) * np.interp(voices, _VOICES, (1, 0)))
