"""Word vectors in the text format of word2vec and fastText."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, count_on, read_lines
from nmtsmt.core.output import write_lines

logger = logging.getLogger(__name__)

_HEADER = re.compile(r"\s*([0-9]{1,12})\s+([0-9]{1,6})\s*")
_ENTRY = re.compile(r"([^ \t]+)[ \t](.*)", re.DOTALL)
_FORMAT = "A .vec file has a line COUNT DIMENSIONS, then a word and its numbers on each line."


@dataclass(frozen=True)
class Vectors:
    """Words or phrases, most frequent first, and a row of single-precision numbers for each."""

    words: Sequence[str]
    matrix: np.ndarray


def read_vectors(path: StrPath, limit: int | None = None) -> Vectors:
    """Read a ``.vec`` file, or its first ``limit`` words. A repeated word keeps its first row."""
    lines = ((n, line) for n, line in enumerate(read_lines(path), 1) if line.strip(" \t"))
    number, first = next(lines, (1, ""))
    if not (header := _HEADER.fullmatch(first)):
        raise InputError("the file has no header", path=path, line=number, remedy=_FORMAT)
    count, width = map(int, header.groups())
    rows: dict[str, np.ndarray] = {}
    found = 0
    wanted = islice(lines, limit)
    for number, line in islice(wanted, count):
        word, row = _parse(line, width, path, number)
        rows.setdefault(word, row)
        found += 1
    if (total := count_on(found, wanted)) not in (count, limit) or total != found:
        raise InputError(
            f"the header announces {count} words, and {total} follow",
            path=path,
            remedy="Copy the file again, or correct its first line.",
        )
    if len(rows) < 2:
        raise InputError("the file has fewer than two words", path=path, remedy=_FORMAT)
    if len(rows) < found:
        logger.warning("%s: %d lines repeat a word, and are left out", path, found - len(rows))
    return Vectors(list(rows), np.stack(list(rows.values())))


def _parse(line: str, width: int, path: StrPath, number: int) -> tuple[str, np.ndarray]:
    entry = _ENTRY.fullmatch(line)
    fields = entry[2].split() if entry else []
    if not entry or len(fields) != width:
        cause = f"the header announces {width} dimensions, and this line has {len(fields)}"
        raise InputError(cause, path=path, line=number, remedy=_FORMAT)
    try:
        with np.errstate(over="ignore"):
            row = np.array(fields, np.float32)
    except ValueError:
        row = np.array([np.nan])
    if not np.isfinite(row).all():
        raise InputError(
            f"the vector of {entry[1]!r} holds something other than finite numbers",
            path=path,
            line=number,
            remedy="Write numbers like -0.25, with a decimal point.",
        )
    return entry[1], row


def write_vectors(path: StrPath, vectors: Vectors) -> None:
    """Write a ``.vec`` file."""
    count, width = vectors.matrix.shape
    numbers = " %.5g" * width
    rows = zip(vectors.words, vectors.matrix, strict=True)
    lines = (word + numbers % tuple(row.tolist()) for word, row in rows)
    write_lines(path, chain([f"{count} {width}"], lines))
