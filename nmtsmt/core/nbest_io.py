"""Reading and writing n-best lists: ``id ||| text ||| Name= value ... ||| total``."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from nmtsmt.core import _nbest_text
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import MAX_CANDIDATES, StrPath, read_lines
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_rows import Rows, counted, read_rows, too_many_candidates
from nmtsmt.core.output import write_bytes
from nmtsmt.core.ownership import claim_file
from nmtsmt.core.progress import Progress

MAX_WHOLE_SEGMENTS = 10_000_000
_SEGMENTS_PER_BLOCK = 128
_NOT_IN_NAMES = re.compile(r"[\s=|]+")


def read_nbest(
    path: StrPath,
    *,
    name: str | None = None,
    expected: int | None = None,
    allow_gaps: bool = False,
    first_id: int = 0,
    encoding: str | None = None,
    check: Callable[[Rows, StrPath], None] | None = None,
) -> NBest:
    """Read a whole list written by Moses, Marian, fairseq or nmtsmt, with its ids in any order.

    ``name`` is the origin of rows that give none; it defaults to the file's. ``expected`` is the
    number of segments, if known. With ``allow_gaps`` an absent id is a segment without rows.
    ``check`` sees each batch of rows as it is read.
    """
    name = name or _file_name(path)
    progress = Progress(f"Reading {name}")
    batches = []
    for batch in counted(read_rows(path, name, encoding, any_order=True), path):
        _check_range(batch, first_id, expected, path)
        if expected is None:
            _check_whole(batch, first_id, path)
        if check:
            check(batch, path)
        batches.append(batch)
        progress.advance(len(batch.ids))
    rows = Rows.join(batches or [_no_rows()])
    del batches
    rows = rows.by_id()
    last = int(rows.ids.max(initial=first_id - 1))
    if not allow_gaps:
        _check_gaps(rows, first_id - 1, path)
        _check_end(last, first_id, expected, path)
    return _group(rows, first_id, last + 1 if expected is None else first_id + expected)


def read_nbest_blocks(
    path: StrPath,
    segments: int = _SEGMENTS_PER_BLOCK,
    *,
    name: str | None = None,
    expected: int | None = None,
    allow_gaps: bool = False,
    first_id: int = 0,
    encoding: str | None = None,
    source: StrPath | None = None,
) -> Iterator[NBest]:
    """Read a list as ``read_nbest`` does, in blocks of ``segments``. Its ids must not go down.

    A block has the features and origins seen so far, so a later block may have more. ``source``
    is the file with ``expected`` lines, for messages.
    """
    name = name or _file_name(path)
    pending = [_no_rows()]
    start, last, held = first_id, first_id - 1, 0
    for batch in read_rows(path, name, encoding):
        _check_range(batch, first_id, expected, path, source)
        _check_order(batch, last, path)
        if not allow_gaps:
            _check_gaps(batch, last, path)
        held = _check_sizes(batch, path, last, held)
        last = int(batch.ids[-1])
        pending.append(batch)
        if last >= start + segments:
            rows = Rows.join(pending)
            stop = last - (last - start) % segments
            yield from _blocks(rows, start, stop, segments)
            pending, start = [rows.take(np.flatnonzero(rows.ids >= stop))], stop
    if not allow_gaps:
        _check_end(last, first_id, expected, path, source)
    stop = last + 1 if expected is None else first_id + expected
    yield from _blocks(Rows.join(pending), start, stop, segments)


def write_nbest(path: StrPath, blocks: Iterable[NBest], *, force: bool = False) -> None:
    """Write a list, atomically. Reading it again gives the same texts, numbers and origins.

    Only ``force`` replaces a file of another kind.
    """
    claim_file(path, "an n-best list", _is_list, force=force)
    with write_bytes(path) as stream:
        for data in format_nbest(blocks):
            stream.write(data)


def _is_list(path: Path) -> bool:
    lines = islice(read_lines(path, "utf-8"), 100)
    return all(re.fullmatch(r"\d+ \|\|\| .*\|\|\| +(\S+= .*)?\|\|\| .+", line) for line in lines)


def format_nbest(blocks: Iterable[NBest]) -> Iterator[bytes]:
    """Yield the UTF-8 lines of a list, many at a time. Missing values are left out."""
    for block in blocks:
        origins = block.origin_names if block.merged or len(block.origin_names) > 1 else ()
        for name in (*block.features, *origins):
            check_name(name)
        for start in range(0, len(block), _SEGMENTS_PER_BLOCK):
            part = block.block(start, start + _SEGMENTS_PER_BLOCK)
            try:
                data = _nbest_text.format_rows(
                    part.row_segments + part.first_id,
                    list(part.texts),
                    list(part.features.items()),
                    np.ascontiguousarray(part.values, np.float64),
                    np.ascontiguousarray(part.totals, np.float64),
                    np.ascontiguousarray(part.origins, np.int32),
                    origins,
                )
            except ValueError as error:
                raise InputError(f"the n-best list cannot be written: {error}") from None
            yield data


def check_name(name: str) -> None:
    """Stop unless ``name`` can label a feature or a list in a file."""
    if not name or _NOT_IN_NAMES.search(name):
        raise InputError(
            f"{name!r} cannot be the name of a list or feature",
            remedy="Choose a name without spaces, = or |.",
        )


def usable_name(text: str) -> str:
    """``text`` with whatever a name may not hold replaced."""
    return _NOT_IN_NAMES.sub("_", text.encode(errors="replace").decode())


def _file_name(path: StrPath) -> str:
    name = re.sub(r"(\.nbest)?(\.gz|\.xz)?$", "", Path(path).name)
    return "stdin" if name == "-" else usable_name(name) or "system"


def _no_rows() -> Rows:
    nothing = np.empty(0, np.int64)
    return Rows(nothing, nothing, replace(NBest.from_lists([[]]), origin_names=()))


def _group(rows: Rows, start: int, stop: int) -> NBest:
    """The sorted rows' segments from ``start`` to ``stop``."""
    offsets = np.searchsorted(rows.ids, np.arange(start, stop + 1))
    if offsets[0] == 0 and offsets[-1] == len(rows.ids):
        return replace(rows.columns, offsets=offsets, first_id=start)
    around = np.concatenate([[0], offsets, [len(rows.ids)]])
    return replace(rows.columns, offsets=around, first_id=start - 1).block(1, len(offsets))


