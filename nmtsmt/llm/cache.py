"""The user's cache of answers, and the locks through which their processes share a server.

An answer is one file, named by a digest of its request, and written as soon as it arrives.
"""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from threading import Event
from typing import IO, Any

from nmtsmt.core.errors import InputError
from nmtsmt.llm.answers import Answer

_FORMAT = {"format": "nmtsmt-answer", "version": 1}
_POLL_SECONDS = 0.05


def digest(value: Any) -> str:
    """The same for equal JSON data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class AnswerCache:
    """Only looking into it creates nothing."""

    def __init__(self) -> None:
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.folder = home.absolute() / "nmtsmt" / "llm"

    @cached_property
    def _private_folder(self) -> Path:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        return self.folder

    def _open(self, name: str) -> IO[bytes]:
        try:
            (path := self._private_folder / name).parent.mkdir(0o700, exist_ok=True)
            return os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b")
        except OSError as error:
            raise InputError(
                f"the cache of answers cannot be written ({error.strerror})",
                path=self.folder,
                remedy="Set XDG_CACHE_HOME to a folder of your own that has room.",
            ) from None

    def find(self, key: str) -> Answer | None:
        """The answer, if there is a whole one."""
        with suppress(OSError):
            return _decoded((self.folder / _name(key)).read_bytes())
        return None

    @contextmanager
    def entry(self, key: str) -> Iterator["Entry"]:
        """The right to send a request. Whoever else wants its answer waits here for it."""
        with self._open(_name(key)) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield Entry(file)

    @contextmanager
    def slot(self, server: str, limit: int, stop: Event) -> Iterator[None]:
        """One of ``limit`` places that all processes share. With ``stop``, none is waited for."""
        for turn in count():
            with self._open(f"slots/{digest(server)[:16]}.{turn % limit}") as file:
                if _try_lock(file) or ((turn + 1) % limit == 0 and stop.wait(_POLL_SECONDS)):
                    yield
                    return


class Entry:
    """An answer's locked file. It is written in place, since a part of it is no valid JSON."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.answer = _decoded(file.read())

    def write(self, answer: Answer) -> None:
        self._file.seek(0)
        self._file.truncate()
        self._file.write(json.dumps(_FORMAT | answer._asdict(), ensure_ascii=False).encode())
        self._file.flush()
        os.fsync(self._file.fileno())


def _name(key: str) -> str:
    return f"{key[:2]}/{key[2:]}.json"


def _try_lock(file: IO[bytes]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _decoded(content: bytes) -> Answer | None:
    with suppress(ValueError, RecursionError):
        match record := json.loads(content):
            case {"text": str(text), "fault": str() | None as fault}:
                return Answer(text, fault) if _FORMAT.items() <= record.items() else None
    return None
