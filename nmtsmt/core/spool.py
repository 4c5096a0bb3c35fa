"""Holding a stream back until it is known to be whole, in memory or else on disk."""

import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile

from nmtsmt.core.lines import StrPath, read_lines
from nmtsmt.core.output import write_bytes

_BYTES_HELD_IN_MEMORY = 16 << 20


@contextmanager
def checked_lines(path: StrPath) -> Iterator[tuple[Iterator[str], int | None]]:
    """A file's lines and their number. A bad line stops this before any work is done.

    Lines typed at a terminal are passed on as they come, and have no number.
    """
    if str(path) == "-" and sys.stdin.isatty():
        yield read_lines(path), None
        return
    with SpooledTemporaryFile(_BYTES_HELD_IN_MEMORY) as spool:
        count = 0
        for line in read_lines(path):
            spool.write(f"{line}\n".encode())
            count += 1
        spool.seek(0)
        yield (line[:-1].decode() for line in spool), count


def write_whole(out: StrPath, chunks: Iterable[bytes]) -> None:
    """Write nothing unless every chunk comes: even on standard output, half a result would pass."""
    with write_bytes(out) as stream, SpooledTemporaryFile(_BYTES_HELD_IN_MEMORY) as spool:
        for chunk in chunks:
            spool.write(chunk)
        spool.seek(0)
        shutil.copyfileobj(spool, stream)
