"""The columns that reranking weights apply to: a list's features, filled in, and indicators."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from nmtsmt.core.nbest import NBest
from nmtsmt.core.weights import Weights
from nmtsmt.selection.merge import check_complete, text_groups

ORIGIN = "origin:"
"""``origin:NAME`` is 1 for a text that list NAME proposed for the segment."""
FIRST = "first:"
"""``first:NAME`` is 1 for that list's first row in the segment: its own choice."""

_NEGLIGIBLE_SPREAD = 1e-9


class DesignMatrix:
    """A complete column for each of a list's features and indicators."""

    def __init__(self, nbest: NBest) -> None:
        self._nbest, self._segments = nbest, nbest.row_segments

    @property
    def indicators(self) -> dict[str, int]:
        """Every indicator that ``columns`` knows, with its width."""
        return {kind + name: 1 for kind in (ORIGIN, FIRST) for name in self._nbest.origin_names}

    def columns(self, name: str) -> np.ndarray:
        """The values of a feature or an indicator, one row per candidate."""
        if name in self._nbest.features:
            return self._filled(name)
        own = self._rows_of(name.partition(":")[2])
        marked = np.zeros(len(own))
        if name.startswith(ORIGIN):
            marked[self._groups[own]] = 1
            return marked[self._groups, None]
        rows = np.flatnonzero(own)
        marked[rows[np.diff(self._segments[rows], prepend=-1) > 0]] = 1
        return marked[:, None]

    def scores(self, weights: Weights) -> np.ndarray:
        """Each row's weighted sum."""
        check_complete(self._nbest)
        used = {name: 1 for name in self.indicators if name in weights} | dict(self._nbest.features)
        weights.vector(used)  # Stops unless they fit.
        scores = np.zeros(len(self._nbest.texts))
        # Column by column in the weights' order, not by a matrix product: equal rows then tie
        # exactly, however the list is cut into blocks and whatever the order of its features.
        for name, row in weights.items():
            if name in used and row.any():
                for weight, column in zip(row, self.columns(name).T, strict=True):
                    scores += weight * column
        return scores

    def standardized(self, features: Mapping[str, int]) -> tuple[np.ndarray, np.ndarray]:
        """A matrix whose columns vary alike within segments, and the spread each was divided by.

        A column that never varies within a segment cannot affect a choice: it is zero, as is its
        spread. The spread is averaged only over segments where the column varies, so that a
        feature which seldom does is not blown up.
        """
        starts, sizes = self._nbest.offsets[:-1], self._nbest.sizes
        matrix = np.zeros((len(self._segments), sum(features.values())))
        spreads = np.zeros(matrix.shape[1])
        every_column = (column for name in features for column in self.columns(name).T)
        for index, column in enumerate(map(np.ascontiguousarray, every_column)):
            means = np.add.reduceat(column, starts) / sizes
            centred = column - np.repeat(means, sizes)
            deviations = np.sqrt(np.add.reduceat(centred**2, starts) / sizes)
            varying = deviations > _NEGLIGIBLE_SPREAD * np.abs(means)
            if varying.any():
                spreads[index] = deviations[varying].mean()
                matrix[:, index] = centred / spreads[index]
        return matrix, spreads

    @cached_property
    def _groups(self) -> np.ndarray:
        return text_groups(self._nbest)

    def _rows_of(self, origin: str) -> np.ndarray:
        return self._nbest.origins == self._nbest.origin_names.index(origin)

    def _filled(self, name: str) -> np.ndarray:
        """A row without the feature gets the values of the segment's last row that has it.

        That is its list's lowest-ranked candidate. Unlike a constant, it grows with the sentence
        as the real scores do, and leaves a steady offset for the origin indicator to learn.
        """
        columns = self._nbest.feature(name)
        unknown = np.isnan(columns)
        if not unknown.any():
            return columns
        known = ~unknown.any(axis=1)
        # Rows of other lists may have borrowed the feature; their order says nothing about it.
        owners = [origin for origin in self._nbest.origin_names if name.startswith(f"{origin}.")]
        preferred = [known & self._rows_of(max(owners, key=len))] if owners else []
        fill = np.zeros((len(self._nbest), columns.shape[1]))
        for rows in map(np.flatnonzero, [known, *preferred]):
            last = rows[np.diff(self._segments[rows], append=len(self._nbest)) > 0]
            fill[self._segments[last]] = columns[last]
        return np.where(unknown, fill[self._segments], columns)
