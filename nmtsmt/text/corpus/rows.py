"""The cells of a TSV or CSV file."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from nmtsmt.core.lines import read_lines
from nmtsmt.text.corpus.units import LayoutError

_CELL = r'(?:"(?:[^"]++|"")*+"|[^"\t]*+)'
_QUOTED_ROW = re.compile(rf"{_CELL}(?:\t{_CELL})*+")


class Row(NamedTuple):
    """A row that is not blank, without its empty last cells."""

    line: int
    cells: list[str]


def read_rows(path: Path, delimiter: str, quoted: bool) -> Iterator[Row]:
    """With ``quoted``, a cell in quotes may hold delimiters, line feeds and doubled quotes."""
    lines = (line.replace("\r", " ") for line in read_lines(path))
    rows: Iterable[tuple[int, list[str]]]
    if quoted:
        rows = _quoted_rows(lines, delimiter, path)
    else:
        rows = enumerate((line.split(delimiter) for line in lines), 1)
    for number, cells in rows:
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield Row(number, cells)


def _quoted_rows(
    lines: Iterable[str], delimiter: str, path: Path
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        (f"{line}\n" for line in lines), delimiter=delimiter, strict=True, skipinitialspace=True
    )
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise LayoutError(
            f"a cell's quotes are not closed at its end ({error})",
            path=path,
            line=start,
            remedy='Write a quote inside a cell as "". If quotes are plain text, add --no-quoted.',
        ) from None


def has_quoted_cells(path: Path) -> bool:
    """Whether a TSV file is a spreadsheet's: it has quotes, and each is part of a quoted cell.

    In the TSV of most corpora a quote is plain text, and the first one shows that.
    """
    found, row, quotes = False, "", 0
    for line in read_lines(path):
        if row or '"' in line:
            row += f"{line} "
            found, quotes = True, quotes + line.count('"')
            if len(row) > csv.field_size_limit():
                return False
            if quotes % 2 == 0:
                if not _QUOTED_ROW.fullmatch(row.strip(" ")):
                    return False
                row = ""
    return found and not row
