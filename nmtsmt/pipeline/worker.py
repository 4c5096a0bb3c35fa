"""Calls a job's function, inside the process that the supervisor made for it."""

import fcntl
import inspect
import logging
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name

from nmtsmt.core.errors import (
    GpuMemoryError,
    NmtsmtError,
    ProgramError,
    is_disk_full,
    is_gpu_full,
)
from nmtsmt.core.lines import set_user_encoding
from nmtsmt.core.listing import file_digest, files_under
from nmtsmt.core.progress import listening
from nmtsmt.pipeline.files import remove, unfinished_writes
from nmtsmt.pipeline.job import EXPLAINED_ERRORS, Event, Job, decode_argument


class _Warnings(logging.Handler):
    """Passes on warnings, and other records that are logged with ``extra={"news": True}``."""

    def __init__(self, send: Callable[[Event], None]) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._send({"kind": "warning", "message": record.getMessage()})
        elif getattr(record, "news", False):
            self._send({"kind": "news", "message": record.getMessage()})


def run_job(job: Job, send: Callable[[Event], None]) -> int:
    """Run the job, telling ``send`` of its progress and result; return the exit status."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%H:%M:%S")
    for package in ("nmtsmt", job.function.partition(":")[0].partition(".")[0]):
        logging.getLogger(package).setLevel(logging.INFO)
    logging.getLogger().addHandler(_Warnings(send))

    def report(description: str, done: float, total: float | None) -> None:
        send({"kind": "progress", "description": description, "done": done, "total": total})

    try:
        with Path(job.lock).open("r+") as lock, listening(report):
            fcntl.flock(lock, fcntl.LOCK_EX)  # An earlier attempt may still be dying.
            # Through the same descriptor: on some file systems, closing another drops the lock.
            if lock.read() != job.attempt:
                raise ProgramError("a later attempt has taken over")
            resumed = _prepare_folders(job)
            _call(job)
            send({"kind": "files", "files": _seal(Path(job.out)), "resumed": resumed})
    except Exception as failure:
        error = GpuMemoryError() if is_gpu_full(failure) else failure
        message = _describe(error)
        explained = [kind for kind in EXPLAINED_ERRORS if isinstance(error, kind)]
        send({"kind": "error", "message": message, "type": explained and explained[0].__name__})
        if not isinstance(error, NmtsmtError) and not is_disk_full(error):
            traceback.print_tb(error.__traceback__)
        if error is not failure:
            print(failure, file=sys.stderr)  # How much was wanted, and who holds the rest.
        print(message, file=sys.stderr)
        return 1
    return 0


def _prepare_folders(job: Job) -> bool:
    """Make the folders; say whether an earlier attempt left something to resume from."""
    out, scratch = Path(job.out), Path(job.scratch)
    for leftover in (scratch, *unfinished_writes(out, recursive=True)):
        remove(leftover)
    scratch.mkdir()
    out.mkdir(exist_ok=True)
    return any(out.iterdir())


def _call(job: Job) -> None:
    set_user_encoding(job.encoding)
    function = resolve_name(job.function)
    arguments = decode_argument(job.arguments)
    if "threads" in inspect.signature(function).parameters:
        arguments.setdefault("threads", job.threads)
    function(Path(job.out), **arguments)


def _seal(out: Path) -> dict[str, tuple[str, int]]:
    """Each file's digest and size. A full network disk may only tell when a file is synced."""
    files = {}
    for name, file in files_under(out).items():
        with file.open("rb") as stream:
            os.fsync(stream.fileno())
        files[name] = (file_digest(file), file.stat().st_size)
    return files


def _describe(error: Exception) -> str:
    if is_disk_full(error):
        return f"the disk is full ({error}). Free some space, then run again to resume."
    return str(error) if isinstance(error, NmtsmtError) else f"{type(error).__name__}: {error}"
