"""Setting aside the candidates that fail the checks, before anything tunes or chooses."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nmtsmt.checks.checks import Checks, eligible, flag_names
from nmtsmt.checks.constants import ConstantWatch
from nmtsmt.checks.flags import Flag
from nmtsmt.checks.slips import LOOK_AHEAD, SlipWatch, watched_origins
from nmtsmt.checks.strays import StrayWatch
from nmtsmt.core.languages import language_pair
from nmtsmt.core.nbest import NBest
from nmtsmt.core.segments import Segment

logger = logging.getLogger(__name__)

Languages = str | tuple[str | None, str | None] | None
"""``SRC-TGT``, or the two codes."""


class Batch(NamedTuple):
    """Consecutive segments, and their candidates: the lists' rows, and then the outputs."""

    nbest: NBest
    segments: list[Segment]

    @property
    def sources(self) -> list[str] | None:
        """The segments' sources, if they have any."""
        sources = [segment.source for segment in self.segments if segment.source is not None]
        return sources if len(sources) == len(self.segments) else None

    def within(self, ids: range) -> "Batch":
        """The segments with these ids, of which there may be none."""
        block = self.nbest.within(ids)
        return Batch(block, self.segments[block.first_id - self.nbest.first_id :][: len(block)])

    def passing(self) -> "Batch":
        """The batch with only the rows that its flags allow."""
        return Batch(_allowed(self.nbest), self.segments)


def checks_for(languages: Languages, wanted: bool = True, threads: int = 1) -> Checks | None:
    """The checks for these languages, if they are ``wanted``."""
    source, target = language_pair(languages)
    return Checks(source, target, threads=threads) if wanted else None


def passing(nbest: NBest, sources: Sequence[str] | None, checks: Checks | None) -> NBest:
    """The rows that may be chosen. Flags that the list has stand, unless ``sources`` are given."""
    if checks is None:
        return nbest
    if nbest.flags is None or sources is not None:
        nbest = replace(nbest, flags=checks.flags(nbest, sources))
    return _allowed(nbest)


def set_aside(nbest: NBest) -> list[dict[str, list[str]]]:
    """For each segment, the origins that have no row left, and what their first row fails."""
    flags, names = nbest.row_flags, nbest.origin_names
    lists = nbest.row_segments * len(names) + nbest.origins
    found: list[dict[str, list[str]]] = [{} for _ in range(len(nbest))]
    for row in np.flatnonzero(~np.isin(lists, lists[eligible(nbest, flags)])).tolist():
        segment, origin = divmod(int(lists[row]), len(names))
        found[segment].setdefault(names[origin], flag_names(int(flags[row])))
    return found


def screen(
    batches: Iterable[Batch], checks: Checks | None, ids: range | None = None
) -> Iterator[Batch]:
    """Flag a stream's rows, watch its files for faults, and log a summary at its end.

    Only the segments with the ``ids`` come out. Without ``checks`` no row is flagged.
    """
    candidates: Counter[int] = Counter()
    lines: Counter[int] = Counter()
    for whole in batches if checks is None else _flagged(batches, checks, ids):
        part = whole if ids is None else whole.within(ids)
        if len(nbest := part.nbest):
            rows = eligible(nbest, flags := nbest.row_flags)
            candidates.update(flags.tolist())
            lines.update(flags[rows[np.diff(nbest.row_segments[rows], prepend=-1) > 0]].tolist())
            yield part
    if candidates.keys() - {0}:
        failed, flagged = _counted(candidates, "candidates"), _counted(lines, "lines")
        logger.info("Checks failed by %s. Flagged: %s.", failed, flagged)


def screen_whole(batch: Batch, checks: Checks | None) -> Batch:
    """As ``screen``, for a set in one batch, which may be empty."""
    return [batch, *screen([batch], checks)][-1]


def _allowed(nbest: NBest) -> NBest:
    return nbest.take(eligible(nbest, nbest.row_flags)) if nbest.row_flags.any() else nbest


def _flagged(batches: Iterable[Batch], checks: Checks, ids: range | None) -> Iterator[Batch]:
    checked = (
        Batch(replace(batch.nbest, flags=checks.flags(batch.nbest, batch.sources)), batch.segments)
        for batch in (batches if ids is None else _needed(batches, ids))
    )
    slips, constants, strays = SlipWatch(), ConstantWatch(), StrayWatch()
    this = next(checked, None)
    while this:
        following = next(checked, None)
        ahead = [following.nbest.block(0, LOOK_AHEAD)] if following else []
        joined = NBest.concatenate(part.with_only(()) for part in (this.nbest, *ahead))
        segments = [*this.segments, *(following.segments[:LOOK_AHEAD] if following else ())]
        sources = Batch(joined, segments).sources
        slipped = slips.slipped(joined, len(this.nbest), sources)
        constant = constants.constant(joined, sources, slipped)
        faults = int(Flag.SLIPPED) * slipped | int(Flag.CONSTANT) * constant
        _discredit(this, faults[: len(this.nbest.texts)], checks)
        if sources is not None:
            strays.watch_source(this.nbest)
        if all(references := [segment.references for segment in this.segments]):
            strays.watch_references(_allowed(this.nbest.with_only(())), references)
        yield this
        this = following


def _needed(batches: Iterable[Batch], ids: range) -> Iterator[Batch]:
    """A shard's batches. A fault before it reaches into it, and the next batch can show one."""
    previous = 0
    for batch in batches:
        if len(batch.nbest.within(ids)) or (previous < ids.stop and watched_origins(batch.nbest)):
            yield batch
        previous = batch.nbest.first_id


def _discredit(batch: Batch, faults: np.ndarray, checks: Checks) -> None:
    """Add the rows' faults to their flags, and check the other rows again without them."""
    if faults.any():
        flags, sound = batch.nbest.row_flags, np.flatnonzero(faults == 0)
        flags |= faults
        flags[sound] = checks.flags(batch.nbest.take(sound), batch.sources)


def _counted(masks: Counter[int], noun: str) -> str:
    """Such as "3 of 450 candidates (added 2, numbers 1)"."""
    names: Counter[str] = Counter()
    for mask, count in masks.items():
        names.update(dict.fromkeys(flag_names(mask), count))
    listed = ", ".join(f"{name} {count}" for name, count in names.most_common())
    return f"{masks.total() - masks[0]} of {masks.total()} {noun}" + (listed and f" ({listed})")
