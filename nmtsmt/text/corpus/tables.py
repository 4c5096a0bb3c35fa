"""TSV and CSV: finding the delimiter, the header and the two columns."""

import logging
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import base_language
from nmtsmt.text.corpus.labels import by_heading, language_of, warn_of_headings
from nmtsmt.text.corpus.rows import Row, has_quoted_cells, read_rows
from nmtsmt.text.corpus.units import Layout, LayoutError, Unit

logger = logging.getLogger(__name__)

_HEADER_ROWS = 10
_SAMPLE_ROWS = 200
_NAME_COLUMNS = "Name the two with --columns SOURCE,TARGET, by heading or by number from 1."


class _Table(NamedTuple):
    """One way to read a file, with the first rows that it gives."""

    delimiter: str
    quoted: bool
    sample: list[Row]
    header: Row | None

    @property
    def width(self) -> int:
        """The header's, or else that of most rows; rows that lack a side do not count."""
        if self.header:
            return len(self.header.cells)
        widths = Counter(len(row.cells) for row in self.sample if len(row.cells) > 1)
        return widths.most_common(1)[0][0] if widths else 1

    @property
    def regular_rows(self) -> int:
        return sum(len(row.cells) == self.width > 1 for row in self.sample)


def read_tsv(path: Path, layout: Layout) -> Iterator[Unit]:
    """A unit for each row."""
    quoted = has_quoted_cells(path) if layout.quoted is None else layout.quoted
    if quoted and layout.quoted is None:
        logger.info("%s: quotes enclose cells; --no-quoted keeps them as text", path)
    return _units(path, _sample(path, layout.delimiter or "\t", quoted, layout), layout)


def read_csv(path: Path, layout: Layout) -> Iterator[Unit]:
    """A unit for each row. Cells end at commas, semicolons or tabs."""
    tables, errors = [], []
    for delimiter in layout.delimiter or ",;\t":
        try:
            tables.append(_sample(path, delimiter, layout.quoted is not False, layout))
        except InputError as error:
            errors.append(error)
    tables.sort(key=lambda table: (bool(table.header), table.regular_rows), reverse=True)
    if errors and not (tables and (tables[0].header or _is_regular(tables[0]))):
        raise errors[0]
    best, *others = tables
    tied = others and others[0].regular_rows == best.regular_rows > 0
    if best.sample and not (best.header or layout.delimiter) and (tied or not _is_regular(best)):
        raise LayoutError(
            f"its cells could end at {best.delimiter!r} or at {others[0].delimiter!r}"
            if tied
            else "most of its rows do not have the same two or more columns",
            path=path,
            remedy="Add a header with the two language codes, or choose with --delimiter.",
        )
    return _units(path, best, layout)


def _is_regular(table: _Table) -> bool:
    return 2 * table.regular_rows > len(table.sample)


def _sample(path: Path, delimiter: str, quoted: bool, layout: Layout) -> _Table:
    rows = list(islice(read_rows(path, delimiter, quoted), _SAMPLE_ROWS))
    headers = (row for row in rows[:_HEADER_ROWS] if _is_header(row, rows, layout))
    return _Table(delimiter, quoted, rows, next(headers, None))


def _is_header(row: Row, rows: list[Row], layout: Layout) -> bool:
    """Not if every row names the two languages beside its texts, as DeepL's glossaries do."""
    if not (columns := _headed_columns(row, layout)):
        return False
    others = [other for other in rows if other.cells != row.cells]
    return not others or any(_headed_columns(other, layout) != columns for other in others)


def _numbers(layout: Layout) -> list[int] | None:
    columns = layout.columns
    numbered = columns and all(name.isdecimal() and 0 < len(name) < 6 for name in columns)
    return [int(name) - 1 for name in columns] if columns and numbered else None


def _headed_columns(row: Row, layout: Layout) -> list[int] | None:
    names = None if _numbers(layout) else layout.columns
    source, target = by_heading(tuple(row.cells), layout.languages, names)
    return None if source is None or target is None else [source, target]


def _columns(path: Path, table: _Table, layout: Layout) -> list[int]:
    first = table.sample[0]

    def refuse(cause: str, remedy: str = _NAME_COLUMNS) -> InputError:
        return LayoutError(cause, path=path, line=first.line, remedy=remedy)

    if table.width == 1:
        cause = f"it is not a table whose cells end at {table.delimiter!r}"
        raise refuse(cause, "Name the right character with --delimiter.")
    if numbers := _numbers(layout):
        if not all(0 <= number < table.width for number in numbers):
            raise refuse(f"its columns are numbered from 1 to {table.width}")
        return numbers
    if table.header and (columns := _headed_columns(table.header, layout)):
        if not layout.columns:
            warn_of_headings(path, table.header.cells, layout.languages)
        return columns
    headings = ", ".join(cell[:30] for cell in first.cells[:12])
    if layout.columns or table.width > 2 or _names_languages(first):
        wanted = " and ".join(layout.columns or layout.languages)
        raise refuse(f"no header names the columns {wanted}; the first row has: {headings}")
    if len(table.sample) > 2 and all(row.cells[0].strip().isdecimal() for row in table.sample[1:]):
        raise refuse("its first column holds numbers, not text")
    logger.info(
        "%s has no known header, so its columns are %s, then %s, starting with: %s",
        *(path, *layout.languages, headings),
    )
    return [0, 1]


def _names_languages(row: Row) -> bool:
    """As ``en, de`` or ``eng, deu`` does. Other three letters are more often a word than a code."""
    codes = {code for code in map(language_of, row.cells) if len(base_language(code)) == 2}
    return len(codes) == len(row.cells) > 1


def _units(path: Path, table: _Table, layout: Layout) -> Iterator[Unit]:
    if not table.sample:
        return
    columns, header, width = _columns(path, table, layout), table.header, table.width
    for line, cells in read_rows(path, table.delimiter, table.quoted):
        if header and cells == header.cells:
            continue
        if header and line < header.line:
            yield Unit(path, line, fault="above the header")
        elif len(cells) > width:
            yield Unit(path, line, fault="with more cells than the table has columns")
        else:
            source, target = (cells[c] if c < len(cells) else "" for c in columns)
            yield Unit(path, line, source, target)
