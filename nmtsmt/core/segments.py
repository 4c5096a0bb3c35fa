"""Several systems' outputs side by side: plain files by line, JSON Lines by id.

A ``.jsonl`` file holds records like ``{"id": 7, "text": "...", "scores": {"qe": 0.8}}``.
Plain files are streamed; JSON Lines files are held in memory, as they may be in any order.
Test sets in XML or SGML are joined first, and then count as plain files.
"""

import json
import logging
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice, product, repeat, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from nmtsmt.core.errors import InputError
from nmtsmt.core.json_text import parse_json
from nmtsmt.core.lines import MAX_OVERRUN, StrPath, check_one_stdin, count_on, unequal_lengths
from nmtsmt.core.wmt.files import Column, TextFiles

SegmentId = int | str

_OUTPUT_FIELDS = ("text", "translation", "hypothesis", "output")
_SOURCE_FIELDS = ("source", "src", "text")
_REFERENCE_FIELDS = ("reference", "ref", "text")
_JSON_SUFFIXES = (".jsonl", ".ndjson")
_OTHER_FORMATS = {
    r"\d+ \|\|\| .* \|\|\| ": "an n-best list. Give such a file as --nbest, or rerank it first",
    r'\{\s*"\w+"\s*:.*\}\s*$': "JSON Lines. If it is, give it the suffix .jsonl",
}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Segment:
    """One source segment. ``outputs`` and ``scores`` have an entry for each system, in order.

    An output is None where the system has no record. Texts from JSON Lines may hold line feeds.
    """

    id: SegmentId
    source: str | None
    references: tuple[str, ...] = ()
    outputs: tuple[str | None, ...] = ()
    scores: tuple[Mapping[str, float], ...] = ()


class _Record(NamedTuple):
    id: SegmentId
    text: str | None
    scores: Mapping[str, float]
    line: int


def is_jsonl(path: StrPath) -> bool:
    """Whether a file is read as JSON Lines, which its suffix decides."""
    file = Path(path)
    file = file.with_suffix("") if file.suffix in (".gz", ".xz") else file
    return file.suffix.lower() in _JSON_SUFFIXES


def format_output(segment: Segment, text: str, *, jsonl: bool) -> str:
    """The output line for a segment. Pass ``jsonl`` when any input was JSON Lines."""
    return json.dumps({"id": segment.id, "text": text}, ensure_ascii=False) if jsonl else text


def reference_lines(segments: Iterable[Segment]) -> list[tuple[str, ...]]:
    """The lines of each reference translation."""
    return list(zip(*(segment.references for segment in segments), strict=True))


def side_by_side(
    systems: Mapping[str, Sequence[str | None]],
    sources: Sequence[str],
    references: Sequence[Sequence[str]] = (),
) -> list[Segment]:
    """The segments of parallel lists, with the systems in the mapping's order."""
    numbered = ((f"reference {number}", lines) for number, lines in enumerate(references, 1))
    for name, texts in [("the source", sources), *systems.items(), *numbered]:
        if isinstance(texts, str):
            remedy = "Give a list, a text for each segment."
            raise InputError(f"{name} is one string", remedy=remedy)
        if len(texts) != len(sources):
            raise unequal_lengths([("the source", len(sources)), (name, len(texts))])
    return [
        Segment(n, source, tuple(r[n] for r in references), tuple(o[n] for o in systems.values()))
        for n, source in enumerate(sources)
    ]


