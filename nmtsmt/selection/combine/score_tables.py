"""The user's own scores, from tables or from Python, as features of a list."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, islice

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import MAX_OVERRUN, StrPath, count_on, read_lines, unequal_lengths
from nmtsmt.core.nbest import NBest
from nmtsmt.core.system_names import match_names
from nmtsmt.selection.combine.shortlist import list_ranks
from nmtsmt.selection.screening import Batch

Columns = Mapping[str, Sequence[float | None]]
"""For each system that has a score, a value for each segment."""
RATINGS = "people's ratings"
"""The column in which a list carries ratings. No feature's name has a space."""


def _label(score: str) -> str:
    return "the rating" if score == RATINGS else f"the score {score!r}"


def with_score(nbest: NBest, score: str, columns: Columns) -> NBest:
    """The list with a score for each system's first row. Values that it has fill any gaps."""
    _check_scored_systems(list(columns), nbest.origin_names, _label(score))
    table = np.full((len(nbest.origin_names), len(nbest)), np.nan)
    for name, values in columns.items():
        label = f"{_label(score)} of {name}"
        if len(values) != len(nbest):
            raise unequal_lengths([("the source", len(nbest)), (label, len(values))])
        if not all(value is None or math.isfinite(value) for value in values):
            raise InputError(f"{label} is not finite", remedy="Use None for no score.")
        table[nbest.origin_names.index(name)] = np.array(values, np.float64)
    if nbest.features.get(score, 1) != 1:
        cause = f"the lists have a feature called {score!r}"
        raise InputError(cause, remedy="Give the table another name, as NAME=FILE.")
    given = np.where(list_ranks(nbest), np.nan, table[nbest.origins, nbest.row_segments])
    known = nbest.matrix({score: 1})[:, 0]
    return nbest.with_feature(score, np.where(np.isnan(given), known, given))


def with_table(
    batches: Iterator[Batch], score: str, path: StrPath, others: Collection[str] = ()
) -> Iterator[Batch]:
    """Add a table's score: system names on top, and then a row for each segment.

    It may also name the systems ``others``, which are absent.
    """
    lines, done = read_lines(path), 0
    header = _cells(next(lines, ""))
    for nbest, segments in batches:
        if not done:
            systems = list(dict.fromkeys([*nbest.origin_names, *others]))
            _check_header(header := match_names(header, systems), systems, path)
        numbered = enumerate(islice(lines, len(nbest)), done + 2)
        rows = [_parse_row(line, header, score, path, number) for number, line in numbered]
        if len(rows) < len(nbest):
            count = count_on(done + len(nbest), chain.from_iterable(b.segments for b in batches))
            raise _unequal(count, path, done + len(rows))
        present = (name for name in header if name in nbest.origin_names)
        columns = {name: [row.get(name) for row in rows] for name in present}
        yield Batch(with_score(nbest, score, columns), segments)
        done += len(nbest)
    # Blank lines after the last segment's row are not rows.
    rest = enumerate(islice(lines, MAX_OVERRUN), 1)
    extra = max((number for number, line in rest if line.strip()), default=0)
    if (total := count_on(done + extra, lines)) != done:
        raise _unequal(done, path, total)


def _unequal(segments: int | str, path: StrPath, rows: int | str) -> InputError:
    return unequal_lengths([("the source", segments), (f"{path}, below its header,", rows)])


def _check_header(header: Sequence[str], systems: Sequence[str], path: StrPath) -> None:
    if len(header) == 1 and header[0] not in systems:
        raise InputError(
            f"the header has {header[0]!r}, which is not a system's name",
            path=path,
            line=1,
            remedy=f"Start with some of these names, with tabs between: {', '.join(systems)}.",
        )
    _check_scored_systems(header, systems, f"the header of {path}")


def _cells(line: str, least: int = 1) -> list[str]:
    """Without the spaces, quotes and further empty columns that spreadsheets add."""
    cells = [cell.strip(' "') for cell in line.split("\t")]
    while len(cells) > least and not cells[-1]:
        cells.pop()
    return cells


def _parse_row(
    line: str, header: Sequence[str], score: str, path: StrPath, number: int
) -> dict[str, float]:
    remedy = "Give a number or nothing for each system of the header, with tabs between."
    cells = _cells(line, len(header))
    if not any(cells):
        return {}
    if len(cells) != len(header):
        cause = f"the row has {len(cells)} cells and the header has {len(header)}"
        raise InputError(cause, path=path, line=number, remedy=remedy)
    values = {}
    for name, cell in zip(header, cells, strict=True):
        if not cell.strip():
            continue
        try:
            values[name] = float(cell)
        except ValueError:
            values[name] = math.nan
        if not math.isfinite(values[name]):
            cause = f"{_label(score)} of {name} is {cell!r}, not a finite number"
            raise InputError(cause, path=path, line=number, remedy=remedy)
    return values


def _check_scored_systems(scored: Sequence[str], systems: Sequence[str], where: str) -> None:
    for name in scored:
        if name not in systems or scored.count(name) > 1:
            fault = "twice" if name in systems else "and there is no such system"
            raise InputError(
                f"{where} names {name!r} {fault}", remedy=f"The systems are: {', '.join(systems)}."
            )
