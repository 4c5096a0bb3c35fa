"""A user's memory is compiled at its first use, into a cache that nobody else can read."""

import hashlib
import json
import logging
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import open_bytes, user_encoding
from nmtsmt.core.listing import file_digest
from nmtsmt.core.progress import track
from nmtsmt.text.corpus.formats import corpus_files
from nmtsmt.text.known.memory import Memory, preferred
from nmtsmt.text.known.reading import Languages, usable_units

logger = logging.getLogger(__name__)

_VERSION = 2
"""Raise it when the same files start to give another memory."""
_UNUSED_SECONDS = 30 * 24 * 3600


def open_memory(path: Path, languages: Languages) -> Memory:
    """The memory in a file or folder. The cache goes by the files' content."""
    files = corpus_files([path])
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    place = _digest([str(path.resolve()), languages, user_encoding()])
    state = _state(files)
    folder = home / "nmtsmt" / "memories" / f"{place}-{state}"
    with suppress(InputError):
        memory = Memory.load(folder)
        with suppress(OSError):
            os.utime(folder)
        return memory
    memory = Memory.of(preferred(track(usable_units(files, languages), "Reading the memory")))
    try:
        if _state(files) == state:
            _store(memory, folder, place)
    except OSError as error:
        warning = "%s cannot be written (%s), so %s will be compiled again. Set XDG_CACHE_HOME."
        logger.warning(warning, folder.parent, error.strerror, path)
    return memory


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:24]


def _state(files: list[Path]) -> str:
    for file in files:
        with open_bytes(file):  # Names one that cannot be read.
            pass
    return _digest([_VERSION, *((str(file.resolve()), file_digest(file)) for file in files)])


def _store(memory: Memory, folder: Path, place: str) -> None:
    """In place of the same files' earlier states, and of memories that are no longer used."""
    cache = folder.parent
    cache.mkdir(0o700, parents=True, exist_ok=True)
    cache.chmod(0o700)
    for other in cache.iterdir():
        with suppress(FileNotFoundError):
            unused = time.time() - other.stat().st_mtime > _UNUSED_SECONDS
            if unused or other.name.startswith(place):
                shutil.rmtree(other, ignore_errors=True)
    with TemporaryDirectory(dir=cache) as scratch:
        (draft := Path(scratch, "memory")).mkdir(0o700)
        memory.save(draft)
        for file in draft.iterdir():
            file.chmod(0o600)
        with suppress(OSError):  # Another process has stored the same.
            draft.rename(folder)
