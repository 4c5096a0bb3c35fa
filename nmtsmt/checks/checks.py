"""Check each candidate against its source and its peers."""

from collections.abc import Sequence

import numpy as np

from nmtsmt.checks.flags import Flag
from nmtsmt.core.nbest import NBest


class Checks:
    """The checks for one pair of languages. ``patterns`` match further spans to be kept."""

    def __init__(
        self,
        source_language: str | None,
        target_language: str | None,
        patterns: Sequence[str] = (),
        threads: int = 1,
    ) -> None:
        self._threads = threads

    def flags(self, nbest: NBest, sources: Sequence[str] | None) -> np.ndarray:
        """A mask of ``Flag`` for each row; 0 passes. It depends on the row's segment alone."""
        flags = np.zeros(len(nbest.texts), np.int32)
        for segment, texts in enumerate(nbest.lists()):
            sizes = np.array([len(text.strip().encode()) for text in texts])
            size = len(sources[segment].strip().encode()) if sources else np.median(sizes)
            flags[nbest.rows(segment)] = (
                Flag.BLANK * ((sizes == 0) & (size > 0))
                + Flag.SHORT * (sizes + 3 < 0.6 * size)
                + Flag.LONG * (sizes > 2.5 * size + 20)
            )
        return flags


def flag_names(mask: int) -> list[str]:
    """The names of the checks that a mask fails, the gravest first."""
    return [name.lower() for name, flag in reversed(Flag.__members__.items()) if mask & flag]


def eligible(nbest: NBest, flags: np.ndarray) -> np.ndarray:
    """Each segment's rows that pass, in order; or, if none does, its least bad ones."""
    least = np.full(len(nbest), np.iinfo(np.int32).max)
    np.minimum.at(least, nbest.row_segments, flags)
    return np.flatnonzero(flags == least[nbest.row_segments])
