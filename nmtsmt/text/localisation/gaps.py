"""What every format gives: the gaps in a file, and a way to write their translations into it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from nmtsmt.core.splicing import Edit

Role = Literal["variable", "mark", "break", "opens", "closes"]


@dataclass(frozen=True, eq=False)
class Kept:
    """A part of a text that its translation has as ``written``. ``pair`` joins two halves.

    ``shown`` is what the program has there, such as ``%s``, if that is known.
    """

    written: str
    role: Role = "variable"
    pair: int = 0
    shown: str = ""


Parts = Sequence[str | Kept]


class Text(NamedTuple):
    """A text to translate. ``fault`` says why the file cannot take a translation, if it cannot.

    With ``readable``, the kept parts are such as people type, so a model may see them as they are.
    """

    parts: Parts
    fault: Callable[[Parts], str | None]
    readable: bool = False
    context: str | None = None
    """What tells it from other messages with the same text, if the format has that."""


class Gap(NamedTuple):
    """An entry or unit. ``fill`` takes a translation of each text, and the checks they fail."""

    line: int
    texts: Sequence[Text]
    fill: Callable[[Sequence[Parts], Sequence[str]], list[Edit]]


class Left(NamedTuple):
    """An entry or unit that stays untranslated, by its line in the input."""

    line: int
    reason: str


@dataclass
class Survey:
    """What is untranslated in a file."""

    gaps: list[Gap] = field(default_factory=list)
    left: list[Left] = field(default_factory=list)


class Document(Protocol):
    """A file that has been read."""

    survey: Survey

    def edited(self, edits: Sequence[Edit]) -> bytes:
        """The file with some gaps' edits, and with what it must declare once it has them."""


def written(parts: Parts) -> str:
    """The parts as one string."""
    return "".join(part if isinstance(part, str) else part.written for part in parts)


def note(flags: Sequence[str]) -> str:
    """The words that tell a reviewer of failed checks."""
    return f"failed checks: {', '.join(flags)}"
