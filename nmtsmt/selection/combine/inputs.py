"""Segments for ``fit`` and ``apply``: from lists, or from files with the user's score tables."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, zip_longest

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import MAX_OVERRUN, StrPath, count_on, read_lines, unequal_lengths
from nmtsmt.core.systems import Segment, read_segments

Outputs = Mapping[str, Sequence[str | None]]
"""Each system's text for each segment; None where it has none."""
Scores = Mapping[str, Mapping[str, Sequence[float | None]]]
"""For each of the user's scores, and each system that has it, a value for each segment."""


def segments_from_lists(
    systems: Outputs,
    sources: Sequence[str],
    references: Sequence[Sequence[str]] = (),
    scores: Scores | None = None,
) -> list[Segment]:
    """Put parallel lists side by side, with the systems in the mapping's order."""
    lists: list[tuple[str, Sequence[object]]] = [("the source", sources), *systems.items()]
    lists += [(f"reference {number}", lines) for number, lines in enumerate(references, 1)]
    scores = scores or {}
    for score, columns in scores.items():
        _check_scored_systems(list(columns), list(systems), f"the score {score!r}")
        lists += [(f"the score {score!r} of {name}", values) for name, values in columns.items()]
        for name, values in columns.items():
            if not all(value is None or math.isfinite(value) for value in values):
                raise InputError(
                    f"the score {score!r} of {name} is not finite", remedy="Use None for no score."
                )
    for name, items in lists:
        if isinstance(items, str):
            raise InputError(
                f"{name} is one string", remedy="Give a list, a text for each segment."
            )
        if len(items) != len(sources):
            raise unequal_lengths([("the source", len(sources)), (name, len(items))])

    def scores_of(name: str, index: int) -> dict[str, float]:
        found = {
            score: columns[name][index] for score, columns in scores.items() if name in columns
        }
        return {score: value for score, value in found.items() if value is not None}

    return [
        Segment(
            id=index,
            source=source,
            references=tuple(lines[index] for lines in references),
            outputs=tuple(texts[index] for texts in systems.values()),
            scores=tuple(scores_of(name, index) for name in systems),
        )
        for index, source in enumerate(sources)
    ]


def segments_from_files(
    systems: Mapping[str, StrPath],
    source: StrPath,
    references: Sequence[StrPath] = (),
    score_tables: Mapping[str, StrPath] | None = None,
) -> Iterator[Segment]:
    """Stream the files' segments, with the scores of each table added under its name."""
    segments = read_segments(systems, source, references)
    for score, path in (score_tables or {}).items():
        segments = _with_scores(segments, list(systems), score, path)
    return segments


def _with_scores(
    segments: Iterator[Segment], systems: Sequence[str], score: str, path: StrPath
) -> Iterator[Segment]:
    lines = read_lines(path)
    header = _cells(next(lines, ""))
    if len(header) == 1 and header[0] not in systems:
        raise InputError(
            f"the header has {header[0]!r}, which is not a system's name",
            path=path,
            line=1,
            remedy=f"Start with some of these names, with tabs between: {', '.join(systems)}.",
        )
    _check_scored_systems(header, systems, f"the header of {path}")
    for done, (segment, line) in enumerate(zip_longest(segments, lines)):
        if segment is None or line is None:
            # Blank lines after the last segment's row are not rows.
            rest = [] if line is None else [line, *islice(lines, MAX_OVERRUN)]
            rows = done + max((n for n, text in enumerate(rest, 1) if text.strip()), default=0)
            count, total = count_on(done + (segment is not None), segments), count_on(rows, lines)
            if count == total:
                return
            raise unequal_lengths([("the source", count), (f"{path}, below its header,", total)])
        values = _parse_row(line, header, score, path, done + 2)
        yield replace(
            segment,
            scores=tuple(
                {**known, score: values[name]} if name in values else known
                for name, known in zip(systems, segment.scores, strict=True)
            ),
        )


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
            cause = f"the score {score!r} of {name} is {cell!r}, not a finite number"
            raise InputError(cause, path=path, line=number, remedy=remedy)
    return values


def _check_scored_systems(scored: Sequence[str], systems: Sequence[str], where: str) -> None:
    for name in scored:
        if name not in systems or scored.count(name) > 1:
            fault = "twice" if name in systems else "and there is no such system"
            raise InputError(
                f"{where} names {name!r} {fault}", remedy=f"The systems are: {', '.join(systems)}."
            )
