"""Finding where two files that should be parallel have slipped against each other."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from nmtsmt.core.lines import batched
from nmtsmt.text.faults.matching import match_evidence

REACH = 8
"""The largest slip whose size is found."""

_BLOCK_LINES = 600
_NARROWEST, _WIDEST = 24, 200
# Chance passes for a slip in at most one of e ** _CERTAINTY files whose lines tell nothing. Lines
# that are in step speak against a slip, so it is far rarer in parallel text.
_CERTAINTY = 4
_UNRELATED_MARGIN, _FEWEST_UNRELATED, _SHORTEST_SENTENCE = 0.3, 100, 20
_SERIOUS_LINES, _SERIOUS_SHARE, _NEAR_THE_END = 1000, 0.01, 2 * REACH
_SERIOUS_UNRELATED_SHARE = 0.2


@dataclass(frozen=True)
class Slip:
    """Source lines ``first`` to ``last`` go with the target lines ``offset`` further down.

    With no ``offset``, they go with none nearby. It is ``serious`` unless it is one of the short
    stretches that any large corpus has.
    """

    first: int
    last: int
    offset: int | None
    serious: bool


@dataclass
class _Stretch:
    """Page's cumulative sum, which keeps the run of lines whose evidence adds up to the most."""

    level: float = 0
    start: int = 0
    best: tuple[float, int, int] = (0, 0, 0)

    def add(self, evidence: np.ndarray, done: int) -> None:
        sums = self.level + evidence.cumsum()
        levels = sums - np.minimum.accumulate(np.minimum(sums, 0))
        restarts = np.where(levels <= 0, done + 1 + np.arange(len(levels)), self.start)
        starts, peak = np.maximum.accumulate(restarts), int(levels.argmax())
        self.best = max(self.best, (levels[peak], int(starts[peak]) + 1, done + peak + 1))
        self.level, self.start = levels[-1], int(starts[-1])


def find_slip(pairs: Iterable[Sequence[str]]) -> Slip | None:
    """The first serious slip, or else the first of any kind. Memory holds two blocks of lines."""
    stretches: dict[int | None, _Stretch] = {}
    done = 0
    with threadpool_limits(1):
        for block, last in _blocks(pairs):
            # The more lines there are, the longer a slip must be to matter, unless it ends them.
            window = min(max(int(_SERIOUS_SHARE * done / 2), _NARROWEST), _WIDEST)
            if reach := min(REACH, (len(block) - 1) // 2):
                for offset, gains in _gains(block, reach, _NARROWEST if last else window):
                    stretches.setdefault(offset, _Stretch()).add(gains, done)
            done += len(block)
    slips = [slip for item in stretches.items() if (slip := _judge(*item, done))]
    return min(slips, key=lambda s: (not s.serious, s.offset is None, s.first), default=None)


def _blocks(pairs: Iterable[Sequence[str]]) -> Iterator[tuple[list[Sequence[str]], bool]]:
    """Each block, and whether it is the last. A short one joins the one before it."""
    held: list[Sequence[str]] = []
    for block in batched(pairs, _BLOCK_LINES):
        if held and len(block) == _BLOCK_LINES:
            yield held, False
            held = []
        held += block
    if held:
        yield held, True


def _gains(
    block: list[Sequence[str]], reach: int, window: int
) -> Iterator[tuple[int | None, np.ndarray]]:
    """An offset has to explain a line better than both chance and the line beside it do."""
    sources, targets = zip(*block, strict=True)
    evidence = match_evidence(sources, targets, reach, window)
    in_step = evidence[:, reach]
    for offset in filter(None, range(-reach, reach + 1)):
        yield offset, evidence[:, reach + offset] - np.maximum(in_step, 0)
    # A list of words may be right and still show no sign of it.
    sentences = np.array([max(map(len, pair)) >= _SHORTEST_SENTENCE for pair in block])
    yield None, np.where(sentences, -in_step, np.minimum(-in_step, 0)) - _UNRELATED_MARGIN


def _judge(offset: int | None, stretch: _Stretch, total: int) -> Slip | None:
    gain, first, last = stretch.best
    lines = last - first + 1
    if gain < math.log(2 * REACH * total) + _CERTAINTY:
        return None
    if offset is None:
        serious = lines >= _SERIOUS_UNRELATED_SHARE * total
        return Slip(first, last, None, serious) if lines >= _FEWEST_UNRELATED else None
    long = lines >= min(_SERIOUS_LINES, _SERIOUS_SHARE * total)
    return Slip(first, last, offset, long or total - last <= _NEAR_THE_END)
