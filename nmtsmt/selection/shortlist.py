"""Cheap features choose the few rows of a list that are worth the costly ones' time."""

import numpy as np

from nmtsmt.core.nbest import NBest
from nmtsmt.selection.merge import text_groups


def shortlist(nbest: NBest, scores: np.ndarray, size: int) -> np.ndarray:
    """The rows with each segment's ``size`` best texts, and with each list's own choice.

    All rows of a kept text stay, so that it is still known which lists proposed it.
    """
    groups, segments = text_groups(nbest), nbest.row_segments
    order = np.lexsort((-scores, segments))
    best = order[np.sort(np.unique(groups[order], return_index=True)[1])]
    ranks = np.arange(len(best)) - np.searchsorted(segments[best], segments[best])
    own = nbest.leading_rows()
    return np.flatnonzero(np.isin(groups, groups[np.concatenate([best[ranks < size], own])]))
