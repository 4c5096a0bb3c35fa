"""Writes large model files, compressing on several threads."""

import gzip
import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from nmtsmt.core.lines import StrPath
from nmtsmt.core.output import atomic_path, write_bytes
from nmtsmt.core.threads import ThreadPool


@contextmanager
def write_blocks(path: StrPath, threads: int) -> Iterator[Callable[[bytes], object]]:
    """Yield a function that appends a block to a file, which appears whole or not at all.

    In a ``.gz`` file each block is a gzip member of its own; readers join them unasked.
    """
    if Path(path).suffix != ".gz":
        with write_bytes(path) as stream:
            yield stream.write
        return
    pending: deque[Callable[[], bytes]] = deque()
    with (
        atomic_path(path) as temporary,
        temporary.open("wb") as file,
        ThreadPool(threads) as pool,
    ):

        def write(block: bytes) -> None:
            pending.append(pool.submit(lambda: gzip.compress(block, compresslevel=1, mtime=0)))
            if len(pending) >= threads:
                file.write(pending.popleft()())

        yield write
        file.writelines(member() for member in pending)
        file.flush()
        os.fsync(file.fileno())
