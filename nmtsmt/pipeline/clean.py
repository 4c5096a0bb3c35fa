"""Frees the space in a work folder that its latest run does not need."""

from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.listing import files_under
from nmtsmt.pipeline.cache import Cache
from nmtsmt.pipeline.files import remove, unfinished_writes
from nmtsmt.pipeline.lock import is_work_folder, work_lock


def clean_work(work: Path) -> int:
    """Remove stale cache entries and leftovers of killed runs; return the bytes that they held."""
    if not is_work_folder(work):
        raise InputError(
            "is not a work folder", path=work, remedy="Name the folder that a run had as --work."
        )
    with work_lock(work):
        cache = Cache(work)
        stale = cache.stale_paths()
        for folder in (work, work / "outputs", cache.folder):
            stale += unfinished_writes(folder)
        freed = sum(file.lstat().st_size for path in stale for file in files_under(path).values())
        for path in stale:
            remove(path)
    return freed
