"""Noticing that the source or a reference does not belong to the systems' outputs."""

import logging
from collections.abc import Sequence

import numpy as np

from nmtsmt.checks.flags import Flag
from nmtsmt.core.nbest import NBest
from nmtsmt.metrics.statistics import Chrf

logger = logging.getLogger(__name__)

_STRETCH = 30
# Against another line's source, outputs have an impossible size on about one line in five.
_MISSIZED = 4
_COMPARED_CHARACTERS = 60
# A reference fits if it is more like its own line's output than like one this many lines away.
_DISTANCE, _MARGIN = 7, 3


class StrayWatch:
    """Warns once of each file, at the first stretch in which many lines do not fit."""

    def __init__(self) -> None:
        self._recent: dict[tuple[str, int], np.ndarray] = {}
        self._warned: set[str] = set()

    def watch_source(self, nbest: NBest) -> None:
        """A line does not fit if all its rows that have text fail."""
        flags = nbest.row_flags
        written = np.bincount(nbest.row_segments, flags < Flag.BLANK, len(nbest))

        def in_all(faults: int) -> np.ndarray:
            failed = (flags & faults > 0) & (flags < Flag.BLANK)
            return (written > 0) & (np.bincount(nbest.row_segments, failed, len(nbest)) == written)

        signs = [(in_all(Flag.BLANK - 1), _STRETCH // 2 + 1)]
        if len(nbest.origin_names) > 1:
            signs.append((in_all(Flag.SHORT | Flag.LONG), _MISSIZED + 1))
        self._watch("the source", "fail the checks in all systems", nbest.first_id, signs)

    def watch_references(self, best: NBest, references: Sequence[Sequence[str]]) -> None:
        """``best`` has the rows that may be chosen, and ``references`` each segment's texts."""
        if len(best) <= _DISTANCE:
            return
        lines = [texts[0][:_COMPARED_CHARACTERS] if texts else "" for texts in best.lists()]
        pairs = list(zip(lines, lines[_DISTANCE:] + lines[:_DISTANCE], strict=True))
        chrf = Chrf()
        for number, texts in enumerate(zip(*references, strict=False), 1):
            starts = [text[:_COMPARED_CHARACTERS] for text in texts]
            own, far = chrf.scores(chrf.statistics(pairs, [starts])).reshape(-1, 2).T
            told = [bool(s and a and a != b) for s, (a, b) in zip(starts, pairs, strict=True)]
            signs = [((own < far + _MARGIN) & told, _STRETCH // 2 + 1)]
            self._watch(f"reference {number}", "are unlike the outputs", best.first_id, signs)

    def _watch(
        self, name: str, fault: str, first_id: int, signs: Sequence[tuple[np.ndarray, int]]
    ) -> None:
        """Each sign has the lines that show it, and how many in a stretch are too many."""
        firsts = []
        for number, (misfits, many) in enumerate(signs):
            before = self._recent.get((name, number), np.zeros(_STRETCH, bool))
            lines = np.concatenate([before, misfits])
            self._recent[name, number] = lines[-_STRETCH:]
            starts = np.flatnonzero(np.convolve(lines, np.ones(_STRETCH, int), "valid") >= many)
            firsts += [start + lines[start:].argmax() for start in starts[:1]]
        if firsts and name not in self._warned:
            self._warned.add(name)
            logger.warning(
                "From about line %d, many lines %s, so %s may not belong to them. "
                "See whether its file has slipped, or is another text.",
                first_id - _STRETCH + min(firsts) + 1,
                fault,
                name,
            )
