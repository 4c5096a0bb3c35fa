"""Digests of files' content, and of the user's inputs in particular."""

import hashlib
import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nmtsmt.core.errors import InputError
from nmtsmt.core.listing import SECONDS_TO_SETTLE, file_digest, files_under


def digest_of(data: Any) -> str:
    """The digest of JSON data."""
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()


def tree_digest(digests: Mapping[str, str]) -> str:
    """One digest for a file or folder, from its files' digests by relative name."""
    return digest_of(sorted(digests.items()))


class UserInputs:
    """Hashes each of the user's inputs once in a run, and notices if it changes afterwards.

    ``earlier`` is a former run's ``remembered``: a file that is untouched since is not read again.
    """

    def __init__(self, earlier: Mapping[str, str]) -> None:
        self.remembered: dict[str, str] = {}
        self._earlier = earlier
        self._digests: dict[Path, str] = {}
        self._stamps: dict[Path, object] = {}

    def digest(self, path: Path) -> str:
        """The digest of a file or folder as this run first saw it."""
        if path not in self._digests:
            try:
                self._stamps[path] = _stamp(path)
                digests = {name: self._read(file) for name, file in files_under(path).items()}
            except OSError as error:
                raise InputError(
                    f"cannot be read ({error.strerror})",
                    path=error.filename or path,
                    remedy="Check the path.",
                ) from None
            self._digests[path] = tree_digest(digests)
        return self._digests[path]

    def changed(self, path: Path) -> bool:
        """Whether ``path`` was written to, replaced or removed after it was hashed."""
        try:
            return _stamp(path) != self._stamps[path]
        except OSError:
            return True

    def _read(self, file: Path) -> str:
        if not file.is_file():
            raise InputError(
                "is not an ordinary file, so it cannot be read twice",
                path=file,
                remedy="Save its content in a file.",
            )
        changed_at = file.stat().st_ctime
        settled = time.time() - changed_at > SECONDS_TO_SETTLE
        identity = digest_of([str(file.resolve()), changed_at, _stamp(file)])
        digest = self._earlier.get(identity) or file_digest(file)
        if settled:
            self.remembered[identity] = digest
        return digest


def _stamp(path: Path) -> list[tuple[str, int, int, int]]:
    stats = {name: file.stat() for name, file in files_under(path).items()}
    return [(name, stat.st_ino, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()]
