"""Merging several n-best lists of the same segments into one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, check_one_stdin
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import check_name, read_nbest, read_nbest_blocks, usable_name
from nmtsmt.core.nbest_rows import Rows

_NAMED_FILE = re.compile(r"([^=/]+)=(.+)", re.DOTALL)


def merge(lists: Mapping[str, NBest], *, totals: bool = True) -> NBest:
    """Put the lists' rows one after another in each segment, keeping duplicates and origins.

    Lists with the same features share them. Otherwise feature ``F`` of list ``name`` becomes
    ``name.F`` and, with ``totals``, its overall score becomes ``name.total``; other lists' rows
    have those only if ``name`` has the same text. A list that is merged already keeps its names,
    and a single list is returned as it is.
    """
    return _merge(lists, _share_features(lists.values()), totals, lists)


def merge_files(
    files: Mapping[str, StrPath],
    *,
    expected: int | None = None,
    check: Callable[[Rows, StrPath], None] | None = None,
) -> NBest:
    """Read and merge whole files. ``expected`` and ``check`` are as for ``read_nbest``."""
    lists = {
        name: read_nbest(path, name=name, expected=expected, allow_gaps=len(files) > 1, check=check)
        for name, path in files.items()
    }
    return _merge(lists, _share_features(lists.values()), True, map(str, files.values()))


def merge_blocks(files: Mapping[str, StrPath], *, expected: int | None = None) -> Iterator[NBest]:
    """Merge files as ``merge_files`` does, holding only a block of segments at a time."""
    streams, samples = [], []
    for name, path in files.items():
        stream = read_nbest_blocks(path, name=name, expected=expected, allow_gaps=len(files) > 1)
        # Any block knows the features of the first rows, even one that comes before them.
        first = next(stream, None)
        samples += [] if first is None else [first]
        streams.append(chain([] if first is None else [first], stream))
    shared = _share_features(samples)
    labels = list(map(str, files.values()))
    for blocks in zip_longest(*streams):
        present = {name: b for name, b in zip(files, blocks, strict=True) if b is not None}
        yield _merge(present, shared, True, labels)


def name_lists(arguments: Iterable[StrPath]) -> dict[str, Path]:
    """Map names to files. ``NAME=FILE`` gives a name; otherwise it is what sets the path apart.

    So ``dev.smt.nbest dev.nmt.nbest`` and ``test/smt.gz test/nmt`` are both smt and nmt.
    """
    given = []
    for argument in map(str, arguments):
        match = None if Path(argument).exists() else _NAMED_FILE.fullmatch(argument)
        given.append((match[1], Path(match[2])) if match else ("", Path(argument)))
    check_one_stdin(path for _, path in given)
    derived = iter(_distinctive_names([path for name, path in given if not name]))
    files: dict[str, Path] = {}
    for name, path in given:
        check_name(name := name or next(derived))
        if name in files:
            raise InputError(
                f"two lists are called {name!r}: {files[name]} and {path}",
                remedy="Name each of them, as NAME=FILE.",
            )
        files[name] = path
    return files


def text_groups(nbest: NBest) -> np.ndarray:
    """For each row, the first row of its segment with the same text, however accents are coded."""
    groups = []
    for segment in range(len(nbest)):
        rows = nbest.rows(segment)
        first: dict[str, int] = {}
        groups += [
            first.setdefault(unicodedata.normalize("NFC", text), row)
            for row, text in enumerate(nbest.texts[rows], rows.start)
        ]
    return np.array(groups, np.int64)


def _distinctive_names(paths: Sequence[Path]) -> list[str]:
    stems = [re.sub(r"(\.nbest)?(\.gz|\.xz)?$", "", path.name) for path in paths]
    words = [["stdin"] if stem == "-" else re.split(r"[._-]", stem) for stem in stems]
    if len(set(map(tuple, words))) < len(paths):
        words = [[*p.absolute().parent.parts[1:], *w] for p, w in zip(paths, words, strict=True)]
    for end in (0, -1):
        while len(words) > 1 and all(len(w) > 1 and w[end] == words[0][end] for w in words):
            for path_words in words:
                del path_words[end]
    names = [usable_name("-".join(path_words)) or "system" for path_words in words]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name}-{i}" for i, name in enumerate(names, 1)]


def _share_features(lists: Iterable[NBest]) -> bool:
    known = [dict(nbest.features) for nbest in lists if nbest.texts or nbest.features]
    return all(features == known[0] for features in known)


def _merge(lists: Mapping[str, NBest], shared: bool, totals: bool, labels: Iterable[str]) -> NBest:
    labels = list(labels)
    if len({nbest.first_id for nbest in lists.values()}) != 1:
        raise InputError("merging needs one or more lists that start at the same segment")
    if len(labels) == 1:
        (merged,) = lists.values()
    else:
        parts = [_renamed(nbest, name, shared, totals) for name, nbest in lists.items()]
        _check_widths(parts)
        merged = replace(interleave(parts), merged=True)
        if not shared:
            _borrow_scores(merged)
    if not merged.sizes.all():
        raise InputError(
            f"id {merged.first_id + merged.sizes.argmin()} has no candidates in "
            + ", ".join(labels),
            remedy="Translate that segment too, and check that the lists are for this text.",
        )
    return merged


def _renamed(nbest: NBest, name: str, shared: bool, totals: bool) -> NBest:
    if nbest.merged or len(nbest.origin_names) > 1:
        return nbest
    if not shared:
        if totals and nbest.features and "total" not in nbest.features:
            nbest = nbest.with_feature("total", nbest.totals)
        features = {f"{name}.{feature}": width for feature, width in nbest.features.items()}
        nbest = replace(nbest, features=features)
    return replace(nbest, origin_names=(name,))


def _check_widths(parts: Sequence[NBest]) -> None:
    widths: dict[str, int] = {}
    for name, width in chain.from_iterable(part.features.items() for part in parts):
        if widths.setdefault(name, width) != width:
            raise InputError(
                f"feature {name} has {widths[name]} values in one list and {width} in another",
                remedy="Merge the systems' own lists, and score the result.",
            )


def interleave(parts: Sequence[NBest]) -> NBest:
    """Each segment's rows of several lists, one list after another."""
    segments = np.concatenate([part.row_segments for part in parts])
    sizes = np.bincount(segments, minlength=max(map(len, parts)))
    joined = NBest.concatenate(parts)
    order = np.argsort(segments, kind="stable")
    return replace(
        joined,
        offsets=np.cumsum([0, *sizes], dtype=np.int64),
        texts=[joined.texts[row] for row in order.tolist()],
        values=joined.values[order],
        totals=joined.totals[order],
        origins=joined.origins[order],
    )


def _borrow_scores(merged: NBest) -> None:
    """Give a row that lacks a feature the values of the first row with its text that has it."""
    groups = text_groups(merged)
    for name in merged.features:
        columns = merged.feature(name)
        missing = np.isnan(columns).any(axis=1)
        having = np.flatnonzero(~missing)
        donors = np.full(len(groups), len(groups))
        np.minimum.at(donors, groups[having], having)
        takers = np.flatnonzero(missing & (donors[groups] < len(groups)))
        columns[takers] = columns[donors[groups[takers]]]
