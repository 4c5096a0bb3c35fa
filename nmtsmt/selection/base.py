"""What a selector is, and the kinds of selector by name."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nmtsmt.core.component import RAW
from nmtsmt.core.nbest import NBest
from nmtsmt.core.registry import Registry


class Selector(ABC):
    """Makes one translation from each segment's scored rows, which it gets in its ``view``."""

    view: str = RAW
    costly: Sequence[str] = ()
    """Features that ``shortlist`` does without, and that are computed only for its rows."""

    def fit(
        self, nbest: NBest, sources: Sequence[str], references: Sequence[Sequence[str]]
    ) -> Mapping[str, Any] | None:
        """Learn from the tuning set. ``references`` has the lines of each reference translation.

        What it returns is stored as JSON, and from then on given to the constructor as settings.
        """
        return None

    def shortlist(self, nbest: NBest) -> np.ndarray:
        """The rows that ``select`` is to choose from, in order."""
        return np.arange(len(nbest.texts))

    @abstractmethod
    def select(self, nbest: NBest, sources: Sequence[str]) -> Sequence[int | str]:
        """For each segment, the number of a row of ``nbest``, or a raw text."""

    def rank(self, nbest: NBest, sources: Sequence[str]) -> np.ndarray:
        """A score for each row, which orders those that were not chosen."""
        return np.zeros(len(nbest.texts))


_BUILTIN = {
    "linear": "linear:LinearSelector",
    "mbr": "mbr.stored:MbrSelector",
    "drnmt": "drnmt.selector:DrnmtSelector",
    "two-stage": "drnmt.selector:TwoStageSelector",
    "learned": "combine.selector:LearnedSelector",
    "quality": "quality.selector:QualitySelector",
}

SELECTORS: Registry[type[Selector]] = Registry(
    "selector",
    "nmtsmt.selectors",
    {name: f"nmtsmt.selection.{place}" for name, place in _BUILTIN.items()},
    Selector,
)