def _blocks(rows: Rows, start: int, stop: int, segments: int) -> Iterator[NBest]:
    for first in range(start, stop, segments):
        yield _group(rows, first, min(first + segments, stop))


def _check_range(
    rows: Rows, first_id: int, expected: int | None, path: StrPath, source: StrPath | None = None
) -> None:
    outside = rows.ids < first_id
    if expected is not None:
        outside |= rows.ids >= first_id + expected
    if outside.any():
        row = outside.argmax()
        segments = "segments" if expected is None else f"{expected} segments"
        segments += f" of {source}" if source else ""
        raise InputError(
            f"id {rows.ids[row]} is not among the {segments}, which count from {first_id}",
            path=path,
            line=int(rows.lines[row]),
            remedy="Give the source or references that this list was made for.",
        )


def _check_whole(rows: Rows, first_id: int, path: StrPath) -> None:
    beyond = rows.ids >= first_id + MAX_WHOLE_SEGMENTS
    if beyond.any():
        row = beyond.argmax()
        raise InputError(
            f"it has id {rows.ids[row]}, and a list that is read whole has at most "
            f"{MAX_WHOLE_SEGMENTS:,} segments",
            path=path,
            line=int(rows.lines[row]),
            remedy="Check the ids, or use fewer segments.",
        )


def _check_order(rows: Rows, last: int, path: StrPath) -> None:
    steps = np.diff(rows.ids, prepend=last)
    if (steps < 0).any():
        row = (steps < 0).argmax()
        raise InputError(
            f"id {rows.ids[row]} comes after id {rows.ids[row] - steps[row]}",
            path=path,
            line=int(rows.lines[row]),
            remedy="Sort the list by id, with: sort -s -n -k1,1",
        )


def _check_sizes(rows: Rows, path: StrPath, last: int, held: int) -> int:
    """Id ``last`` had ``held`` rows before these sorted ones. Returns the same for their last."""
    starts = np.flatnonzero(np.diff(rows.ids, prepend=-1))
    sizes = np.diff(starts, append=len(rows.ids)) + held * (rows.ids[starts] == last)
    if (sizes > MAX_CANDIDATES).any():
        segment = (sizes > MAX_CANDIDATES).argmax()
        row = starts[segment] + MAX_CANDIDATES - held * (rows.ids[starts[segment]] == last)
        raise too_many_candidates(rows, row, path)
    return int(sizes[-1]) if len(sizes) else held


def _check_gaps(rows: Rows, last: int, path: StrPath) -> None:
    steps = np.diff(rows.ids, prepend=last)
    if (steps > 1).any():
        row = (steps > 1).argmax()
        raise InputError(
            f"id {rows.ids[row] - steps[row] + 1} has no candidates; the next is {rows.ids[row]}",
            path=path,
            line=int(rows.lines[row]),
            remedy="Translate that segment too, or merge with a list that has it.",
        )


def _check_end(
    last: int, first_id: int, expected: int | None, path: StrPath, source: StrPath | None = None
) -> None:
    if expected is not None and last + 1 < first_id + expected:
        raise InputError(
            f"id {last + 1} has no candidates: the list has {last + 1 - first_id} segments, "
            + (f"and {source} has {expected}" if source else f"and {expected} are expected"),
            path=path,
            remedy="Give the source or references that this list was made for.",
        )
