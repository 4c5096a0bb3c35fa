"""Scratch folders whose names are safe for Moses' scripts, which paste paths into a shell."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.moses_wrappers.installation import Moses

_SAFE_PATH = re.compile(r"[A-Za-z0-9_./-]+")


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """An empty folder in ``parent``. Its name lets a resumed step clear what a kill left."""
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".tmp-00000000-", dir=parent) as name:
        yield Path(name).resolve()


@contextmanager
def safe_workspace(moses: Moses, parent: Path) -> Iterator[tuple[Moses, Path]]:
    """Yield the same Moses and an empty folder on the disk of ``parent``, both by safe paths."""
    with (
        scratch_folder(parent) as scratch,
        tempfile.TemporaryDirectory(prefix="nmtsmt-", dir=_safe_temporary_folder()) as name,
    ):
        safe = Path(name)
        (safe / "work").symlink_to(scratch)
        if not _is_safe(moses.home) or not _is_safe((moses.home / "scripts").resolve()):
            for folder in ("bin", "training-tools"):
                (safe / folder).symlink_to(moses.home / folder)
            # The scripts find each other by their real paths, so a link would not do.
            for folder in ("scripts/training", "scripts/generic"):
                shutil.copytree(moses.home / folder, safe / folder, ignore_dangling_symlinks=True)
            moses = Moses(safe)
        yield moses, safe / "work"


def _is_safe(path: Path) -> bool:
    return bool(_SAFE_PATH.fullmatch(str(path)))


def _safe_temporary_folder() -> Path:
    for name in (tempfile.gettempdir(), "/tmp", "/var/tmp"):
        folder = Path(name).resolve()
        if _is_safe(folder) and os.access(folder, os.W_OK):
            return folder
    raise InputError(
        "Moses' scripts need a temporary folder whose path has only letters, digits and _ . / -",
        remedy="Set TMPDIR to such a folder.",
    )
