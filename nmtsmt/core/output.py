"""The one way out for files: each appears whole under its name, or not at all."""

import gzip
import lzma
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, cast

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, batched

SPOOLED_IN_MEMORY = 16 << 20
"""How many bytes of a stream that is held back stay in memory; the rest go to disk."""


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a temporary name beside ``path``, with the same suffix; rename it on success."""
    final = Path(path)
    if final.is_dir():
        raise InputError("is a folder", path=path, remedy="Name a file to write.")
    if final.exists() and not final.is_file():
        raise InputError(
            "is a device or a pipe, which a finished file must not replace",
            path=path,
            remedy="Name an ordinary file.",
        )
    target = final.resolve()  # A link stays a link.
    temporary = _sibling(target.with_name(final.name))
    try:
        yield temporary
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def staging_directory(path: StrPath, name: str = "files") -> Iterator[Path]:
    """Yield a temporary folder inside ``path``, for files that move up once they are all whole.

    Folders that were made for it, and are still empty afterwards, are removed again.
    """
    folder = Path(path)
    new = list(takewhile(lambda place: not place.exists(), (folder, *folder.parents)))
    temporary = _sibling(folder / name)
    temporary.mkdir()
    try:
        yield temporary
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
        with suppress(OSError):
            for place in new:
                place.rmdir()


def _sibling(final: Path) -> Path:
    final.parent.mkdir(parents=True, exist_ok=True)
    return final.with_name(f".tmp-{secrets.token_hex(4)}-{final.name}")


@contextmanager
def write_bytes(path: StrPath) -> Iterator[IO[bytes]]:
    """Open a file for atomic writing, compressing by its suffix; ``-`` is standard output."""
    if str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with atomic_path(path) as temporary, temporary.open("wb") as raw:
        with suppress(OSError):  # A file that is replaced stays as private as it was.
            shutil.copymode(path, temporary)
        if temporary.suffix == ".gz":
            # No name or time in the header: equal content gives equal bytes, and equal cache keys.
            with gzip.GzipFile("", "wb", compresslevel=1, fileobj=raw, mtime=0) as packed:
                yield cast(IO[bytes], packed)
        elif temporary.suffix == ".xz":
            with lzma.open(raw, "wb", preset=1) as packed_xz:
                yield cast(IO[bytes], packed_xz)
        else:
            yield raw
        raw.flush()
        os.fsync(raw.fileno())


def write_lines(path: StrPath, lines: Iterable[str]) -> int:
    """Write UTF-8 lines atomically and return their number."""
    count = 0
    with write_bytes(path) as stream:
        for batch in batched(lines, 1 if str(path) == "-" else 1024):
            text = "\n".join(batch) + "\n"
            if text.count("\n") != len(batch):
                raise ValueError(f"a line for {path} holds a line feed")
            stream.write(text.encode())
            count += len(batch)
    return count


def write_parallel(paths: Sequence[StrPath], rows: Iterable[Sequence[str]]) -> int:
    """Write each row's lines to the files, side by side, and return the number of rows."""
    count = 0
    with ExitStack() as stack:
        streams = [stack.enter_context(write_bytes(path)) for path in paths]
        for row in rows:
            for stream, line in zip(streams, row, strict=True):
                stream.write(f"{line}\n".encode())
            count += 1
    return count


def write_text(path: StrPath, text: str) -> None:
    """Write a whole UTF-8 file atomically."""
    with write_bytes(path) as stream:
        stream.write(text.encode())


def write_whole(out: StrPath, chunks: Iterable[bytes]) -> None:
    """Write nothing unless every chunk comes: even on standard output, half a result would pass."""
    with write_bytes(out) as stream, SpooledTemporaryFile(SPOOLED_IN_MEMORY) as spool:
        for chunk in chunks:
            spool.write(chunk)
        spool.seek(0)
        shutil.copyfileobj(spool, stream)
