"""Reading and writing n-best lists: ``id ||| text ||| Name= value ... ||| total``."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from nmtsmt.core import _nbest_text
from nmtsmt.core.errors import InputError
from nmtsmt.core.forms import MOSES, RAW, Words, misleading, shown_form, unlike_raw
from nmtsmt.core.lines import MAX_CANDIDATES, StrPath, read_lines
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_rows import FORM_LABEL, Rows, counted, read_rows, too_many_candidates
from nmtsmt.core.output import write_bytes
from nmtsmt.core.ownership import claim_file
from nmtsmt.core.progress import Progress

MAX_WHOLE_SEGMENTS = 10_000_000
_SEGMENTS_PER_BLOCK = 128
_OTHER_TEXT = "Give the source or references that this list was made for."
_NOT_IN_NAMES = re.compile(r"[\s=|]+")


def read_nbest(
    path: StrPath,
    *,
    name: str | None = None,
    expected: int | None = None,
    allow_gaps: bool = False,
    first_id: int = 0,
    encoding: str | None = None,
    form: str | None = None,
    check: Callable[[Rows, StrPath], None] | None = None,
) -> NBest:
    """Read a whole list written by Moses, Marian, fairseq or nmtsmt, with its ids in any order.

    ``name`` is the origin of rows that give none; it defaults to the file's. ``expected`` is the
    number of segments, if known. With ``allow_gaps`` an absent id is a segment without rows.
    ``form`` is raw, moses, bpe or pieces, if known. Subwords are joined, and tokens stay tokens.
    ``check`` sees each batch of rows as it is read.
    """
    name, ids = name or _file_name(path), _IdCheck(path, first_id, expected, allow_gaps)
    progress = Progress(f"Reading {name}")
    batches = []
    for batch in counted(read_rows(path, name, encoding, form, any_order=True), path):
        ids.check_range(batch)
        if expected is None:
            ids.check_limit(batch)
        if check:
            check(batch, path)
        batches.append(batch)
        progress.advance(len(batch.ids))
    rows = Rows.join(batches or [_no_rows()])
    del batches
    rows = rows.by_id()
    ids.follow(rows)
    return _group(rows, first_id, ids.finish())


def read_nbest_blocks(
    path: StrPath,
    segments: int = _SEGMENTS_PER_BLOCK,
    *,
    name: str | None = None,
    expected: int | None = None,
    allow_gaps: bool = False,
    source: StrPath | None = None,
    form: str | None = None,
) -> Iterator[NBest]:
    """Read a list as ``read_nbest`` does, in blocks of ``segments``. Its ids must not go down.

    A block has the features and origins seen so far, so a later block may have more. ``source``
    is the file with ``expected`` lines, for messages.
    """
    ids = _IdCheck(path, 0, expected, allow_gaps, source)
    pending, start, held = [_no_rows()], 0, 0
    for batch in read_rows(path, name or _file_name(path), None, form):
        previous = ids.last
        ids.check_range(batch)
        ids.follow(batch)
        held = _check_sizes(batch, path, previous, held)
        pending.append(batch)
        if ids.last >= start + segments:
            rows = Rows.join(pending)
            stop = ids.last - (ids.last - start) % segments
            yield from _blocks(rows, start, stop, segments)
            pending, start = [rows.take(np.flatnonzero(rows.ids >= stop))], stop
    yield from _blocks(Rows.join(pending), start, ids.finish(), segments)


def write_nbest(
    path: StrPath, blocks: Iterable[NBest], *, form: str | None = None, force: bool = False
) -> None:
    """Write a list, atomically. Reading it again gives the same texts, numbers and origins.

    ``form`` is as for ``format_nbest``. Only ``force`` replaces a file of another kind.
    """
    claim_file(path, "an n-best list", _is_list, force=force)
    with write_bytes(path) as stream:
        for data in format_nbest(blocks, form):
            stream.write(data)


def _is_list(path: Path) -> bool:
    lines = islice(read_lines(path, "utf-8"), 100)
    return all(re.fullmatch(r"\d+ \|\|\| .*\|\|\| +(\S+= .*)?\|\|\| .+", line) for line in lines)


def format_nbest(blocks: Iterable[NBest], form: str | None = None) -> Iterator[bytes]:
    """Yield the UTF-8 lines of a list, many at a time. Missing values are left out.

    ``form`` is raw or moses; by default the list's own, or else what its texts show. Each row for
    which the form matters is labelled, so that any part of the file can be read by itself.
    """
    if form not in (None, RAW, MOSES):
        raise InputError(f"a list cannot be written as {form!r}", remedy="Choose raw or moses.")
    words = {RAW: Words.RAW, MOSES: Words.TOKENS}.get(form or "")
    for block in blocks:
        if words is None and block.texts:
            words = (block.form or shown_form(block.texts)).words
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
                    FORM_LABEL + (MOSES if words is Words.TOKENS else RAW),
                    np.array(_needing_labels(part.texts, words), bool),
                )
            except ValueError as error:
                raise InputError(f"the n-best list cannot be written: {error}") from None
            yield data


def _needing_labels(texts: Sequence[str], words: Words | None) -> list[bool]:
    if words is Words.TOKENS:
        return unlike_raw(texts)
    if words in (Words.DOUBTFUL, Words.MIXED):  # A label would claim what is not known.
        return ["@@" in text for text in texts]
    return misleading(texts)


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


@dataclass
class _IdCheck:
    """A list's ids count from ``first``. It has ``expected`` segments, as ``source`` has lines."""

    path: StrPath
    first: int
    expected: int | None
    allow_gaps: bool
    source: StrPath | None = None

    def __post_init__(self) -> None:
        self.last = self.first - 1

    def check_range(self, rows: Rows) -> None:
        stop = np.inf if self.expected is None else self.first + self.expected
        for row in np.flatnonzero((rows.ids < self.first) | (rows.ids >= stop)):
            segments = "segments" if self.expected is None else f"{self.expected} segments"
            segments += f" of {self.source}" if self.source else ""
            cause = f"id {rows.ids[row]} is not among the {segments}, which count from {self.first}"
            raise rows.error(row, self.path, cause, _OTHER_TEXT)

    def check_limit(self, rows: Rows) -> None:
        for row in np.flatnonzero(rows.ids >= self.first + MAX_WHOLE_SEGMENTS):
            limit = f"a list that is read whole has at most {MAX_WHOLE_SEGMENTS:,} segments"
            cause = f"it has id {rows.ids[row]}, and {limit}"
            raise rows.error(row, self.path, cause, "Check the ids, or use fewer segments.")

    def follow(self, rows: Rows) -> None:
        """Stop unless these ids go on from the ``last``."""
        ids = np.append(self.last, rows.ids)
        for row in np.flatnonzero(np.diff(ids) < 0):
            cause = f"id {ids[row + 1]} comes after id {ids[row]}"
            raise rows.error(row, self.path, cause, "Sort the list by id, with: sort -s -n -k1,1")
        for row in () if self.allow_gaps else np.flatnonzero(np.diff(ids) > 1):
            cause = f"id {ids[row] + 1} has no candidates; the next is {ids[row + 1]}"
            remedy = "Translate that segment too, or merge with a list that has it."
            raise rows.error(row, self.path, cause, remedy)
        self.last = int(ids[-1])

    def finish(self) -> int:
        """Stop if the list ended early. Returns the id after its last segment."""
        found, expected = self.last + 1 - self.first, self.expected
        if expected is not None and found < expected and not self.allow_gaps:
            wanted = f"{self.source} has {expected}" if self.source else f"{expected} are expected"
            cause = f"id {self.last + 1} has no candidates: the list has {found} segments"
            raise InputError(f"{cause}, and {wanted}", path=self.path, remedy=_OTHER_TEXT)
        return self.first + (found if expected is None else expected)


def _check_sizes(rows: Rows, path: StrPath, last: int, held: int) -> int:
    """Id ``last`` had ``held`` rows before these sorted ones. Returns the same for their last."""
    starts = np.flatnonzero(np.diff(rows.ids, prepend=-1))
    sizes = np.diff(starts, append=len(rows.ids)) + held * (rows.ids[starts] == last)
    if (sizes > MAX_CANDIDATES).any():
        segment = (sizes > MAX_CANDIDATES).argmax()
        row = starts[segment] + MAX_CANDIDATES - held * (rows.ids[starts[segment]] == last)
        raise too_many_candidates(rows, row, path)
    return int(sizes[-1])
