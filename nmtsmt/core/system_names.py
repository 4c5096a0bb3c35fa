"""What the systems behind ``--systems`` are called, and which fitted system each one is."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, check_one_stdin, split_pick
from nmtsmt.core.wmt.files import TextFiles
from nmtsmt.core.wmt.picking import usable

_SUFFIXES = re.compile(r"(?<=.)(?i:\.txt|\.jsonl|\.ndjson)?(\.gz|\.xz)?\Z")
_WORD = re.compile(r"[^./_-]+")
_MOST_WORDS = 20


class _System(NamedTuple):
    """``name`` was given, and ``label`` is the one that it has in a test set."""

    path: Path
    name: str = ""
    label: str = ""


def name_systems(
    arguments: Iterable[StrPath],
    files: TextFiles | None = None,
    *,
    short: bool = False,
    known: Collection[str] | None = None,
) -> dict[str, Path]:
    """Map names to files. ``NAME=FILE`` gives a name; otherwise the file's own is used.

    That is without ``.gz``, ``.xz``, ``.txt`` or ``.jsonl``, and with its folder if it clashes. A
    ``short`` one also lacks the words that all of them start or end with. Where names are
    ``known``, those that match are used instead. With ``files``, a test set gives each of its
    systems under its name there.
    """
    arguments = list(arguments)
    check_one_stdin(_split(str(argument))[1] for argument in arguments)
    given = [one for argument in arguments for one in _systems(str(argument), files)]
    labels = Counter(one.name or one.label or _file_name(one.path) for one in given)
    sharing = Counter(split_pick(one.path)[0] for one in given)
    names: list[str] = []
    own = []  # The positions of those that are called after their files.
    for path, name, label in given:
        if not name and label and labels[label] == 1:
            name = label
        elif not name and label and sharing[split_pick(path)[0]] > 1:
            name = f"{_file_name(path)}/{label}"
        elif not name:
            own.append(len(names))
        names.append(name or _file_name(path))
    uses = Counter(names)
    for number in own:
        if uses[names[number]] > 1:
            names[number] = f"{given[number].path.absolute().parent.name}/{names[number]}"
    _check_distinct(names, [one.path for one in given])
    if known is not None:
        names = _renamed(names, own if len(own) > 1 else range(len(names)), known)
    elif short and len(own) > 1:
        names = _renamed(names, own, None)
    return {name: one.path for name, one in zip(names, given, strict=True)}


def match_names(names: Sequence[str], known: Collection[str]) -> list[str]:
    """The ``known`` name for each that has one, once words that all share are taken off the ends.

    So ``test.A`` and ``test.B`` are ``A`` and ``B``. As few words go as will do.
    """
    best = max(_shortenings(names), key=lambda short: sum(name in known for name in short))
    matched = [short if short in known else name for name, short in zip(names, best, strict=True)]
    return matched if len(set(matched)) == len(set(names)) else list(names)


def _split(argument: str) -> tuple[str, str]:
    name, _, file = argument.partition("=")
    named = name and file and not Path(split_pick(argument)[0]).exists()
    return (name, file) if named else ("", argument)


def _systems(argument: str, files: TextFiles | None) -> list[_System]:
    name, file = _split(argument)
    if files and name:
        files.pick(file, "system")
    elif files and (picks := files.picks(file, "system")):
        return [_System(path, label=usable(pick.text.name)) for path, pick in picks.items()]
    return [_System(Path(file), name)]


def _file_name(path: Path) -> str:
    return _SUFFIXES.sub("", Path(split_pick(path)[0]).name, count=1)


def _check_distinct(names: Sequence[str], paths: Sequence[Path]) -> None:
    seen: dict[str, Path] = {}
    for name, path in zip(names, paths, strict=True):
        if seen.get(name) == path:
            raise InputError("is given twice", path=path, remedy="Name each file once.")
        if name in seen:
            raise InputError(
                f"two systems are called {name!r}: {seen[name]} and {path}",
                remedy="Name each of them, as NAME=FILE.",
            )
        seen[name] = path


def _renamed(names: list[str], which: Sequence[int], known: Collection[str] | None) -> list[str]:
    """The names with some of them matched, or else shortened; unchanged if two would then clash."""
    old = [names[number] for number in which]
    new = _shortenings(old)[-1] if known is None else match_names(old, known)
    changes = dict(zip(old, new, strict=True))
    renamed = [changes.get(name, name) for name in names]
    return renamed if len(set(renamed)) == len(names) else names


def _shortenings(names: Sequence[str]) -> list[list[str]]:
    """The names without more and more of their common first and last words. One word stays."""
    words = [list(_WORD.finditer(name)) for name in names]
    most = min(min(map(len, words), default=0) - 1, _MOST_WORDS)

    def shared(positions: Iterable[int]) -> bool:
        return all(len({own[position][0] for own in words}) == 1 for position in positions)

    cuts = [
        (first, last)
        for first in range(most + 1)
        for last in range(most + 1 - first)
        if (first or last) and shared([*range(first), *range(-last, 0)])
    ]
    shortened = (
        [own[0].string[own[first].start() : own[-1 - last].end()] for own in words]
        for first, last in sorted(cuts, key=sum)
    )
    return [list(names), *shortened]
