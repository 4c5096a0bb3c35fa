"""The inputs' weights for one user's systems: the prior, refined by whatever else there is."""

import logging

import numpy as np

from nmtsmt.selection.combine.regression import one_blas_thread
from nmtsmt.selection.quality.evidence import Evidence, centred
from nmtsmt.selection.quality.inputs import LIKE, LIKE_IF_LONG, SCORE, SYSTEM, Inputs
from nmtsmt.selection.quality.prior import SPREAD, Prior
from nmtsmt.selection.quality.ratings import Ratings
from nmtsmt.selection.quality.traits import system_costs

logger = logging.getLogger(__name__)

# Ridge penalties, each worth so many rated outputs. That of a measure is for a spread of 1, and
# that of a score grows with their number.
_PENALTIES = {SYSTEM: 100.0, LIKE: 30.0, LIKE_IF_LONG: 150.0}
_MEASURE_PENALTY, _SCORE_PENALTY, _PRIOR_PENALTY = 4000.0, 5.0, 100.0 * SPREAD**2
# A reference, and the prior even more, is a noisy judge: a score that agrees with it a little
# agrees with people this many times as much.
_BEYOND_REFERENCES, _BEYOND_PRIOR = 4.0, 6.0
# Half of what ratings give the best quality estimators together.
_LEAST_FOR_JUDGES = 0.2


@one_blas_thread
def fit_weights(
    evidence: Evidence,
    inputs: Inputs,
    prior: Prior,
    ratings: Ratings | None = None,
    among: np.ndarray | None = None,
) -> np.ndarray:
    """A weight for each of the inputs, from the segments ``among`` a mask, or else from all."""
    among = np.ones(len(inputs.table), bool) if among is None else among
    known = prior.with_references if evidence.to_references.size else prior.without_references
    weights = inputs.vector(known)
    weights[inputs.named(SYSTEM)] += system_costs(evidence, inputs, among, known)
    if (scores := inputs.named(SCORE)).any() and inputs.eligible[among].any():
        weights[scores] = _score_weights(evidence, inputs, weights, among)
    if ratings is not None:
        weights = _refined(
            inputs, weights, *ratings.contrasts(inputs.table, inputs.eligible, among)
        )
    return weights


def warn_if_reversed(evidence: Evidence, inputs: Inputs, prior: Prior, ratings: Ratings) -> None:
    """Warn if the outputs with the most signs of errors surely have the highest ratings."""
    everywhere = np.ones(len(inputs.table), bool)
    rows, errors = ratings.contrasts(inputs.table, inputs.eligible, everywhere)
    products = rows @ fit_weights(evidence, inputs, prior) * errors
    if products.sum() < -3 * np.sqrt(products @ products):
        logger.warning(
            "the ratings are highest for the outputs that look worst. Higher must be better: "
            "if they are error points or ranks, give them a minus sign."
        )


def _score_weights(
    evidence: Evidence, inputs: Inputs, weights: np.ndarray, among: np.ndarray
) -> np.ndarray:
    """Each score's sign and worth, without ratings."""
    rows = inputs.table[inputs.eligible & among[:, None]].astype(np.float64)
    scores, costs = rows[:, inputs.named(SCORE)], rows @ weights
    penalties = np.full(scores.shape[1], 0.3 * len(rows) + 100 * scores.shape[1])
    if not evidence.to_references.size:
        found = _ridge(scores, costs, penalties)
        # A score that merely repeats the signs of errors has nothing to add.
        repeated = (scores @ found) @ costs / (costs @ costs + 1e-9)
        found *= _BEYOND_PRIOR * max(0.0, 1 - repeated / 0.6)
        judges = inputs.judges[inputs.named(SCORE)]
        return np.where(judges, found.clip(max=-_LEAST_FOR_JUDGES / max(judges.sum(), 1)), found)
    # Only what a score knows beyond the other measures counts.
    others = rows[:, ~inputs.named(SCORE, *_PENALTIES)]
    chrf = centred(evidence.to_references.mean(axis=2), inputs.eligible)
    chrf = chrf[inputs.eligible & among[:, None]]
    errors = -SPREAD * (chrf / (np.abs(chrf).mean() + 1e-9)).clip(-4, 4)
    penalties = np.append(penalties, 1e-3 * (others**2).sum(axis=0) + 1e-6)
    found = _ridge(np.hstack([scores, others]), errors, penalties)
    return _BEYOND_REFERENCES * found[: scores.shape[1]]


def _refined(
    inputs: Inputs, weights: np.ndarray, rows: np.ndarray, errors: np.ndarray
) -> np.ndarray:
    """Ridge regression on what ``weights`` leave unexplained. It may also scale them as a whole."""
    penalties = _MEASURE_PENALTY * (inputs.table.std(axis=(0, 1), dtype=np.float64) + 0.01) ** 2
    penalties[inputs.named(SCORE)] = _SCORE_PENALTY * inputs.named(SCORE).sum()
    for prefix, penalty in _PENALTIES.items():
        penalties[inputs.named(prefix)] = penalty
    costs = rows @ weights
    penalties = np.append(penalties, _PRIOR_PENALTY)
    *changes, scaling = _ridge(np.column_stack([rows, costs]), errors - costs, penalties)
    return (1 + scaling) * weights + changes


def _ridge(rows: np.ndarray, targets: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    return np.linalg.solve(rows.T @ rows + np.diag(penalties), rows.T @ targets)
