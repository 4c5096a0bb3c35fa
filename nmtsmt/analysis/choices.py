"""Why a reranker chose as it did: the features' parts in each choice, and who proposed it."""

from dataclasses import replace
from typing import Any

import numpy as np

from nmtsmt.analysis.candidates import Candidates
from nmtsmt.analysis.groups import feature_groups
from nmtsmt.core.nbest import NBest
from nmtsmt.core.weights import Weights
from nmtsmt.selection.columns import DesignMatrix
from nmtsmt.selection.merge import text_groups
from nmtsmt.selection.rerank import best_rows

_INDICATORS = "origin"


def influence(nbest: NBest, weights: Weights) -> dict[str, float]:
    """How much each group's weighted sum varies among a segment's candidates, in percent of all."""
    groups, matrix = _weighted_sums(nbest, weights)
    widths = dict.fromkeys(groups, 1)
    summed = replace(nbest, features=widths, values=matrix)
    _, spreads = DesignMatrix(summed).standardized(widths)
    return dict(zip(groups, (100 * spreads / (spreads.sum() or 1)).tolist(), strict=True))


def explain_choices(candidates: Candidates, weights: Weights, baseline: str) -> dict[str, Any]:
    """For each segment: the ``origins`` of the chosen text, a ``rival`` text, and ``margins``.

    The rival is the baseline's own choice or, where that was chosen, the runner-up. The margins are
    what each of ``groups`` gave the chosen row over it, and so add up to the difference in score.
    """
    nbest = candidates.nbest
    groups, matrix = _weighted_sums(nbest, weights)
    allowed = candidates.allowed(np.arange(len(nbest.texts)))
    chosen = allowed[best_rows(nbest.take(allowed), weights)]
    texts, segments = text_groups(nbest), nbest.row_segments
    same = texts == texts[chosen][segments]
    proposed = np.zeros((len(nbest), len(nbest.origin_names)), bool)
    proposed[segments[same], nbest.origins[same]] = True

    own = nbest.best_rows(1.0 * (nbest.origins == nbest.origin_names.index(baseline)))
    runner_up = nbest.best_rows(np.where(same, -np.inf, matrix.sum(axis=1)))
    rivals = np.where(same[own], runner_up, own)
    margins = (matrix[chosen] - matrix[rivals]).round(3).tolist()
    rival_texts = candidates.texts(rivals.tolist())
    records = [
        {
            "origins": [nbest.origin_names[origin] for origin in np.flatnonzero(proposed[segment])],
            "rival": None if same[rivals[segment]] else rival_texts[segment],
            "rival_name": "runner-up" if same[own[segment]] else baseline,
            "margins": margins[segment],
        }
        for segment in range(len(nbest))
    ]
    return {"groups": groups, "generators": nbest.origin_names, "segments": records}


def _weighted_sums(nbest: NBest, weights: Weights) -> tuple[list[str], np.ndarray]:
    """The groups of features, and a column of weighted sums for each."""
    design, groups = DesignMatrix(nbest), feature_groups(nbest)
    if indicators := [name for name in design.indicators if name in weights]:
        groups[_INDICATORS] = indicators
    sums = [
        np.sum([design.columns(n) @ weights[n] for n in names], axis=0) for names in groups.values()
    ]
    return list(groups), np.reshape(sums, (len(groups), len(nbest.texts))).T