def read_segments(
    systems: Mapping[str, StrPath],
    source: StrPath | None = None,
    references: Sequence[StrPath] = (),
    opened: TextFiles | None = None,
) -> Iterator[Segment]:
    """Yield each segment with its source, references and every system's output.

    A JSON Lines source (or else reference) lists the segments, and plain files follow its order.
    Without one, ids are the plain files' line numbers, from 0 or from 1; with no plain file
    either, the segments are all the ids that occur. Files of unequal length raise at the end.

    A test set gives all its references, and each of ``systems`` must pick one system.
    """
    check_one_stdin([*filter(None, [source]), *references, *systems.values()])
    opened = opened or TextFiles()
    references = opened.each(references, "reference")
    columns = opened.columns_of(source, references, systems.values())
    lines = _plain_rows(opened, [column for column in columns if not is_jsonl(column[0])])
    anchors = [] if source is None else [(source, _SOURCE_FIELDS)]
    anchors += [(path, _REFERENCE_FIELDS) for path in references]
    files = [*anchors, *((path, _OUTPUT_FIELDS) for path in systems.values())]
    paths = [path for path, _ in files]
    plain = [path for path in paths if not is_jsonl(path)]
    if len(plain) < len(paths):
        tables, rows = _read_together(opened, files, len(anchors), plain, lines)
        ids = _segment_ids(tables, paths, len(anchors), len(rows) if plain else None)
        if plain and len(rows) != len(ids):
            raise unequal_lengths([(paths[min(tables)], len(ids)), (plain[0], len(rows))])
        _check_ids(ids, tables, paths, len(anchors))
        numbered: Iterable[tuple[Any, Any]] = zip_longest(ids, rows, fillvalue=())
    else:
        tables, numbered = {}, enumerate(lines)
    for segment_id, row in numbered:
        cells = iter(row)
        texts: list[Any] = []
        scores: list[Mapping[str, float]] = list(repeat({}, len(paths)))
        for column in range(len(paths)):
            if column not in tables:
                texts.append(next(cells))
            elif record := tables[column].get(str(segment_id)):
                texts.append(record.text)
                scores[column] = record.scores
            else:
                texts.append(None)
        yield Segment(
            id=segment_id,
            source=None if source is None else texts[0],
            references=tuple(texts[len(anchors) - len(references) : len(anchors)]),
            outputs=tuple(texts[len(anchors) :]),
            scores=tuple(scores[len(anchors) :]),
        )


def _read_together(
    opened: TextFiles,
    files: Sequence[tuple[StrPath, Sequence[str]]],
    anchors: int,
    plain: Sequence[StrPath],
    rest: Iterator[tuple[str, ...]],
) -> tuple[dict[int, dict[str, _Record]], list[tuple[str, ...]]]:
    """Each JSON Lines column's records and the plain rows, unless one runs far past the others."""
    tables: dict[int, dict[str, _Record]] = {}
    rows: list[tuple[str, ...]] = []
    listing: tuple[StrPath, int] | None = None  # A file with a record for every segment.
    for column, (path, fields) in enumerate(files):
        if not is_jsonl(path):
            continue
        records = tables.setdefault(column, {})
        for record in _read_records(opened.plain_lines(path), path, fields, records):
            if len(rows) < len(records):
                rows.extend(islice(rest, 1))
            known = (plain[0], len(rows)) if plain else listing
            if known and len(records) > known[1] + MAX_OVERRUN:
                raise InputError(
                    f"it has more than {len(records) - 1} records, "
                    f"and {known[0]} has {known[1]} segments",
                    path=path,
                    line=record.line,
                    remedy="Give files that were made for the same segments.",
                )
        if column < anchors and not listing:
            listing = path, len(records)
    if listing:
        rows.extend(islice(rest, MAX_OVERRUN))
        if next(rest, None) is not None:
            raise unequal_lengths([listing, (plain[0], count_on(len(rows) + 1, rest))])
    rows.extend(rest)
    return tables, rows


def _plain_rows(opened: TextFiles, columns: Sequence[Column]) -> Iterator[tuple[str, ...]]:
    """Warn of a file that starts like another format. It could be text, so it is still read."""
    rows, paths = opened.rows(columns), [path for path, _ in columns]
    for first in islice(rows, 1):
        for (path, line), pattern in product(zip(paths, first, strict=True), _OTHER_FORMATS):
            if line and re.match(pattern, line[:10_000]):
                _warn_once(f"{path} is read as text, but looks like {_OTHER_FORMATS[pattern]}.")
        yield first
    yield from rows


@cache
def _warn_once(message: str) -> None:
    logger.warning("%s", message)


