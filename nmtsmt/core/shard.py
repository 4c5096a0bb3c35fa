"""One part of a command's input, for job arrays. The parts' outputs join to the whole."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import NamedTuple, Self

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_lines
from nmtsmt.core.output import SPOOLED_IN_MEMORY


class Shard(NamedTuple):
    """Part ``number`` of ``parts`` runs of consecutive segments, counted from 1."""

    number: int = 1
    parts: int = 1

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read ``I/N``."""
        match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(
                f"{text!r} is not a shard", remedy="Write I/N with I from 1 to N, like 2/8."
            )
        return cls(int(match[1]), int(match[2]))

    def of(self, total: int) -> range:
        """This shard's ids among ``total`` segments."""
        return range(total * (self.number - 1) // self.parts, total * self.number // self.parts)


class Lines(NamedTuple):
    """A shard's lines, the id of its first, their number, and that of the whole input's."""

    lines: Iterator[str]
    first_id: int
    size: int | None
    total: int | None


@contextmanager
def shard_lines(
    path: StrPath, shard: Shard | None = None, read: Iterable[str] | None = None
) -> Iterator[Lines]:
    """One shard of a source, or else all of it. A bad line stops this before any work is done.

    Lines typed at a terminal are passed on as they come, and have no number. ``read`` has the
    file's lines, if it is open already.
    """
    from nmtsmt.core.wmt.files import TextFiles

    if str(path) == "-" and sys.stdin.isatty():
        if shard:
            raise InputError("typed lines cannot be cut into shards", remedy="Give a file.")
        yield Lines(read_lines(path), 0, None, None)
        return
    whole = TextFiles().columns([(path, "source")])[0] if read is None else read
    with spooled(whole) as (lines, total):
        ids = (shard or Shard()).of(total)
        yield Lines(islice(lines, ids.start, ids.stop), ids.start, len(ids), total)


@contextmanager
def spooled(lines: Iterable[str]) -> Iterator[tuple[Iterator[str], int]]:
    """The lines again, once all have been read, and their number."""
    with SpooledTemporaryFile(SPOOLED_IN_MEMORY) as spool:
        total = 0
        for line in lines:
            spool.write(f"{line}\n".encode())
            total += 1
        spool.seek(0)
        yield (line[:-1].decode() for line in spool), total
