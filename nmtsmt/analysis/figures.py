"""Tables and plots as plain data. Whoever has something to report builds these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Number:
    """A table's cell with a format of its own."""

    value: float
    spec: str = ".2f"
    bold: bool = False
    mark: str = ""

    def __str__(self) -> str:
        return f"{self.value:{self.spec}}{self.mark}"


Cell = str | int | float | Number | None


@dataclass(frozen=True)
class Table:
    """Rows of cells under named columns. A float is shown with two decimals, None as a blank."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds no text."""
        return [
            not any(isinstance(row[column], str) for row in self.rows)
            for column in range(len(self.columns))
        ]


@dataclass(frozen=True)
class Curves:
    """Named series of ``(x, y)`` points, and named horizontal ``levels``."""

    title: str
    x_label: str
    y_label: str
    series: Mapping[str, Sequence[Sequence[float]]]
    levels: Mapping[str, float] = field(default_factory=dict)
    log_x: bool = False
    note: str = ""


@dataclass(frozen=True)
class Bars:
    """A bar for each name in each series. ``errors`` has the same keys as ``series``."""

    title: str
    x_label: str
    series: Mapping[str, Mapping[str, float]]
    errors: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    note: str = ""


Plot = Curves | Bars
Figure = Table | Plot


def cell_text(cell: Cell) -> str:
    """A cell as people read it."""
    if cell is None:
        return ""
    return str(Number(cell) if isinstance(cell, float) else cell)
