"""Noticing that a system's lines have slipped against those of the others."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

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


class _Slip(NamedTuple):
    """From ``line`` on, the origin's lines fit those that are ``offset`` further."""

    line: int
    name: str
    offset: int


class SlipWatch:
    """Follows the origins that have one row for a segment through consecutive blocks.

    Where one keeps failing the checks, its lines are compared with the others' nearby lines.
    From a slip on it is set aside, and is no evidence, until it passes for a long stretch again.
    """

    def __init__(self) -> None:
        self._slipped: set[str] = set()

    def slipped(self, nbest: NBest, count: int, sources: Sequence[str] | None) -> np.ndarray:
        """The slipped rows. The segments after the first ``count`` are a look ahead."""
        segments, flags = nbest.row_segments, nbest.row_flags
        out = np.zeros(len(flags), bool)
        enough = len(nbest.origin_names) + (sources is not None) > 2
        starts = dict.fromkeys(watched_origins(nbest) if enough else (), 0)
        failed = {name: np.zeros(len(nbest), bool) for name in starts}
        for name, lines in failed.items():
            rows = nbest.rows_of(name)
            lines[segments[rows]] = (flags[rows] > Flag.SYMBOLS) & (flags[rows] < Flag.BLANK)

        def set_aside(name: str, start: int) -> None:
            rows, stop = nbest.rows_of(name), _recovery(failed[name], start + 1)
            out[rows] |= (start <= segments[rows]) & (segments[rows] < stop)
            starts[name] = stop
            (self._slipped.discard if stop < count else self._slipped.add)(name)

        for name in self._slipped & starts.keys():
            set_aside(name, 0)
        while True:
            found = (_find(nbest, name, failed[name], starts[name], out) for name in starts)
            blamed = (_blamed(nbest, slip, sources, out) for slip in found if slip)
            slips = [s for s in blamed if s and starts.get(s.name, count) <= s.line < count]
            if not slips:
                return out
            line, name, offset = min(slips)
            _warn(name, nbest.first_id + line + 1, offset)
            set_aside(name, line)


def _find(nbest: NBest, name: str, failed: np.ndarray, start: int, out: np.ndarray) -> _Slip | None:
    """The first slip from ``start`` against the rows that pass and are not ``out``."""
    if failed.sum() < _SUSPECT_FAILURES:
        return None
    dense = _nearby(failed, _SUSPECT_REACH) >= _SUSPECT_FAILURES
    suspects = np.flatnonzero(_nearby(dense, 2 * _SUSPECT_REACH))
    if not len(suspects := suspects[suspects >= start]):
        return None
    others = nbest.rows_of(*{*nbest.origin_names} - {name})
    others = others[~out[others]]
    # A lone peer often fails only because of the slip.
    if len(nbest.origin_names) > 2:
        others = others[nbest.row_flags[others] == 0]
    own = _lines(nbest, nbest.rows_of(name))
    theirs = _lines(nbest, others) + [""] * max(_OFFSETS)
    lists = [
        [theirs[line + step][:_COMPARED_CHARACTERS] for step in (0, *_OFFSETS)]
        for line in suspects.tolist()
    ]
    chrf = Chrf()
    starts = [own[line][:_COMPARED_CHARACTERS] for line in suspects.tolist()]
    scores = chrf.scores(chrf.statistics(lists, [starts])).reshape(len(lists), -1)
    gains = np.zeros((len(nbest), len(_OFFSETS)))
    gains[suspects] = scores[:, 1:] - scores[:, :1]
    # Page's cumulative sum: a slip starts after the level was last zero.
    sums = (gains.clip(-_MOST_GAIN, _MOST_GAIN) - _MARGIN).cumsum(axis=0)
    levels = sums - np.minimum.accumulate(np.minimum(sums, 0))
    if not (certain := np.argwhere(levels > _CERTAINTY)).size:
        return None
    last, column = certain[0].tolist()
    first = int(np.flatnonzero(levels[:last, column] <= 0).max(initial=-1)) + 1
    return _Slip(max(first + min(_OFFSETS[column], 0), start), name, _OFFSETS[column])


def _blamed(
    nbest: NBest, slip: _Slip, sources: Sequence[str] | None, out: np.ndarray
) -> _Slip | None:
    """Two origins have slipped against each other, so only the source can tell which is at fault.

    It is the one whose lengths follow the source's less closely.
    """
    stretch = slice(slip.line, slip.line + LOOK_AHEAD)
    rows = slice(nbest.offsets[slip.line], nbest.offsets[min(stretch.stop, len(nbest))])
    names = {nbest.origin_names[origin] for origin in nbest.origins[rows][~out[rows]].tolist()}
    if len(peers := names - {slip.name}) > 1:
        return slip
    if sources is None or not peers:
        return None

    def misfit(name: str) -> float:
        pairs = zip(_lines(nbest, nbest.rows_of(name))[stretch], sources[stretch], strict=True)
        ratios = np.log([(len(text) + 5) / (len(source) + 5) for text, source in pairs])
        return float(np.abs(ratios - np.median(ratios)).mean())

    peer = peers.pop()
    return slip if misfit(slip.name) >= misfit(peer) else _Slip(slip.line, peer, -slip.offset)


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
    """For each segment, the first of these rows, or nothing."""
    lines = [""] * len(nbest)
    segments, firsts = np.unique(nbest.row_segments[rows], return_index=True)

    for segment, row in zip(segments.tolist(), rows[firsts].tolist(), strict=True):
        lines[segment] = nbest.texts[row]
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
