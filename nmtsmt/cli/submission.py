"""The options of commands that answer a test set with a submission in its format."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated

from nmtsmt.cli import options as opt
from nmtsmt.core.errors import UnusedOptionError
from nmtsmt.core.shard import Shard

if TYPE_CHECKING:
    from nmtsmt.core.wmt.files import Column, TextFiles
    from nmtsmt.selection.inputs import CandidateFiles

Name = Annotated[str | None, opt.name("The system's name in a submission. Default: nmtsmt.")]
Plain = Annotated[
    bool, opt.flag("--plain", "Print lines, not a submission, for a source in WMT's XML or SGML.")
]


class Printer:
    """``instead`` is any given option that prints something other than translations."""

    def __init__(
        self,
        files: "TextFiles",
        columns: Sequence["Column"],
        name: str | None,
        plain: bool,
        instead: str | None = None,
    ) -> None:
        from nmtsmt.core.wmt.submission import Submission

        if plain and instead:
            raise UnusedOptionError("--plain", f"with {instead}")
        other = "--plain" if plain else instead
        self.submission = None if other else Submission.of(files, columns, name)
        if name is not None and not self.submission:
            reason = f"with {other}" if other else "unless the source is in WMT's XML or SGML"
            raise UnusedOptionError("--name", reason)

    def lines(self, lines: Iterable[str], shard: Shard | None = None) -> Iterable[str]:
        """What to print, given a line for each segment."""
        if not self.submission:
            return lines
        return self.submission.lines(lines, shard.of(self.submission.size) if shard else None)


def printer_for(
    files: "CandidateFiles", name: str | None, plain: bool, instead: str | None = None
) -> Printer:
    """The printer of choices among candidates. A submission has its own ids, so no JSON Lines."""
    printer = Printer(files.opened, files.columns, name, plain, instead)
    if plain and files.jsonl:
        raise UnusedOptionError("--plain", "with JSON Lines, whose ids the output keeps")
    files.jsonl = files.jsonl and not printer.submission
    return printer
