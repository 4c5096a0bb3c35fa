"""Reading text files once, for all that can be wrong with them."""

import logging
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, count_on, is_pipe, read_lines, unequal_lengths
from nmtsmt.core.progress import track
from nmtsmt.core.wmt.files import TextFiles
from nmtsmt.text.faults.alarms import Alarms
from nmtsmt.text.faults.languages import SAMPLE_CHARACTERS, Sample, check_languages
from nmtsmt.text.faults.slips import REACH, Slip, find_slip

logger = logging.getLogger(__name__)

_SAMPLE_LINES = 1500

Row = Sequence[str]


def check_parallel(
    *pairs: Sequence[StrPath],
    languages: Sequence[str] | None = None,
    alarms: Alarms | None = None,
    opened: TextFiles | None = None,
) -> list[list[Sample]]:
    """Stop at unequal, empty, undecodable, slipped or swapped files, given as source and target.

    The result has a sample of each file, with the same lines from both of a pair. Test sets are
    refused, unless the caller reads them too, through ``opened``.
    """
    alarms = alarms or Alarms()
    for pipe in (path for pair in pairs for path in pair if is_pipe(path)):
        raise InputError("the text is read twice", path=pipe, remedy="Save it first.")
    sets = [scan(pair, (0, 1), alarms, readers=_readers(pair, opened)) for pair in pairs]
    check_languages(sets, languages, alarms)
    return sets


def _readers(pair: Sequence[StrPath], opened: TextFiles | None) -> list[Iterator[str]]:
    if opened:
        return opened.columns(opened.columns_of(pair[0], pair[1:]))[:2]
    return [TextFiles().plain_lines(path) for path in pair]


def scan(
    paths: Sequence[StrPath],
    sides: Sequence[int],
    alarms: Alarms,
    visit: Callable[[Row], object] | None = None,
    readers: Sequence[Iterable[str]] | None = None,
) -> list[Sample]:
    """Check one file or a parallel pair, show ``visit`` each row, and return samples.

    ``readers`` have the lines of ``paths``, if those are not plain files.
    """
    rows = _Rows(readers or [read_lines(path) for path in paths], visit)
    slip = None
    tracked = track(rows, f"Checking {Path(paths[0]).name}")
    if len(paths) == 2 and "slip" not in alarms.accepted:
        slip = find_slip(tracked)
    else:
        for _ in tracked:
            pass
    for path, has_text, count in zip(paths, rows.has_text, rows.counts, strict=True):
        if not has_text and not (count and 0 in rows.counts):
            raise InputError("the file has no text", path=path, remedy="Fill or remove it.")
    if len(set(rows.counts)) > 1:
        error = unequal_lengths(zip(paths, rows.counts, strict=True))
        raise InputError(f"{error} They part near line {slip.first}.") if slip else error
    if slip:
        _report(slip, paths, alarms)
    return [
        Sample(path, side, [row[column] for row in rows.sample])
        for column, (path, side) in enumerate(zip(paths, sides, strict=True))
    ]


class _Rows:
    """The rows that all files have. Once read, each file's length and an even sample are known."""

    def __init__(
        self, readers: Sequence[Iterable[str]], visit: Callable[[Row], object] | None
    ) -> None:
        self._readers, self._visit = readers, visit
        self.has_text = [False] * len(readers)
        self.counts: list[int | str] = []
        self.sample: list[Row] = []

    def __iter__(self) -> Iterator[Row]:
        draw, done = random.Random(0).random, 0
        for row in zip_longest(*self._readers):
            if False in self.has_text:
                filled = (bool(line and line.strip()) for line in row)
                self.has_text = list(map(max, self.has_text, filled))
            if None in row:
                rests = zip(row, self._readers, strict=True)
                self.counts = [count_on(done + (line is not None), rest) for line, rest in rests]
                return
            done += 1
            # Reservoir sampling.
            place = done - 1 if done <= _SAMPLE_LINES else int(draw() * done)
            if place < _SAMPLE_LINES:
                self.sample[place : place + 1] = [[line[:SAMPLE_CHARACTERS] for line in row]]
            if self._visit:
                self._visit(row)
            yield row
        self.counts = [done] * len(self._readers)


def _report(slip: Slip, paths: Sequence[StrPath], alarms: Alarms) -> None:
    source, target = paths
    cause = f"from near this line to near line {slip.last}, "
    if slip.offset is None:
        cause += (
            f"the lines of {target} do not seem to translate those of {source}: "
            f"one has slipped by more than {REACH} lines, or is in another order"
        )
    else:
        lines = "a line" if abs(slip.offset) == 1 else f"{abs(slip.offset)} lines"
        cause += (
            f"the text has slipped by {lines}: "
            f"line N of {source} goes with line N{slip.offset:+} of {target}"
        )
    if slip.serious:
        remedy = "Look there for lines that were lost, added or split."
        raise alarms.error("slip", cause, paths[1], slip.first, remedy)
    logger.warning("%s, line %d: %s", paths[1], slip.first, cause)
