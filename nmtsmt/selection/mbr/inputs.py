"""Candidates from files, one segment at a time: systems' outputs, n-best lists or a flat file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import (
    MAX_OVERRUN,
    StrPath,
    batched,
    check_one_stdin,
    count_on,
    is_pipe,
    read_lines,
)
from nmtsmt.core.nbest_io import read_nbest_blocks
from nmtsmt.core.systems import Segment, is_jsonl, name_systems, read_segments

_SEGMENTS_PER_BLOCK = 16


@dataclass(frozen=True)
class CandidateFiles:
    """One of ``systems``, ``nbest`` and ``flat``; the last has ``per_source`` lines a segment.

    ``systems`` and ``nbest`` are each ``FILE`` or ``NAME=FILE``.
    """

    systems: Sequence[StrPath] = ()
    nbest: Sequence[StrPath] = ()
    flat: StrPath | None = None
    per_source: int | None = None
    source: StrPath | None = None

    def __post_init__(self) -> None:
        if bool(self.systems) + bool(self.nbest) + (self.flat is not None) != 1:
            raise InputError(
                "the candidates must come from one kind of file",
                remedy="Give one of --systems, --nbest and --candidates.",
            )
        if (self.flat is None) != (self.per_source is None):
            raise InputError(
                "--candidates and --per-source go together", remedy="Give both or neither."
            )
        check_one_stdin(self._paths)

    @property
    def _lists(self) -> list[Path]:
        # One by one, as the names are not used here and so may clash.
        named = (name_systems([argument]) for argument in (*self.systems, *self.nbest))
        return [path for one in named for path in one.values()]

    @property
    def _paths(self) -> list[StrPath]:
        return [*self._lists, *(path for path in (self.flat, self.source) if path is not None)]

    @property
    def jsonl(self) -> bool:
        """Whether segments have ids of their own, which the output must then give."""
        return any(map(is_jsonl, self._paths))

    @property
    def rereadable(self) -> bool:
        """Whether the files can be read twice, as pipes cannot."""
        return not any(map(is_pipe, self._paths))

    def segments(self) -> Iterator[Segment]:
        """Yield each segment; its ``outputs`` are the candidates, None for an absent system."""
        if self.systems:
            return read_segments({str(n): path for n, path in enumerate(self._lists)}, self.source)
        if self.flat is not None and self.per_source is not None:
            return self._with_sources(_flat_lists(self.flat, self.per_source))
        return self._with_sources(_joined_lists(self._lists))

    def _with_sources(self, lists: Iterable[tuple[str, ...]]) -> Iterator[Segment]:
        if self.source is None:
            yield from (Segment(n, None, (), texts, ()) for n, texts in enumerate(lists))
            return
        pairs = zip_longest(read_segments({}, self.source), lists)
        for done, (segment, texts) in enumerate(pairs):
            if segment is None:
                raise self._mismatch(done, self._too_many(done, (texts for _, texts in pairs)))
            if texts is None:
                raise self._mismatch(count_on(done + 1, pairs), self._too_few(done))
            yield replace(segment, outputs=texts)

    def _too_few(self, lists: int) -> str:
        if self.per_source:
            return f"it has {lists * self.per_source} lines, {self.per_source} per source"
        return f"id {lists} has no candidates: there are lists for {lists} segments"

    def _too_many(self, sources: int, rest: Iterable[tuple[str, ...]]) -> str:
        lists, lines, bound = sources + 1, 0, ""
        for texts in rest:
            if (lines := lines + len(texts)) > MAX_OVERRUN:
                bound = "more than "
                break
            lists += 1
        if self.per_source:
            return f"it has {bound}{lists * self.per_source} lines, {self.per_source} per source"
        return f"id {sources} is out of range: there are lists for {bound}{lists} segments"

    def _mismatch(self, sources: int | str, found: str) -> InputError:
        return InputError(
            f"{found}, and {self.source} has {sources} segments",
            path=self.flat or _names(self._lists),
            remedy="Give the source that these candidates were made for.",
        )


def _names(paths: Sequence[Path]) -> str:
    return ", ".join(map(str, paths))


def _flat_lists(path: StrPath, size: int) -> Iterator[tuple[str, ...]]:
    for done, texts in enumerate(batched(read_lines(path), size)):
        if len(texts) < size:
            raise InputError(
                f"it has {done * size + len(texts)} lines, which is not a multiple of {size}",
                path=path,
                remedy="Give every source as many candidates as --per-source says.",
            )
        yield tuple(texts)


def _joined_lists(paths: Sequence[Path]) -> Iterator[tuple[str, ...]]:
    """Each id's candidates from all the files. A file may skip an id that another has."""

    def lists(path: Path) -> Iterator[Sequence[str]]:
        for block in read_nbest_blocks(path, _SEGMENTS_PER_BLOCK, allow_gaps=len(paths) > 1):
            yield from block.lists()

    for number, parts in enumerate(zip_longest(*map(lists, paths), fillvalue=())):
        if not any(parts):
            raise InputError(
                f"id {number} has no candidates in any of these lists",
                path=_names(paths),
                remedy="Translate that segment too.",
            )
        yield tuple(chain.from_iterable(parts))
