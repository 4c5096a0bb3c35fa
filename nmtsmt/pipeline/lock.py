"""One run at a time in a work folder."""

import fcntl
import os
import shlex
import socket
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath
from nmtsmt.core.manifest import read_manifest, write_manifest
from nmtsmt.core.ownership import claim_file

_MANIFEST, _FORMAT, _VERSION = "work.json", "nmtsmt-work", 1
_LOCK = ".lock"

_held: dict[tuple[Path, int], str] = {}


def is_work_folder(work: Path) -> bool:
    """Whether a run has used this folder. Stops if its format is newer than ours."""
    if not (work / _MANIFEST).exists():
        return False
    read_manifest(work / _MANIFEST, _FORMAT, _VERSION)
    return True


def claim_work(work: Path, steps: Iterable[str], inputs: Sequence[Path], force: bool) -> None:
    """Stop if a folder that no run has used holds files where a run keeps its records."""
    if work.is_file():
        raise InputError("is a file", path=work, remedy="Name a folder to work in.")
    if is_work_folder(work):
        return
    for name in (_LOCK, "cache/index.json", *(f"logs/{step}.log" for step in steps)):
        claim_file(work / name, "of an earlier run", _is_cache_index, inputs, force=force)


def _is_cache_index(path: Path) -> bool:
    """A cache may have been copied from another work folder."""
    return bool(read_manifest(path, "nmtsmt-cache", _VERSION))


@contextmanager
def work_lock(work: StrPath) -> Iterator[str]:
    """Create the work folder if need be and hold it, yielding a name for this holding.

    The holder may enter again. The system frees the lock when its process dies, however it dies.
    """
    folder = Path(work).resolve()
    holder = (folder, threading.get_ident())
    if holder in _held:
        yield _held[holder]
        return
    if folder.is_file():
        raise InputError("is a file", path=work, remedy="Name a folder to work in.")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / _LOCK).open("a+", encoding="utf-8", errors="replace") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.seek(0)
            raise InputError(
                f"another run is using this work folder: {file.read() or 'it has just started'}",
                path=work,
                remedy="Wait for it, stop it, or name another folder.",
            ) from None
        if not is_work_folder(folder):
            write_manifest(folder / _MANIFEST, _FORMAT, _VERSION, {})
        file.truncate(0)
        file.write(
            f"process {os.getpid()} on {socket.gethostname()}, "
            f"since {time.strftime('%Y-%m-%d %H:%M:%S')} ({shlex.join(sys.argv)})"
        )
        file.flush()
        _held[holder] = os.urandom(8).hex()
        try:
            yield _held[holder]
        finally:
            del _held[holder]
            file.truncate(0)
