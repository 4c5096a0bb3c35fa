"""Finding a recipe's text files, and checking them before any long work."""

from collections.abc import Collection
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_lines, unequal_lengths, user_encoding
from nmtsmt.core.output import write_lines
from nmtsmt.core.progress import track
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.common import BaseRecipe
from nmtsmt.recipes.demo_corpus import catalogue_versions, write_demo_corpus

RawFiles = dict[tuple[str, str], Output]
"""Checked UTF-8 text, by set and language."""

_SUFFIXES = ("", ".gz", ".xz")


def raw_files(
    recipe: BaseRecipe, required: Collection[str], optional: Collection[str] = ()
) -> RawFiles:
    """The step that every other waits for, as the files that it gives of the named sets."""
    languages = (recipe.source, recipe.target)
    wanted = [(name, lang) for name in (*required, *optional) for lang in languages]
    if recipe.data.dir is None and not recipe.data.files:
        step = _demo_step(recipe)
    else:
        _check_named_files(recipe, wanted)
        found = {key: path for key in wanted if (path := _find(recipe, *key, key[0] in required))}
        wanted = list(found)
        settings = {"names": [".".join(key) for key in found], "encoding": user_encoding()}
        step = Step("data", copy_checked, {"files": list(found.values())}, settings)
    return {key: step / ".".join(key) for key in wanted}


def _demo_step(recipe: BaseRecipe) -> Step:
    if not recipe.data.demo:
        raise InputError("the recipe names no text", remedy="Add --set data.dir=FOLDER.")
    if {recipe.source, recipe.target} != {"es", "pt"} or set(recipe.data.tests) - {"dev", "test"}:
        raise InputError(
            "the demo's corpus has only the languages es and pt, and the sets dev and test",
            remedy="Add --set data.dir=FOLDER to use your own text.",
        )
    return Step("data", write_demo_corpus, {}, {"versions": catalogue_versions()})


def _check_named_files(recipe: BaseRecipe, wanted: list[tuple[str, str]]) -> None:
    for name, paths in recipe.data.files.items():
        for language in paths:
            if (name, language) not in wanted:
                raise InputError(
                    f"the recipe has no use for data.files.{name}.{language}",
                    remedy=f"It reads: {', '.join('.'.join(key) for key in wanted)}.",
                )


def _find(recipe: BaseRecipe, name: str, language: str, required: bool) -> Path | None:
    key, folder = f"data.files.{name}.{language}", recipe.data.dir
    if path := recipe.data.files.get(name, {}).get(language):
        if not path.expanduser().is_file():
            raise InputError("there is no such file", path=path, remedy=f"Correct {key}.")
        return path.expanduser()
    if folder and not folder.expanduser().is_dir():
        raise InputError("there is no such folder", path=folder, remedy="Correct data.dir.")
    candidates = [folder.expanduser() / f"{name}.{language}{s}" for s in _SUFFIXES if folder]
    present = [path for path in candidates if path.is_file()]
    if len(present) > 1:
        raise InputError(
            f"{' and '.join(map(str, present))} could each be {name}.{language}",
            remedy=f"Remove one, or choose with --set {key}=FILE.",
        )
    if required and not present:
        raise InputError(
            f"there is no {name}.{language}, plain, .gz or .xz",
            path=folder,
            remedy=f"Add it, or name it with --set {key}=FILE.",
        )
    return present[0] if present else None


def copy_checked(out: Path, files: list[Path], names: list[str], encoding: str) -> None:
    """Copy each file as plain UTF-8. Parallel files come in pairs, and are checked first."""
    sides: dict[str, list[tuple[Path, int]]] = {}
    for path, name in zip(files, names, strict=True):
        lines = write_lines(out / name, track(read_lines(path, encoding), f"Checking {name}"))
        if not any(line.strip() for line in read_lines(out / name, "utf-8")):
            raise InputError("the file has no text", path=path, remedy="Fill or remove it.")
        group = name.rpartition(".")[0]
        sides.setdefault(group, []).append((path, lines))
        if group != "mono" and lines != sides[group][0][1]:
            raise unequal_lengths(sides[group])
