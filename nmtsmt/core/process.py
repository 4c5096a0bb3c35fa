"""The one way to run an outside program: no shell, a log, and a check of what came back."""

import logging
import os
import shlex
import signal
import subprocess
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import psutil

from nmtsmt.core.errors import MissingDependencyError, ProgramError
from nmtsmt.core.interrupts import tie_to_this_process
from nmtsmt.core.lines import StrPath, open_bytes
from nmtsmt.core.output import atomic_path

Argument = str | int | float | PathLike[str]

# Outside the package's logger, so that it reaches a step's log file but not a user's terminal.
transcript = logging.getLogger("nmtsmt_programs")
transcript.setLevel(logging.INFO)

_LAST_LINES = 12
_LONGEST_MESSAGE = 2000


def run_program(
    arguments: Sequence[Argument],
    *,
    stdin: StrPath | Iterable[str] | None = None,
    stdout: StrPath | None = None,
    expect_lines: int | None = None,
    makes: Iterable[StrPath] = (),
    cwd: StrPath | None = None,
    env: Mapping[str, str] | None = None,
    on_message: Callable[[str], None] | None = None,
    name: str | None = None,
) -> None:
    """Run a program to its end, and raise ``ProgramError`` unless all went well.

    ``stdin`` is a file's path or some lines. ``stdout`` is a file, which appears only on success,
    and must then have ``expect_lines`` lines. The files in ``makes`` must exist afterwards. Every
    other line that the program prints is logged and given to ``on_message``. ``env`` adds to the
    environment, and ``name`` is what errors call the program.
    """
    if expect_lines is not None and stdout is None:
        raise ValueError("only the lines of stdout can be counted")
    command = [str(argument) for argument in arguments]
    name = name or Path(command[0]).name
    transcript.info("$ %s", shlex.join(command))
    last: deque[str] = deque(maxlen=_LAST_LINES)

    def receive(message: str) -> None:
        transcript.info("%s: %s", name, message)
        last.append(message)
        if on_message:
            on_message(message)

    def failure(fault: str) -> ProgramError:
        ending = ["Its last messages:", *(f"  {line}" for line in last)] if last else []
        return ProgramError(
            "\n".join([f"{name} {fault}.", f"Command: {shlex.join(command)}", *ending])
        )

    with ExitStack() as stack:
        source = stack.enter_context(_open_input(stdin))
        draft = None if stdout is None else stack.enter_context(atomic_path(stdout))
        sink = None if draft is None else stack.enter_context(draft.open("wb"))
        try:
            process = subprocess.Popen(
                command,
                stdin=source,
                stdout=sink or subprocess.PIPE,
                stderr=subprocess.PIPE if sink else subprocess.STDOUT,
                cwd=cwd,
                env={**os.environ, **(env or {})},
                preexec_fn=tie_to_this_process(),
            )
        except OSError as error:
            raise MissingDependencyError(
                f"{command[0]} cannot be started ({error.strerror}). "
                "`nmtsmt doctor` says what is missing and how to get it."
            ) from None
        if status := _follow(process, receive):
            raise failure(_describe_status(status))
        for file in makes:
            if not Path(file).exists():
                raise failure(f"ended without writing {Path(file).name}")
        if draft and expect_lines is not None and (found := _count_lines(draft)) != expect_lines:
            raise failure(_describe_counts(found, expect_lines))


def check_count(name: str, found: int, expected: int) -> None:
    """Stop if a program gave another number of results than it had inputs."""
    if found != expected:
        raise ProgramError(f"{name} {_describe_counts(found, expected)}.")


def _describe_counts(found: int, expected: int) -> str:
    return f"gave {found} results for {expected} inputs"


def _describe_status(status: int) -> str:
    if status > 0:
        return f"failed with exit code {status}"
    hint = "; it may have run out of memory" if -status == signal.SIGKILL else ""
    return f"was ended by signal {-status} ({signal.strsignal(-status)}){hint}"


def _open_input(stdin: StrPath | Iterable[str] | None) -> IO[bytes]:
    """Always a file: writing to a pipe while reading from another could block both sides."""
    if stdin is None or isinstance(stdin, str | PathLike):
        return Path(stdin or os.devnull).open("rb")
    file = TemporaryFile()  # noqa: SIM115 - the caller closes it.
    file.writelines(f"{line}\n".encode() for line in stdin)
    file.seek(0)
    return file


def _follow(process: subprocess.Popen[bytes], receive: Callable[[str], None]) -> int:
    """Pass on its messages until it ends, and return its status."""
    with process:
        try:
            messages = process.stderr or process.stdout
            while messages and (line := messages.readline(_LONGEST_MESSAGE)):
                if message := line.decode(errors="replace").rstrip():
                    receive(message)
            return process.wait()
        except BaseException:
            _kill_with_children(process.pid)
            raise


def _kill_with_children(pid: int) -> None:
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.Error):
                process.kill()


def _count_lines(path: Path) -> int:
    with open_bytes(path) as stream:
        return sum(1 for _ in stream)
