"""Putting a step's files elsewhere without copying gigabytes."""

import filecmp
import shutil
from contextlib import suppress
from pathlib import Path

_LINK_FROM_BYTES = 1 << 24


def link_files(source: Path, destination: Path) -> None:
    """Copy a file or a folder's files, making hard links to the large ones.

    Small files are the ones that people edit, and an edit must not reach the cache.
    """
    for name in _file_names(source):
        original, copy = source / name, destination / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.unlink(missing_ok=True)
        if original.stat().st_size >= _LINK_FROM_BYTES:
            with suppress(OSError):  # Not every file system has hard links.
                copy.hardlink_to(original)
                continue
        shutil.copy2(original, copy)


def same_files(first: Path, second: Path) -> bool:
    """Whether two folders hold the same files. Equal size and time are taken as equal content."""
    names = _file_names(first)
    return names == _file_names(second) and all(filecmp.cmp(first / n, second / n) for n in names)


def _file_names(path: Path) -> list[Path]:
    """Relative paths; that of a single file is ``.``."""
    return sorted(file.relative_to(path) for file in (path, *path.rglob("*")) if file.is_file())
