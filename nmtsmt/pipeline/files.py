"""Removing files and folders, and finding those that a killed writer left."""

import shutil
from pathlib import Path


def remove(path: Path) -> None:
    """Remove a file or folder if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def unfinished_writes(folder: Path, *, recursive: bool = False) -> list[Path]:
    """The temporary files and folders of ``core.output`` in ``folder``."""
    pattern = f".tmp-{'[0-9a-f]' * 8}-*"
    return list(folder.rglob(pattern) if recursive else folder.glob(pattern))
