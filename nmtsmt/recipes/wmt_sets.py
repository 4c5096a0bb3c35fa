"""A recipe's sets that come in WMT's XML or SGML. Each has a step that writes it as plain files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import split_pick
from nmtsmt.core.output import write_lines, write_parallel
from nmtsmt.core.wmt.files import Column, TextFiles
from nmtsmt.core.wmt.model import Role
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.settings import BaseRecipe


class Columns(NamedTuple):
    """Texts as a step takes them. Only ``files`` are its inputs."""

    files: list[Path]
    picks: list[str]
    roles: list[Role]

    @classmethod
    def of(cls, columns: Sequence[Column]) -> "Columns":
        """From paths that may be ``FILE#NAME``."""
        parts = [split_pick(path) for path, _ in columns]
        files, picks = [Path(file) for file, _ in parts], [names for _, names in parts]
        return cls(files, picks, [role for _, role in columns])

    def joined(self) -> list[Column]:
        """The reverse of ``of``."""
        return [
            (f"{file}#{names}" if names else file, role)
            for file, names, role in zip(self.files, self.picks, self.roles, strict=True)
        ]


def plan_sets(
    recipe: BaseRecipe, found: Mapping[tuple[str, str], Path]
) -> dict[tuple[str, str], Output]:
    """The plain files of each set that has a test set among the files ``found`` for it."""
    opened = TextFiles((recipe.source, recipe.target))
    planned: dict[tuple[str, str], Output] = {}
    groups: dict[str, dict[tuple[str, str], Path]] = {}
    for key, path in found.items():
        groups.setdefault(".".join(key) if key[0] == "mono" else key[0], {})[key] = path
    for name, sides in groups.items():
        if not any(map(opened.dataset, sides.values())):
            continue
        source = next((path for key, path in sides.items() if key[1] == recipe.source), None)
        targets = [path for key, path in sides.items() if key[1] == recipe.target]
        columns = opened.columns_of(source, [*targets, *recipe.data.references.get(name, ())])
        opened.languages(columns)
        names = [".".join(key) for key in sides]
        names += [f"{name}.reference{number}" for number in range(len(columns) - len(names))]
        files, picks, roles = Columns.of(columns)
        settings = {"picks": picks, "roles": roles, "names": names}
        step = Step(f"data.{name}", unwrap_set, {"files": files}, settings)
        planned |= {key: step / ".".join(key) for key in sides}
    return planned


def further_references(reference: Output) -> list[Output] | None:
    """The other references of a set that came as a test set, given its first."""
    step = reference.step
    return [step / name for name in step.settings["names"][2:]] if is_unwrapping(step) else None


def columns_of(step: Step) -> list[Column]:
    """The texts that a step makes a set of, if that came as a test set."""
    if not is_unwrapping(step):
        return []
    return Columns(step.user_paths, step.settings["picks"], step.settings["roles"]).joined()


def is_unwrapping(step: Step) -> bool:
    """Whether ``plan_sets`` made this step."""
    return step.function is unwrap_set


def unwrap_set(out: Path, names: list[str], **columns: Any) -> None:
    """Write each text, with only the segments that have a reference."""
    write_parallel([out / name for name in names], _rows(Columns(**columns).joined()))


def unwrap_last(out: Path, name: str, **columns: Any) -> int:
    """Write the last of the texts, for the segments that the others decide, and count them."""
    return write_lines(out / name, (row[-1] for row in _rows(Columns(**columns).joined())))


def _rows(columns: list[Column]) -> list[tuple[str, ...]]:
    rows = list(TextFiles((None, None)).rows(columns))
    if absent := sum(None in row for row in rows):
        remedy = "Give a translation of every document."
        raise InputError(f"it lacks {absent} of the segments", path=columns[-1][0], remedy=remedy)
    return rows
