"""Outside systems: any command that reads and writes lines, or its saved outputs.

A model folder knows only such a system's name. Whoever translates supplies the rest.
"""

import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, count_lines, read_lines
from nmtsmt.core.output import write_lines
from nmtsmt.core.process import run_program

Command = str | Sequence[str]

_SHELL_OPERATORS = {"|", "||", "&", "&&", ";", "<", ">", ">>", "2>", "2>&1"}


def split_command(command: Command) -> tuple[str, ...]:
    """A command's arguments. One string is split at spaces, and may use quotes as in a shell."""
    if isinstance(command, str):
        try:
            arguments = shlex.split(command)
        except ValueError as error:
            raise ValueError(f"the command cannot be split ({error}). Check its quotes.") from None
        if operators := _SHELL_OPERATORS.intersection(shlex.split(command, posix=False)):
            raise ValueError(
                f"the command has a {min(operators)}, but no shell runs it. Put it in a script."
            )
    else:
        arguments = list(map(str, command))
    if not arguments or not arguments[0] or any("\0" in argument for argument in arguments):
        raise ValueError("the command names no program. Give one, and its arguments.")
    return tuple(arguments)


def check_program(name: str, command: Sequence[str]) -> None:
    """Stop unless the command's program can be started from the current folder."""
    if not shutil.which(command[0]):
        raise InputError(
            f"the command of {name} starts with {command[0]!r}, which is no executable program",
            remedy="Put it on the PATH, or give its path. A script may need its interpreter first.",
        )


def run_command(name: str, command: Sequence[str], source: Path, out: Path) -> None:
    """Have a command translate the lines of a UTF-8 file, all in one call."""
    check_program(name, command)
    lines = count_lines(source, "utf-8")
    # Many programs also end a line at a carriage return or U+2028, and would lose their place.
    sent = (" ".join(line.splitlines()) for line in read_lines(source, "utf-8"))
    run_program(command, stdin=sent, stdout=out, expect_lines=lines, name=name)
    try:
        count_lines(out, "utf-8")
    except InputError as error:
        cause = str(error).removeprefix(f"{out}, ").partition(". ")[0].replace("the file", "it")
        raise InputError(
            f"the output of {name}, {cause}", remedy="Have it write UTF-8, a translation a line."
        ) from None


def check_length(name: str, found: int, expected: int, path: StrPath | None = None) -> None:
    """Stop unless a system's saved outputs have a line for each source."""
    if found != expected:
        raise InputError(
            f"there are {found} translations by {name}, and {expected} lines to translate",
            path=path,
            remedy="Give what it made of that very text, a line for each line.",
        )


@contextmanager
def translated(
    lines: Iterable[str],
    commands: Mapping[str, Sequence[str]],
    outputs: Mapping[str, Iterable[str]],
) -> Iterator[tuple[Iterable[str], dict[str, Iterator[str]]]]:
    """The lines again, and each system's translations, all known to be complete."""
    if not commands and not outputs:
        yield lines, {}
        return
    with TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        count = _save(source, lines)
        files = {name: Path(scratch, str(i)) for i, name in enumerate([*outputs, *commands])}
        for name, translations in outputs.items():
            check_length(name, _save(files[name], translations), count)
        for name, command in commands.items():
            run_command(name, command, source, files[name])
        yield read_lines(source, "utf-8"), {n: read_lines(f, "utf-8") for n, f in files.items()}


def _save(path: Path, lines: Iterable[str]) -> int:
    return write_lines(path, (line.removesuffix("\n").replace("\n", " ") for line in lines))
