"""Results as a terminal table, JSON, CSV, Markdown or LaTeX. Names stay text in all of them."""

import csv
import io
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from rich.cells import cell_len

from nmtsmt.analysis.figures import Cell, Number, Table, cell_text
from nmtsmt.core.errors import InputError

FORMATS = ("text", "json", "csv", "markdown", "latex")

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$]")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # They could continue a \\.
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "Δ": r"$\Delta$",
    }
)


@dataclass(frozen=True)
class Printable(ABC):
    """A result that every format can show."""

    def as_json(self) -> dict[str, Any]:
        """All of it, as JSON data."""
        return asdict(self)

    @abstractmethod
    def tables(self) -> list[Table]:
        """What people read."""

    @abstractmethod
    def records(self) -> list[dict[str, Any]]:
        """The rows of one flat table, with every digit."""

    def format(self, name: str = "text") -> str:
        """The result as ``text``, ``json``, ``csv``, ``markdown`` or ``latex``."""
        check_format(name)
        if name == "json":
            return json.dumps(self.as_json(), indent=2, ensure_ascii=False) + "\n"
        if name == "csv":
            return _csv(self.records())
        return "\n".join(map(_WRITERS[name], self.tables()))

    def __str__(self) -> str:
        return self.format().rstrip("\n")


def check_format(name: str) -> None:
    """Stop unless ``Printable.format`` knows this name."""
    if name not in FORMATS:
        raise InputError(
            f"there is no format called {name!r}", remedy=f"Choose one of: {', '.join(FORMATS)}."
        )


def _one_line(text: str) -> str:
    return _CONTROL.sub(" ", text)


def _csv(records: Sequence[Mapping[str, Any]]) -> str:
    def inert(value: Any) -> Any:
        """A spreadsheet would run text that starts as a formula does."""
        if not isinstance(value, str):
            return value
        text = _one_line(value)
        return f"'{text}" if _FORMULA.match(text) else text

    columns = list(dict.fromkeys(name for record in records for name in record))
    out = io.StringIO()
    # Quoted, since some spreadsheets would also start a cell, and a formula, at a semicolon.
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows([inert(record.get(name)) for name in columns] for record in records)
    return out.getvalue()


def _text(table: Table) -> str:
    rows = [[_one_line(cell_text(cell)) for cell in row] for row in (table.columns, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    numeric = table.numeric

    def padded(text: str, width: int, right: bool) -> str:
        space = " " * (width - cell_len(text))
        return space + text if right else text + space

    lines = ["  ".join(map(padded, row, widths, numeric)).rstrip() for row in rows]
    notes = ["", *map(_one_line, table.note.split("\n"))] if table.note else []
    return "\n".join([_one_line(table.title), "", *lines, *notes, ""])


def _markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", _one_line(text))

    def line(cells: Sequence[Cell]) -> str:
        texts = [(escaped(cell_text(cell)), _is_bold(cell)) for cell in cells]
        return f"| {' | '.join(f'**{text}**' if bold else text for text, bold in texts)} |"

    rule = f"|{'|'.join('--:' if right else '---' for right in table.numeric)}|"
    lines = [f"**{escaped(table.title)}**", "", line(table.columns), rule, *map(line, table.rows)]
    for note in filter(None, table.note.split("\n")):
        lines += ["", escaped(note)]
    return "\n".join([*lines, ""])


def latex(table: Table) -> str:
    """A table environment."""

    def escaped(text: str) -> str:
        return re.sub("-(?=-)", "-{}", _one_line(text).translate(_LATEX))

    def content(cell: Cell) -> str:
        text = escaped(cell_text(cell))
        text = text if isinstance(cell, str) else text.replace("-", "$-$", text[:1] == "-")
        return rf"\textbf{{{text}}}" if _is_bold(cell) else text

    def line(cells: Sequence[Cell]) -> str:
        return rf"    {' & '.join(map(content, cells))} \\"

    # The first line of a note explains the table. The rest, such as signatures, is for reference.
    explanation, *rest = table.note.split("\n")
    lines = [
        r"% Needs \usepackage{booktabs}",
        *(f"% {_one_line(note)}" for note in rest),
        r"\begin{table}",
        r"  \centering\small",
        rf"  \begin{{tabular}}{{{''.join('r' if right else 'l' for right in table.numeric)}}}",
        r"    \toprule",
        line(table.columns),
        r"    \midrule",
        *map(line, table.rows),
        r"    \bottomrule",
        r"  \end{tabular}",
        rf"  \caption{{{escaped(f'{table.title}. {explanation}'.strip())}}}",
        r"\end{table}",
    ]
    return "\n".join([*lines, ""])


def _is_bold(cell: Cell) -> bool:
    return isinstance(cell, Number) and cell.bold


_WRITERS: dict[str, Callable[[Table], str]] = {
    "text": _text,
    "markdown": _markdown,
    "latex": latex,
}
