"""Noticing that a system's lines have slipped against those of the others."""

import logging

import numpy as np

from nmtsmt.checks.flags import Flag
from nmtsmt.core.nbest import NBest
from nmtsmt.metrics.statistics import Chrf

logger = logging.getLogger(__name__)

LOOK_AHEAD = 32
"""How many segments after a block are needed to judge its last ones."""

_OFFSETS = (1, -1, 2, -2, 3, -3)
_SUSPECT_REACH, _SUSPECT_FAILURES, _RECOVERED_LINES = 3, 4, 20
_COMPARED_CHARACTERS = 60
# In chrF: what a line must gain by an offset, the most that it counts, and what lines must add to.
_MARGIN, _MOST_GAIN, _CERTAINTY = 4, 30, 75


class SlipWatch:
    """Follows the origins that have one row for a segment through consecutive blocks.

    Where one keeps failing the checks, its lines are compared with the others' nearby lines.
    From a slip on it is set aside, until it passes for a long stretch again.
    """

    def __init__(self) -> None:
        self._slipped: set[str] = set()

    def slipped(self, nbest: NBest, count: int, has_source: bool) -> np.ndarray:
        """The slipped rows of the first ``count`` segments. Those that follow are a look ahead."""
        segments, flags = nbest.row_segments, nbest.row_flags
        found = np.zeros(len(flags), bool)
        for name in watched_origins(nbest) if len(nbest.origin_names) + has_source > 2 else ():
            rows = nbest.rows_of(name)
            failed = np.zeros(len(nbest), bool)
            failed[segments[rows]] = (flags[rows] > 0) & (flags[rows] < Flag.BLANK)
            line = 0
            while line < count:
                if name in self._slipped:
                    start, line = line, _recovery(failed, line + 1)
                    found[rows] |= (start <= segments[rows]) & (segments[rows] < line)
                    if line < count:
                        self._slipped.remove(name)
                    continue
                line, offset = self._find(nbest, name, failed, line)
                if line < count:
                    self._slipped.add(name)
                    _warn(name, nbest.first_id + line + 1, offset)
        return found[: nbest.offsets[count]]

    def _find(self, nbest: NBest, name: str, failed: np.ndarray, start: int) -> tuple[int, int]:
        """The first slipped line from ``start``, or the end; and the offset to the line it fits."""
        dense = _nearby(failed, _SUSPECT_REACH) >= _SUSPECT_FAILURES
        suspects = np.flatnonzero(_nearby(dense, 2 * _SUSPECT_REACH))
        if not len(suspects := suspects[suspects >= start]):
            return len(nbest), 0
        others = nbest.rows_of(*{*nbest.origin_names} - self._slipped - {name})
        own = _lines(nbest, nbest.rows_of(name))
        theirs = _lines(nbest, others[nbest.row_flags[others] == 0])
        theirs += [""] * max(_OFFSETS)
        lists = [[theirs[line + step] for step in (0, *_OFFSETS)] for line in suspects.tolist()]
        chrf = Chrf()
        statistics = chrf.statistics(lists, [[own[line] for line in suspects.tolist()]])
        scores = chrf.scores(statistics).reshape(len(lists), -1)
        gains = np.zeros((len(nbest), len(_OFFSETS)))
        gains[suspects] = scores[:, 1:] - scores[:, :1]
        # Page's cumulative sum: a slip starts after the level was last zero.
        sums = (gains.clip(-_MOST_GAIN, _MOST_GAIN) - _MARGIN).cumsum(axis=0)
        levels = sums - np.minimum.accumulate(np.minimum(sums, 0))
        if not (certain := np.argwhere(levels > _CERTAINTY)).size:
            return len(nbest), 0
        last, column = certain[0].tolist()
        first = int(np.flatnonzero(levels[:last, column] <= 0).max(initial=-1)) + 1
        return max(first + min(_OFFSETS[column], 0), start), _OFFSETS[column]


def watched_origins(nbest: NBest) -> list[str]:
    """The origins that could slip: those with no more than one row for any segment."""
    segments, names = nbest.row_segments, sorted(nbest.origin_names)
    return [name for name in names if np.diff(segments[nbest.rows_of(name)]).all()]


def _nearby(marked: np.ndarray, reach: int) -> np.ndarray:
    """For each line, how many are marked within ``reach`` lines."""
    return np.convolve(marked, np.ones(2 * reach + 1, int))[reach:-reach]


def _recovery(failed: np.ndarray, start: int) -> int:
    """The first line from ``start`` that begins a long stretch without a failure, or the end."""
    failures = np.cumsum([0, *failed[start:]])
    clear = np.flatnonzero(failures[_RECOVERED_LINES:] == failures[:-_RECOVERED_LINES])
    return start + int(clear[0]) if len(clear) else len(failed)


def _lines(nbest: NBest, rows: np.ndarray) -> list[str]:
    """For each segment, the start of the first of these rows, or nothing."""
    lines = [""] * len(nbest)
    segments, firsts = np.unique(nbest.row_segments[rows], return_index=True)

    for segment, row in zip(segments.tolist(), rows[firsts].tolist(), strict=True):
        lines[segment] = nbest.texts[row][:_COMPARED_CHARACTERS]
    return lines


def _warn(name: str, line: int, offset: int) -> None:
    lines = "a line" if abs(offset) == 1 else f"{abs(offset)} lines"
    logger.warning(
        "%s has slipped at line %d: it seems to have %s there, so it is not chosen while it is "
        "out of step. Mend its file.",
        name,
        line,
        f"lost {lines}" if offset > 0 else f"{lines} too many",
    )
