"""Lists with their sources and references, read in blocks; and a disk store of prepared ones."""

from array import array
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, Any, NamedTuple

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, is_pipe
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import read_nbest, read_nbest_blocks
from nmtsmt.core.wmt.files import TextFiles
from nmtsmt.core.wmt.join import Join
from nmtsmt.selection.conversion import BesideRaw, form_checked
from nmtsmt.text.raw import raw_beside, raw_rows

_BLOCK_LINES = 64


class ListFiles(NamedTuple):
    """An n-best list, the text that it translates, and one or more references.

    ``form`` is the list's, if it is declared. Tokens become raw text of the ``languages``.
    """

    nbest: StrPath
    source: StrPath
    references: Sequence[StrPath]
    opened: TextFiles | None = None
    """What reads the texts, so that a test set is parsed only once."""
    form: str | None = None
    languages: tuple[str | None, str | None] = (None, None)

    @property
    def paths(self) -> tuple[StrPath, ...]:
        """All the files."""
        return (self.nbest, self.source, *self.references)

    def check(self) -> int:
        """Read everything once, so that a fault shows before any long work; count the segments."""
        for pipe in filter(is_pipe, self.paths):
            raise InputError("training reads its files twice", path=pipe, remedy="Save it first.")
        rows, join = self._texts()
        count = sum(1 for _ in rows)
        for _ in form_checked(self._lists(join, expected=count, source=self.source), self.nbest):
            pass
        return count

    def blocks(self) -> Iterator[tuple[NBest, Sequence[str], Sequence[Sequence[str]]]]:
        """Some segments' candidates, their sources, and their lines of each reference."""
        rows, join = self._texts()
        source, target = self.languages
        files = (self.opened or TextFiles()).columns_of(self.source, self.references)
        texts = [BesideRaw(path, source if role == "source" else target) for path, role in files]
        for block in self._lists(join):
            columns = zip(texts, zip(*islice(rows, len(block)), strict=True), strict=True)
            sources, *references = (raw(lines, block.form) for raw, lines in columns)
            yield (
                raw_rows(block, target),
                raw_beside(sources, block.form, source),
                [raw_beside(lines, block.form, target) for lines in references],
            )

    def _texts(self) -> tuple[Iterator[tuple[str, ...]], Join | None]:
        opened = self.opened or TextFiles()
        columns = opened.columns_of(self.source, self.references)
        return opened.rows(columns), opened.join(columns)

    def _lists(self, join: Join | None, **expected: Any) -> Iterator[NBest]:
        """A list may also translate the segments of a test set that have no reference."""
        if join:
            whole = read_nbest(self.nbest, form=self.form)
            if kept := join.positions(len(whole)):
                picked, starts = whole.pick(kept), range(0, len(kept), _BLOCK_LINES)
                return (picked.block(start, start + _BLOCK_LINES) for start in starts)
        return read_nbest_blocks(self.nbest, _BLOCK_LINES, form=self.form, **expected)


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