def _segment_ids(
    tables: Mapping[int, Mapping[str, _Record]],
    paths: Sequence[StrPath],
    anchors: int,
    plain_lines: int | None,
) -> Sequence[SegmentId]:
    first = min(tables)
    plain_source = first > 0 and anchors > 0
    if first < anchors and not (plain_source and _are_numbers(tables[first])):
        return [record.id for record in tables[first].values()]
    seen = {key: record.id for table in tables.values() for key, record in table.items()}
    if plain_lines is None:
        _check_same_start(tables, paths)
        return [seen[key] for key in (sorted(seen, key=int) if _are_numbers(seen) else seen)]
    if "0" in seen or not seen:
        return range(plain_lines)
    if str(plain_lines) in seen:
        return range(1, plain_lines + 1)
    raise InputError(
        f"its ids cannot be matched to the plain files' {plain_lines} lines, "
        f"as neither id 0 nor id {plain_lines} occurs",
        path=paths[first],
        remedy="Use line numbers as ids, or give the source as JSON Lines with the same ids.",
    )


def _check_same_start(
    tables: Mapping[int, Mapping[str, _Record]], paths: Sequence[StrPath]
) -> None:
    """Ids 0 to N-1 beside 1 to N are two ways of counting, not two missing records."""
    counted = {
        (start, len(table)): paths[column]
        for column, table in tables.items()
        for start in (0, 1)
        if len(table) > 2 and table.keys() == set(map(str, range(start, start + len(table))))
    }
    for (start, size), path in counted.items():
        if start == 1 and (0, size) in counted:
            raise InputError(
                f"its ids count from 1, and those of {counted[0, size]} from 0",
                path=path,
                remedy="Number them alike, or give the source as JSON Lines with every id.",
            )


def _are_numbers(keys: Iterable[str]) -> bool:
    return all(key.isdecimal() for key in keys)


def _check_ids(
    ids: Sequence[SegmentId],
    tables: Mapping[int, Mapping[str, _Record]],
    paths: Sequence[StrPath],
    anchors: int,
) -> None:
    known = dict.fromkeys(map(str, ids))
    for column, table in tables.items():
        for key, record in table.items():
            if key not in known:
                raise InputError(
                    f"id {record.id!r} is not among the {len(ids)} segments",
                    path=paths[column],
                    line=record.line,
                    remedy="Use the source's ids, or its line numbers if it is plain text.",
                )
        for key in known if column < anchors else ():
            if key not in table or table[key].text is None:
                raise InputError(
                    f"it has no text for id {key}",
                    path=paths[column],
                    remedy="Only a system may leave a segment out.",
                )


def _read_records(
    lines: Iterable[str], path: StrPath, fields: Sequence[str], records: dict[str, _Record]
) -> Iterator[_Record]:
    """Yield each record once it is in ``records``, where 7 and "7" are the same id."""
    remedy = 'Write one record for each segment, like {"id": 0, "text": "..."}.'
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        document = parse_json(line, path, line=number, remedy=remedy)
        try:
            record = _parse_record(document, fields, number)
            if earlier := records.get(str(record.id)):
                raise ValueError(f"id {record.id!r} was already used on line {earlier.line}")
        except (ValueError, OverflowError) as error:
            raise InputError(str(error), path=path, line=number, remedy=remedy) from None
        records[str(record.id)] = record
        yield record


def _parse_record(document: Any, fields: Sequence[str], number: int) -> _Record:
    if not isinstance(document, dict) or type(document.get("id")) not in (int, str):
        raise ValueError('the record has no "id" that is a whole number or a string')
    field = next((field for field in fields if field in document), None)
    if field is None:
        raise ValueError(f"the record has none of the fields {', '.join(fields)}")
    text = document[field]
    if not isinstance(text, str | None):
        raise ValueError(f'"{field}" is not a string')
    scores = document.get("scores") or {}
    if not isinstance(scores, dict):
        raise ValueError('"scores" must map names to numbers')
    scores = {name: value for name, value in scores.items() if value is not None}
    for name, value in scores.items():
        if type(value) not in (int, float) or not math.isfinite(value):
            raise ValueError(f"the score {name!r} is {value!r}, not a finite number")
    return _Record(document["id"], text, scores, number)
