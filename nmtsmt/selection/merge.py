"""Merging several n-best lists of the same segments into one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.core.forms import shown_form
from nmtsmt.core.languages import language_pair
from nmtsmt.core.lines import StrPath, check_one_stdin
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import check_name, usable_name
from nmtsmt.selection.conversion import Converter
from nmtsmt.selection.screening import Languages
from nmtsmt.selection.shared_scores import anonymous_scores

_NAMED_FILE = re.compile(r"([^=/]+)=(.+)", re.DOTALL)


def merge(lists: Mapping[str, NBest], *, totals: bool = True, languages: Languages = None) -> NBest:
    """Put the lists' rows one after another in each segment, keeping duplicates and origins.

    Lists with the same features share them, except for scores such as ``F0``. Otherwise feature
    ``F`` of list ``name`` becomes ``name.F`` and, with ``totals``, its overall score becomes
    ``name.total``; other lists' rows have those only if ``name`` has the same text. A list that is
    merged already keeps its names, and a single list is returned as it is. Tokens that were read
    from a file become raw text if ``languages`` are given, or if another list is raw.
    """
    if any(nbest.form for nbest in lists.values()):
        lists = {
            n: replace(part, form=part.form or shown_form(part.texts)) for n, part in lists.items()
        }
    names = {name: name for name in lists}
    converter = Converter(names, (), language_pair(languages), keep_tokens=not languages)
    parts, _ = converter.convert(lists, [])
    merged = merge_parts(parts, lists, shared=share_features(lists.values()), totals=totals)
    return replace(merged, form=converter.form) if merged.form else merged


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


def check_complete(nbest: NBest) -> None:
    """Stop unless every segment has a candidate, and no value is infinite."""
    if not nbest.sizes.all():
        raise InputError(
            f"id {nbest.first_id + nbest.sizes.argmin()} has no candidates",
            remedy="Translate that segment too, or merge with a list that has it.",
        )
    if (infinite := np.isinf(nbest.values).any(axis=0)).any():
        names = np.repeat(list(nbest.features), list(nbest.features.values()))
        raise InputError(
            f"feature {names[infinite.argmax()]} has a value that is not finite",
            remedy="Give it a floor, or leave it out.",
        )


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


def share_features(lists: Iterable[NBest]) -> bool:
    """Whether the lists have the same features."""
    known = [dict(nbest.features) for nbest in lists if nbest.texts or nbest.features]
    return all(features == known[0] for features in known)


def merge_parts(
    lists: Mapping[str, NBest], labels: Iterable[str], *, shared: bool, totals: bool = True
) -> NBest:
    """As ``merge``, for blocks of the lists that ``labels`` name, some of which may have ended."""
    labels = list(labels)
    if len({nbest.first_id for nbest in lists.values()}) != 1:
        raise InputError("merging needs one or more lists that start at the same segment")
    if len(labels) == 1:
        (merged,) = lists.values()
    else:
        parts = [_renamed(nbest, name, shared, totals) for name, nbest in lists.items()]
        _check_widths(parts)
        merged = replace(interleave(parts), merged=True)
        common = {name for nbest in lists.values() for name in nbest.features} if shared else ()
        _borrow_scores(merged, [name for name in merged.features if name not in common])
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
    own = anonymous_scores(nbest) if shared else list(nbest.features)
    if totals and own and "total" not in nbest.features:
        nbest, own = nbest.with_feature("total", nbest.totals), [*own, "total"]
    features = {f"{name}.{f}" if f in own else f: width for f, width in nbest.features.items()}
    return replace(nbest, features=features, origin_names=(name,))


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
    joined = NBest.concatenate(parts).take(np.argsort(segments, kind="stable"))
    return replace(joined, offsets=np.cumsum([0, *sizes], dtype=np.int64))


def _borrow_scores(merged: NBest, features: Sequence[str]) -> None:
    """Give a row that lacks a feature the values of the first row with its text that has it."""
    if not features:
        return
    groups = text_groups(merged)
    for name in features:
        columns = merged.feature(name)
        missing = np.isnan(columns).any(axis=1)
        having = np.flatnonzero(~missing)
        donors = np.full(len(groups), len(groups))
        np.minimum.at(donors, groups[having], having)
        takers = np.flatnonzero(missing & (donors[groups] < len(groups)))
        columns[takers] = columns[donors[groups[takers]]]
