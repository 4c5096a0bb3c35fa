"""The one reader of candidates: n-best lists, plain outputs, or both, beside their segments."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np

from nmtsmt.checks.checks import Checks
from nmtsmt.core.errors import InputError
from nmtsmt.core.forms import PIECES, RAW, recognize
from nmtsmt.core.languages import language_pair
from nmtsmt.core.lines import (
    MAX_CANDIDATES,
    MAX_OVERRUN,
    StrPath,
    batched,
    check_one_stdin,
    count_on,
    is_pipe,
    read_lines,
)
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import check_name, read_nbest, read_nbest_blocks
from nmtsmt.core.nbest_rows import Rows
from nmtsmt.core.progress import Progress
from nmtsmt.core.segments import Segment, is_jsonl, read_segments, reference_lines
from nmtsmt.core.shard import Shard
from nmtsmt.core.system_names import name_systems
from nmtsmt.core.wmt.files import Column, TextFiles
from nmtsmt.selection.conversion import Converter, declared_forms
from nmtsmt.selection.merge import check_complete, merge_parts, name_lists, share_features
from nmtsmt.selection.screening import Batch, Languages, screen, screen_whole

logger = logging.getLogger(__name__)

_REMEDY = "Give files that were made for the same segments."


class CandidateFiles:
    """``nbest`` and ``systems`` are each ``FILE`` or ``NAME=FILE``.

    In their place, a ``flat`` file has ``per_source`` lines for each segment. With ``texts_only``
    names and features are dropped, so they cannot clash. An output that JSON Lines leave out has
    no row, unless it is to be ``blank_if_absent``. With ``skip_empty``, an empty file is left out.
    Systems take the ``known`` names that they match.

    Rows come as raw text, by the ``forms`` that ``--form`` declares and the rules of the
    ``languages``. With ``keep_tokens`` they stay tokens, unless some file is raw.
    """

    def __init__(
        self,
        nbest: Sequence[StrPath] | None = None,
        systems: Sequence[StrPath] | None = None,
        source: StrPath | None = None,
        references: Sequence[StrPath] = (),
        *,
        flat: StrPath | None = None,
        per_source: int | None = None,
        texts_only: bool = False,
        blank_if_absent: bool = False,
        skip_empty: bool = False,
        known: Collection[str] | None = None,
        forms: Sequence[str] | None = None,
        languages: Languages = None,
        keep_tokens: bool = False,
    ) -> None:
        if (flat is None) != (per_source is None):
            cause = "--candidates and --per-source go together"
            raise InputError(cause, remedy="Give both or neither.")
        if flat is not None and (nbest or systems):
            cause = "--candidates holds all the candidates"
            raise InputError(cause, remedy="Give it without --nbest and --systems.")
        if not (nbest or systems or flat):
            raise InputError("there are no candidates", remedy="Give --nbest, --systems or both.")
        self.opened = TextFiles()
        if texts_only:
            self.lists = _numbered("list", nbest)
            self.systems = _numbered("system", systems, self.opened)
        else:
            self.lists = name_lists(nbest or ())
            self.systems = name_systems(systems or (), self.opened, short=True, known=known)
        for name in self.lists.keys() & self.systems.keys():
            raise InputError(
                f"both {self.lists[name]} and {self.systems[name]} are called {name!r}",
                remedy="Name each of them, as NAME=FILE.",
            )
        if flat is not None:
            self.lists = {"candidates": Path(flat)}
        names = [*self.lists], [*self.systems]
        if texts_only and not flat and any("=" in form for form in forms or ()):
            names = (
                [*name_lists(nbest or ())],
                [*name_systems(systems or (), self.opened, short=True)],
            )
        declared = declared_forms(forms or (), *names)
        self._forms = dict(zip([*self.lists, *self.systems], declared, strict=True))
        self.languages, self._keep_tokens = language_pair(languages), keep_tokens
        self.source, self._references, self._per_source = source, references, per_source
        self._texts_only, self._blank_if_absent = texts_only, blank_if_absent
        self.given_systems = list(self.systems)
        self.paths = [*self.lists.values(), *self._texts]
        self.jsonl = any(map(is_jsonl, self._texts))
        """Whether segments have ids of their own, which the output must then give."""
        check_one_stdin(self.paths)
        if skip_empty:
            self._skip_empty()

    def leave_out(self, names: Collection[str]) -> None:
        """Do not read these lists and systems."""
        self.lists = {name: path for name, path in self.lists.items() if name not in names}
        self.systems = {name: path for name, path in self.systems.items() if name not in names}

    def batches(self, size: int = 128) -> Iterator[Batch]:
        """Stream the files. The lists' ids must not go down."""
        size = min(size, MAX_CANDIDATES // (self._per_source or 1))
        streams = [self._blocks(name, size) for name in self.lists]
        lists = (
            {name: part for name, part in zip(self.lists, parts, strict=True) if part is not None}
            for parts in zip_longest(*streams)
        )
        rest, done = self._segments(), 0
        while True:
            parts, segments = next(lists, {}), list(islice(rest, size))
            if not (parts or segments):
                return
            count = max(map(len, parts.values()), default=0)
            if not self._texts:
                segments = [Segment(done + n, None) for n in range(count)]
            elif self.lists and count != len(segments):
                totals = _count_on(done + count, lists), count_on(done + len(segments), rest)
                raise self._unequal(done + count, done + len(segments), *totals)
            yield self._batch(parts, segments, done)
            done += len(segments)

    def shard(
        self, shard: Shard | None, description: str, checks: Checks | None
    ) -> Iterator[Batch]:
        """Stream one shard, or else everything. All is read, so that each shard meets any fault."""
        ids = None
        if shard:
            for pipe in filter(is_pipe, self.paths):
                raise InputError(
                    "a pipe cannot be cut into shards", path=pipe, remedy="Save it first."
                )
            ids = shard.of(sum(len(batch.segments) for batch in self.batches()))
        progress = Progress(description)
        for batch in screen(map(_complete, self.batches()), checks, ids):
            yield batch
            progress.advance(len(batch.nbest))

    def for_tuning(self, checks: Checks | None = None) -> tuple[NBest, list[tuple[str, ...]]]:
        """The whole merged list with its flags, and the lines of each reference translation."""
        nbest, segments = screen_whole(_complete(self.whole()), checks)
        for name in (*nbest.origin_names, *nbest.features):
            check_name(name)
        return nbest, reference_lines(segments)

    def whole(self) -> Batch:
        """Read everything, with the lists' ids in any order. It needs references, or a source.

        Those are read as far as the lists go, so that neither runs on far past the other.
        """
        rest, wanted = self._segments(), "reference" if self._references else "source"
        segments, overrun = list(islice(rest, MAX_OVERRUN if self.lists else None)), 0
        if not segments:
            remedy = f"Give a {wanted} for each segment."
            raise InputError("it is empty", path=self._texts[0], remedy=remedy)

        def keep_up(rows: Rows, path: StrPath) -> None:
            nonlocal overrun
            segments.extend(islice(rest, max(int(rows.ids.max()) + 1 - len(segments), 0)))
            beyond = np.flatnonzero(rows.ids >= len(segments))
            if (overrun := overrun + len(beyond)) > MAX_OVERRUN:
                row, known = beyond[0], f"{self._texts[0]} has {len(segments)} lines"
                cause = f"id {rows.ids[row]} has no {wanted}: {known}"
                raise rows.error(row, path, cause, _REMEDY)

        parts = {
            name: read_nbest(
                path, name=name, allow_gaps=self._allow_gaps, form=self._forms[name], check=keep_up
            )
            for name, path in self.lists.items()
        }
        count = max(map(len, parts.values()), default=len(segments))
        # Lists may also translate the segments of a test set that have no reference.
        if parts and (join := self.opened.join(self.columns)) and (kept := join.positions(count)):
            parts = {
                name: part.pick([n for n in kept if n < len(part)]) for name, part in parts.items()
            }
            count = len(kept)
        if (lines := count_on(len(segments), rest)) != count:
            raise self._unequal(count, len(segments), count, lines)
        return self._batch(parts, segments, 0)

    @property
    def columns(self) -> list[Column]:
        """The source, references and systems, each with its role."""
        return self.opened.columns_of(self.source, self._references, self.systems.values())

    @property
    def _texts(self) -> list[StrPath]:
        return [*self._references, *filter(None, [self.source]), *self.systems.values()]

    @property
    def _allow_gaps(self) -> bool:
        return len(self.lists) + len(self.systems) > 1

    def _skip_empty(self) -> None:
        files = self.lists | self.systems
        empty = [name for name, path in files.items() if self._is_empty(path)]
        if len(empty) < len(files):
            for name in empty:
                logger.warning("%s is empty, so it is left out.", files[name])
            self.leave_out(empty)
        elif self.source is not None and not self._is_empty(self.source):
            cause = f"there are no candidates in {', '.join(map(str, files.values()))}"
            raise InputError(cause, remedy="Give at least one file that is not empty.")

    def _is_empty(self, path: StrPath) -> bool:
        if is_pipe(path):
            return str(path) == os.devnull
        lines = (line.strip() or not is_jsonl(path) for line in read_lines(path))
        return not (self.opened.dataset(path) or any(lines))

    def _segments(self) -> Iterator[Segment]:
        return read_segments(self.systems, self.source, self._references, self.opened)

    def _blocks(self, name: str, size: int) -> Iterator[NBest]:
        path, form = self.lists[name], self._forms[name]
        if self._per_source:
            lines = self.opened.plain_lines(path)
            return _flat_blocks(lines, path, self._per_source, size, form or RAW)
        blocks = read_nbest_blocks(path, size, name=name, allow_gaps=self._allow_gaps, form=form)
        return (block.with_only(()) for block in blocks) if self._texts_only else blocks

    @cached_property
    def _converter(self) -> Converter:
        paths = [str(path) for path, _ in self.columns]
        forms = [*[None] * (len(paths) - len(self.systems)), *map(self._forms.get, self.systems)]
        lists = {name: str(path) for name, path in self.lists.items()}
        return Converter(
            lists, [*zip(paths, forms, strict=True)], self.languages, self._keep_tokens
        )

    def _batch(self, lists: dict[str, NBest], segments: list[Segment], first_id: int) -> Batch:
        parts, segments = self._converter.convert(lists, segments)
        merged = self._merged(parts, segments, first_id)
        return Batch(replace(merged, form=self._converter.form, views={}), segments)

    def _merged(self, parts: dict[str, NBest], segments: list[Segment], first_id: int) -> NBest:
        if self.systems:
            outputs = outputs_as_nbest(list(self.systems), segments, self._blank_if_absent)
            parts[""] = replace(outputs, first_id=first_id)
        if not self.lists:
            return parts[""]
        # Any block knows the features of its list's first rows, even one that precedes them.
        if first_id == 0:
            self._shared = share_features(parts.values())
        files = [*self.lists.values(), *self.systems.values()]
        return merge_parts(parts, map(str, files), shared=self._shared)

    def _unequal(self, listed: int, read: int, segments: int | str, lines: int | str) -> InputError:
        """``listed`` and ``read`` are the numbers of segments at the point where they differed."""
        text = "reference" if self._references else "source" if self.source else "output"
        join = self.opened.join(self.columns)
        return InputError(
            f"id {min(listed, read)} has no {'candidates' if listed <= read else text}: there are "
            f"{segments} segments in {', '.join(map(str, self.lists.values()))} and {lines} "
            f"{'segments' if join else 'lines'} in {self._texts[0]}",
            remedy=join.remedy if join else _REMEDY,
        )


def outputs_as_nbest(
    names: Sequence[str], segments: Sequence[Segment], blank_if_absent: bool
) -> NBest:
    """A merged list with a row for each output. Its only features are the records' scores."""
    origins = [
        [n for n, text in enumerate(segment.outputs) if blank_if_absent or text is not None]
        for segment in segments
    ]
    pairs = list(zip(segments, origins, strict=True))
    features = sorted({name for segment in segments for own in segment.scores for name in own})
    nbest = NBest.from_lists(
        [[segment.outputs[n] or "" for n in own] for segment, own in pairs],
        features=dict.fromkeys(features, 1),
        values=[s.scores[n].get(f, np.nan) for s, own in pairs for n in own for f in features],
    )
    numbers = np.fromiter(chain.from_iterable(origins), np.int32)
    return replace(nbest, origins=numbers, origin_names=tuple(names), merged=True)


def _complete(batch: Batch) -> Batch:
    check_complete(batch.nbest)
    return batch


def _numbered(
    kind: str, arguments: Sequence[StrPath] | None, opened: TextFiles | None = None
) -> dict[str, Path]:
    """Names that cannot clash, and that tell in a message which file is meant."""
    paths = (path for one in arguments or () for path in name_systems([one], opened).values())
    return {f"{kind} {number} ({path})": path for number, path in enumerate(paths, 1)}


def _flat_blocks(
    read: Iterable[str], path: StrPath, per_source: int, size: int, declared: str
) -> Iterator[NBest]:
    form = None
    for done, lines in enumerate(batched(read, per_source * size)):
        if len(lines) % per_source:
            raise InputError(
                f"it has {done * per_source * size + len(lines)} lines, "
                f"which is not a multiple of {per_source}",
                path=path,
                remedy="Give every source as many candidates as --per-source says.",
            )
        form = form or recognize(lines, declared, path)
        if declared not in (RAW, PIECES):
            start = done * per_source * size + 1
            form.check_unmixed(lines, path, range(start, start + len(lines)))
        lists = list(batched(map(form.joined, lines) if form.has_units else lines, per_source))
        yield replace(NBest.from_lists(lists, first_id=done * size), form=form)


def _count_on(done: int, rest: Iterable[Mapping[str, NBest]]) -> int | str:
    """As ``count_on``, for the segments of several lists' blocks."""
    read = 0
    for parts in rest:
        if (read := read + sum(max(len(p), len(p.texts)) for p in parts.values())) > MAX_OVERRUN:
            return f"more than {done}"
        done += max(map(len, parts.values()))
    return done
