"""Oracle BLEU against list size: what a reranker that knew the references could reach."""

from itertools import pairwise

import numpy as np

from nmtsmt.analysis.candidates import Candidates, Part
from nmtsmt.metrics import Bleu
from nmtsmt.selection.combine.shortlist import list_ranks

MERGED = "all lists"

Point = dict[str, float]
"""Each list is cut to ``size`` rows, which leaves a mean number of ``candidates``, and ``bleu``."""

_BLOCKS = 16
_PASSES = 2


def oracle_curves(candidates: Candidates) -> dict[str, list[Point]]:
    """A curve for each generator and for all together, at sizes 1, 2, 4..."""
    nbest = candidates.nbest
    ranks = list_ranks(nbest)
    masks = {name: nbest.origins == origin for origin, name in enumerate(nbest.origin_names)}
    if len(masks) > 1:
        masks[MERGED] = ranks >= 0
    return {name: _curve(candidates, mask, ranks) for name, mask in masks.items() if mask.any()}


def _curve(candidates: Candidates, mask: np.ndarray, ranks: np.ndarray) -> list[Point]:
    longest = int(ranks[mask].max()) + 1
    sizes = [*(2**power for power in range((longest - 1).bit_length())), longest]
    statistics = candidates.row_statistics(Bleu.name)
    points, rows = [], None
    for size in sizes:
        part = candidates.part(np.flatnonzero(mask & (ranks < size)))
        # Starting from the last size's rows, a longer list can only do better.
        start = part.nbest.offsets[:-1] if rows is None else np.searchsorted(part.rows, rows)
        chosen = _climb(part, statistics[part.rows], start.copy())
        rows = part.rows[chosen]
        score = candidates.score(part.choices(chosen), Bleu.name)
        points.append({"size": size, "candidates": len(part.rows) / part.whole, "bleu": score})
    return points


def _climb(part: Part, statistics: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Give each segment the row that most raises corpus BLEU, the other segments being fixed.

    Segments move a block at a time: all at once, they would overshoot the references' length.
    """
    bleu, nbest = Bleu("none"), part.nbest
    total = statistics[chosen].sum(axis=0)
    edges = np.unique(np.linspace(0, len(nbest), _BLOCKS + 1).astype(int)).tolist()
    for start, stop in [*pairwise(edges)] * _PASSES:
        block, first = nbest.block(start, stop), nbest.offsets[start]
        current = statistics[chosen[start:stop]]
        others = np.repeat(total - current, block.sizes, axis=0)
        scores = bleu.scores(others + statistics[first : nbest.offsets[stop]])
        better = first + block.best_rows(scores)
        changed = total + (statistics[better] - current).sum(axis=0)
        if bleu.score(changed) > bleu.score(total):
            total, chosen[start:stop] = changed, better
    return chosen
