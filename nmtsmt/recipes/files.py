"""Putting a step's files elsewhere without copying gigabytes."""

import shutil
from contextlib import suppress
from pathlib import Path

from nmtsmt.core.listing import files_under

_LINK_FROM_BYTES = 1 << 24


def link_files(source: Path, destination: Path, *, link: bool = True) -> None:
    """Copy a file or a folder's files, making hard links to the large ones.

    Small files are the ones that people edit, and an edit must not reach the cache. Nor must a
    change to a user's own file, so those are taken without a ``link``.
    """
    for name, original in files_under(source).items():
        copy = destination / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.unlink(missing_ok=True)
        if link and original.stat().st_size >= _LINK_FROM_BYTES:
            with suppress(OSError):  # Not every file system has hard links.
                copy.hardlink_to(original.resolve())
                continue
        shutil.copy2(original, copy)


def copy_path(out: Path, path: Path, name: str) -> None:
    """The step that takes a user's file or folder into the cache."""
    link_files(path, out / name, link=False)
