"""Keeping an untrusted model folder from leading to other files."""

import os
import re
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath


def names_a_path(model: str) -> bool:
    """Whether this cannot be the id of a model on the hub."""
    return model.startswith((".", "/", "~")) or ".." in model


def is_hub_name(model: str) -> bool:
    """Whether this is ``OWNER/NAME``."""
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model))


def stays_inside(name: str) -> bool:
    """Whether this relative path leads below any folder that it is joined to."""
    return not Path(name).is_absolute() and ".." not in Path(name).parts


def require_inside(folder: Path, path: Path, named_by: StrPath) -> Path:
    """``path``, unless the file ``named_by`` has thereby named something outside ``folder``."""
    inner, outer = (Path(os.path.normpath(place.absolute())) for place in (path, folder))
    # Past a link, .. need not lead where it seems to.
    climbs = path.parts.count("..") > folder.parts.count("..")
    if not inner.is_relative_to(outer) or (climbs and not _really_inside(folder, path)):
        raise InputError(
            f"the path {path} leaves the model folder",
            path=named_by,
            remedy="Copy that file into the folder and name it there, if you trust it.",
        )
    return path


def check_entries(folder: Path) -> None:
    """Stop at a link that leaves the folder, and at a device or pipe in it."""
    for path in folder.rglob("*"):
        if path.is_symlink() and not _really_inside(folder, path):
            raise InputError(
                "is a link that leaves the model folder",
                path=path,
                remedy="Replace it with a copy of the file, if you trust it.",
            )
        if not (path.is_file() or path.is_dir()):
            raise InputError("is neither a file nor a folder", path=path, remedy="Remove it.")


def _really_inside(folder: Path, path: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))
