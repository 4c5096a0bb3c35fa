"""Noticing that a system gives one text, such as a refusal, for many different sources."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from nmtsmt.checks.slips import watched_origins
from nmtsmt.core.nbest import NBest

logger = logging.getLogger(__name__)

_SOURCES = 5
_COMPARED_CHARACTERS = 200


class ConstantWatch:
    """Follows the origins that have one row for a segment through consecutive blocks.

    A text counts against its origin on the lines where at least half of the peers are unlike it.
    """

    def __init__(self) -> None:
        # For an origin and a text: a few of those lines' sources, and of the peers' texts there.
        self._seen: dict[tuple[str, str], tuple[set[str], set[str]]] = defaultdict(
            lambda: (set(), set())
        )
        self._constant: dict[str, set[str]] = defaultdict(set)

    def constant(self, nbest: NBest, sources: Sequence[str] | None, out: np.ndarray) -> np.ndarray:
        """The rows with such a text. The rows that are ``out`` are no evidence."""
        found = np.zeros(len(nbest.texts), bool)
        for name in watched_origins(nbest) if len(nbest.origin_names) > 1 else ():
            rows, known = nbest.rows_of(name).tolist(), self._constant[name]
            counts = Counter(map(nbest.texts.__getitem__, rows))
            if len(counts) == len(rows) and not known:
                continue
            lines: dict[str, list[int]] = defaultdict(list)
            for row in rows:
                text = nbest.texts[row]
                if (counts[text] > 1 or text in known) and text.strip() and not out[row]:
                    if not (peer := _unlike_peer(nbest, row, out)):
                        continue
                    lines[text].append(row)
                    source = peer if sources is None else sources[nbest.row_segments[row]]
                    for seen, new in zip(self._seen[name, text], (source, peer), strict=True):
                        if len(seen) < _SOURCES:
                            seen.add(new)
            for text, own in lines.items():
                if min(map(len, self._seen[name, text])) == _SOURCES:
                    if not known:
                        _warn(name, text, nbest.first_id + int(nbest.row_segments[own[0]]) + 1)
                    known.add(text)
                    found[own] = True
        return found


def _unlike_peer(nbest: NBest, row: int, out: np.ndarray) -> str | None:
    """A peer's text, if at least half of the peers share little with the row."""
    segment = nbest.rows(int(nbest.row_segments[row]))
    others = (n for n in reversed(range(segment.start, segment.stop)) if n != row and not out[n])
    peers = {nbest.origins[n]: nbest.texts[n] for n in others if nbest.texts[n].strip()}.values()
    own = _trigrams(nbest.texts[row])
    unlike = [peer for peer in peers if 3 * len(own & _trigrams(peer)) < len(own)]
    return min(unlike) if unlike and 2 * len(unlike) >= len(peers) else None


def _trigrams(text: str) -> set[str]:
    text = f" {text[:_COMPARED_CHARACTERS].casefold()} "
    return {text[start : start + 3] for start in range(len(text) - 2)}


def _warn(name: str, text: str, line: int) -> None:
    logger.warning(
        "%s gives one text for many different lines, as at line %d: %r. It is not chosen there.",
        name,
        line,
        text[:80],
    )
