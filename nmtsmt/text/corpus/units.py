"""What every reader gives: pairs of texts, and an account of the units that made none."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from nmtsmt.core.errors import InputError
from nmtsmt.text.corpus.inline import Content

Pair = tuple[str, str]

_BREAKS = re.compile("[ \t\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")


class Unit(NamedTuple):
    """One entry of a file. A ``fault`` says why it cannot be used."""

    path: Path
    line: int
    source: str = ""
    target: str = ""
    fault: str | None = None
    changed: str = ""
    """When it was last changed, as in 20240131T120000Z, if the file says."""
    coded: tuple[Content, Content] | None = None
    """The two sides with their inline codes, if there are any."""
    context: str = ""
    """What tells it from other messages with the same source."""


@dataclass(frozen=True)
class Layout:
    """What to take from the files. Whatever is None is told from each file."""

    languages: Pair
    columns: Pair | None = None
    delimiter: str | None = None
    quoted: bool | None = None


class LayoutError(InputError):
    """A file whose layout is unclear. The remedy names options that only ``corpus import`` has."""

    def __init__(self, cause: str, *, path: Path, line: int | None = None, remedy: str) -> None:
        super().__init__(cause, path=path, line=line, remedy=remedy)
        self.cause, self.path, self.line = cause, path, line


@dataclass
class Tally:
    """How many units were read, and how many were skipped for each reason."""

    units: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    first: dict[str, str] = field(default_factory=dict)
    """The place of a reason's first unit, where it has one."""

    def pairs(self, units: Iterable[Unit], languages: Pair) -> Iterator[Pair]:
        """The usable units, each side as one line. The others are counted."""
        for unit in units:
            self.units += 1
            source, target = one_line(unit.source), one_line(unit.target)
            if source and target and not unit.fault:
                yield source, target
                continue
            lacking = " or ".join(
                code for code, text in zip(languages, (source, target), strict=True) if not text
            )
            reason = unit.fault or f"no {lacking} text"
            self.skipped[reason] += 1
            self.first.setdefault(reason, f"{unit.path}, line {unit.line}")

    def reasons(self) -> list[str]:
        """A phrase for each reason, the commonest first."""
        return [
            f"{count:,} {reason}" + (f" (first: {at})" if (at := self.first.get(reason)) else "")
            for reason, count in self.skipped.most_common()
            if count
        ]


def one_line(text: str) -> str:
    """Each run of spaces, tabs and line breaks as one space, with none at either end."""
    return _BREAKS.sub(" ", text.replace("\ufeff", "")).strip()
