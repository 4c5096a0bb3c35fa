"""One part of a command's input, for job arrays. The parts' outputs join to the whole."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, Self

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath
from nmtsmt.core.spool import checked_lines

if TYPE_CHECKING:
    from nmtsmt.core.nbest import NBest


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
def shard_lines(path: StrPath, shard: Shard | None) -> Iterator[Lines]:
    """As ``checked_lines``, for one shard of the file or else all of it."""
    with checked_lines(path) as (lines, total):
        if shard is None:
            yield Lines(lines, 0, total, total)
        elif total is None:
            raise InputError("typed lines cannot be cut into shards", remedy="Give a file.")
        else:
            ids = shard.of(total)
            yield Lines(islice(lines, ids.start, ids.stop), ids.start, len(ids), total)


def blocks_within(blocks: Iterable["NBest"], ids: range) -> Iterator["NBest"]:
    """What lies within ``ids`` of a list. All of it is read, so each shard meets any fault."""
    for block in blocks:
        start = max(ids.start - block.first_id, 0)
        stop = min(ids.stop - block.first_id, len(block))
        if start < stop:
            yield block.block(start, stop)
