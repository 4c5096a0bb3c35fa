"""A model's files: which a moses.ini stands for, reading their text, and their compiled cache."""

import atexit
import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import MAX_LINE_CHARACTERS, StrPath, open_bytes
from nmtsmt.core.output import atomic_path
from nmtsmt.core.progress import Progress
from nmtsmt.smt.ini import NGRAM_MODELS, Feature, MosesIni

KENLM_MAGIC = b"mmap lm http://kheafield.com/code"
logger = logging.getLogger(__name__)

_BLOCK_BYTES = 1 << 20


def stored_file(feature: Feature) -> Path:
    """A feature's file. As in Moses, a table's path may leave out ``.gz``."""
    packed = Path(f"{feature.file}.gz")
    is_table = feature.kind not in NGRAM_MODELS
    return packed if is_table and not feature.file.exists() and packed.exists() else feature.file


def _first_bytes(feature: Feature) -> bytes:
    with open_bytes(stored_file(feature)) as stream:
        return stream.read(256)


def is_kenlm_binary(feature: Feature) -> bool:
    """Whether this is an n-gram model in KenLM's binary format."""
    return feature.kind in NGRAM_MODELS and _first_bytes(feature).startswith(KENLM_MAGIC)


def check_text_model(ini: MosesIni) -> None:
    """Stop at a file that Moses cannot read, such as one compiled for the built-in decoder."""
    for feature in ini.features:
        if not feature.path or feature.compact or is_kenlm_binary(feature):
            continue
        if b"\0" in _first_bytes(feature):
            raise InputError(
                "is a compiled file, which Moses cannot read",
                path=feature.file,
                remedy="Give the model's text form, or use the built-in engine.",
            )


def refuse_compact_tables(ini: MosesIni) -> None:
    """Stop at a table that only Moses can read."""
    for feature in ini.features:
        if feature.compact:
            raise InputError(
                "is one of Moses' compact tables, which the built-in decoder cannot read",
                path=feature.file,
                remedy="Name the text table in moses.ini, or let Moses decode: "
                "--engine moses, or smt.engine=moses in a recipe.",
            )


def read_blocks(path: StrPath) -> Iterator[bytes]:
    """Yield a UTF-8 file as blocks of whole lines, without an opening BOM."""
    progress = Progress(f"Compiling {Path(path).name}")
    lines = 0
    with open_bytes(path) as stream:
        while block := stream.read(_BLOCK_BYTES):
            block += (rest := stream.readline(MAX_LINE_CHARACTERS))
            if not lines:
                block = block.removeprefix("\ufeff".encode())
            if (fault := _first_fault(block)) >= 0:
                raise InputError(
                    "the file is not UTF-8 text",
                    path=path,
                    line=lines + block.count(b"\n", 0, fault) + 1,
                    remedy="Give the model's text form, saved as UTF-8.",
                )
            count = block.count(b"\n")
            lines += count
            if len(rest) == MAX_LINE_CHARACTERS and not rest.endswith(b"\n"):
                raise InputError("the line is too long for a model file", path=path, line=lines + 1)
            yield block
            progress.advance(count)


def _first_fault(block: bytes) -> int:
    try:
        block.decode()
    except UnicodeDecodeError as error:
        return error.start
    return block.find(b"\0")


def starts_with(path: StrPath, magic: bytes) -> bool:
    """Whether a regular file starts with these bytes."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(len(magic)) == magic


def link_or_copy(source: StrPath, out: StrPath, *, link: bool = True) -> None:
    """Give a compiled file a second name. Sharing is safe, as none is ever changed in place."""
    with atomic_path(out) as temporary:
        with suppress(OSError):
            if link:
                os.link(Path(source).resolve(), temporary)
                return
        shutil.copyfile(source, temporary)


def cached(text_file: StrPath, variant: str, compile_to: Callable[[Path], None]) -> Path:
    """The compiled form of a text file, made now unless the cache has it for the file as it is."""
    try:
        status = Path(text_file).stat()
    except OSError as error:
        raise InputError(
            f"cannot be read ({error.strerror})", path=text_file, remedy="Check the path."
        ) from None
    source = Path(text_file).resolve()
    root = _cache_folder()
    folder = root / hashlib.sha256(os.fsencode(source)).hexdigest()[:24]
    # Unlike the modification time, the change time cannot be set back by copying.
    stamp = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}-"
    compiled = folder / f"{stamp}{variant}.bin"
    if not compiled.exists():
        _remove_orphans(root)
        folder.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            (folder / "source").symlink_to(source)
        for old in folder.glob("*.bin"):
            if stamp not in old.name:
                old.unlink(missing_ok=True)
        logger.info("Compiling %s into %s, for this and later runs.", text_file, root)
        compile_to(compiled)
    return compiled


def _remove_orphans(root: Path) -> None:
    """Delete what was compiled from files that are gone."""
    for folder in root.iterdir():
        link = folder / "source"
        with suppress(OSError):
            if link.is_symlink() and not link.exists():
                shutil.rmtree(folder, ignore_errors=True)


def _cache_folder() -> Path:
    with suppress(OSError, RuntimeError):
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        folder = home / "nmtsmt" / "compiled"
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    return _temporary_cache()


@cache
def _temporary_cache() -> Path:
    logger.warning(
        "The cache folder cannot be written, so text models are compiled on every run. "
        "Set XDG_CACHE_HOME to a folder that can be."
    )
    folder = tempfile.mkdtemp(prefix="nmtsmt-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
