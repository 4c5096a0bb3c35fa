"""Lists with their sources and references, read in blocks; and a disk store of prepared ones."""

from array import array
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, NamedTuple

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, is_pipe, read_parallel
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import read_nbest_blocks

_BLOCK_LINES = 64


class ListFiles(NamedTuple):
    """An n-best list of raw text, the text that it translates, and one or more references."""

    nbest: StrPath
    source: StrPath
    references: Sequence[StrPath]

    @property
    def paths(self) -> tuple[StrPath, ...]:
        """All the files."""
        return (self.nbest, self.source, *self.references)

    def check(self) -> int:
        """Read everything once, so that a fault shows before any long work; count the segments."""
        for pipe in filter(is_pipe, self.paths):
            raise InputError("training reads its files twice", path=pipe, remedy="Save it first.")
        count = sum(1 for _ in read_parallel(self.source, *self.references))
        for _ in read_nbest_blocks(self.nbest, expected=count, source=self.source):
            pass
        return count

    def blocks(self) -> Iterator[tuple[NBest, Sequence[str], Sequence[Sequence[str]]]]:
        """Some segments' candidates, their sources, and their lines of each reference."""
        rows = read_parallel(self.source, *self.references)
        for block in read_nbest_blocks(self.nbest, _BLOCK_LINES):
            sources, *references = zip(*islice(rows, len(block)), strict=True)
            yield block, sources, references


class Spool:
    """Prepared lists and their hypotheses' BLEU in a file. Memory holds one offset for each."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets = array("q")

    def __len__(self) -> int:
        return len(self._offsets)

    def append(self, prepared: np.ndarray, bleu: np.ndarray) -> None:
        """Add one list."""
        self._offsets.append(self._file.seek(0, 2))
        np.save(self._file, prepared)
        np.save(self._file, bleu.astype(np.float32))

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        self._file.seek(self._offsets[index])
        return np.load(self._file), np.load(self._file)
