"""MBR over all lists, as a selector."""

from collections.abc import Sequence

import numpy as np

from nmtsmt.core.nbest import NBest
from nmtsmt.selection.base import Selector
from nmtsmt.selection.mbr.stored import FEATURE


class MbrSelector(Selector):
    """Chooses the row with the highest value of the feature MBR."""

    def select(self, nbest: NBest, sources: Sequence[str]) -> list[int]:
        return nbest.best_rows(self.rank(nbest, sources)).tolist()

    def rank(self, nbest: NBest, sources: Sequence[str]) -> np.ndarray:
        return nbest.feature(FEATURE)[:, 0]
