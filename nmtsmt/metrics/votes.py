"""Candidate lists reduced to their distinct texts, each with the votes of its copies."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike

from nmtsmt.core.errors import InputError


@dataclass(frozen=True, eq=False)
class Votes:
    """Segment ``i`` has the distinct texts ``texts[offsets[i]:offsets[i + 1]]``, accents composed.

    Row ``r`` of the original lists is a copy of ``texts[text_of_row[r]]`` and has the vote
    ``row_weights[r]``; ``weights`` sums those for each text.
    """

    texts: list[str]
    offsets: np.ndarray
    weights: np.ndarray
    text_of_row: np.ndarray
    row_weights: np.ndarray

    @classmethod
    def count(cls, lists: Sequence[Sequence[str]], weights: ArrayLike | None = None) -> Self:
        """Group each list's copies. Without ``weights``, every row has one vote."""
        texts: list[str] = []
        offsets = [0]
        rows: list[int] = []
        for candidates in lists:
            first = len(texts)
            seen: dict[str, int] = {}
            rows += [seen.setdefault(normalize("NFC", t), first + len(seen)) for t in candidates]
            texts += seen
            offsets.append(len(texts))
        row_weights = np.ones(len(rows)) if weights is None else np.asarray(weights, np.float64)
        if row_weights.shape != (len(rows),):
            raise InputError(f"there are {row_weights.size} weights for {len(rows)} candidates")
        if not (np.isfinite(row_weights) & (row_weights >= 0)).all():
            raise InputError("a candidate's weight is negative or not finite")
        text_of_row = np.array(rows, np.int64)
        summed = np.bincount(text_of_row, row_weights, len(texts)).astype(np.float64)
        return cls(texts, np.array(offsets, np.int64), summed, text_of_row, row_weights)

    def segments(self) -> list[slice]:
        """Each segment's part of ``texts`` and ``weights``."""
        return [slice(start, end) for start, end in pairwise(self.offsets.tolist())]

    def withheld(self, include_self: bool) -> np.ndarray:
        """For each text, the vote that does not count when it is scored: one copy's, or none."""
        if include_self:
            return np.zeros(len(self.texts))
        return self.weights / np.bincount(self.text_of_row, minlength=len(self.texts))

    def sum_of_others(self, values: np.ndarray) -> np.ndarray:
        """For each text, the sum of ``values`` over the other texts of its segment."""
        sums = np.zeros_like(values)
        for segment in self.segments():
            # Summed from both ends: subtracting a dominant vote from the total would lose the rest.
            sums[segment][1:] += values[segment][:-1].cumsum(axis=0)
            sums[segment][:-1] += values[segment][:0:-1].cumsum(axis=0)[::-1]
        return sums

    def means(self, others: np.ndarray, own: np.ndarray, include_self: bool) -> np.ndarray:
        """Each row's mean score; 0 where nobody votes.

        ``others`` is each text's vote-weighted sum of scores against the other texts of its
        segment, and ``own`` its score against itself.
        """
        text = self.text_of_row
        copies = self.weights[text] - (0 if include_self else self.row_weights)
        voters = self.sum_of_others(self.weights)[text] + copies
        total = others[text] + copies * own[text]
        return np.divide(total, voters, out=np.zeros(len(text)), where=voters > 0)
