"""Finding a recipe's text files, and checking them before any long work."""

import logging
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_lines, read_parallel, split_pick, unequal_lengths, user_encoding
from nmtsmt.core.output import write_lines
from nmtsmt.core.progress import track
from nmtsmt.core.wmt.opening import is_test_set
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.demo_corpus import catalogue_versions, write_demo_corpus
from nmtsmt.recipes.overlap_step import COUNTS, leave_out
from nmtsmt.recipes.settings import BaseRecipe
from nmtsmt.recipes.wmt_sets import plan_sets
from nmtsmt.text.corpus.formats import corpus_files, format_of, is_corpus
from nmtsmt.text.corpus.units import Layout

if TYPE_CHECKING:
    from nmtsmt.text.corpus.importing import ImportSummary

logger = logging.getLogger(__name__)

RawFiles = dict[tuple[str, str], Output]
"""Checked UTF-8 text, by set and language. That for training has no sentence of dev or test."""

_SUFFIXES = ("", ".gz", ".xz")
_DRAWN_SETS = ("dev", "test")
_DEMO_SETS = ("train", "mono", *_DRAWN_SETS)


def raw_files(
    recipe: BaseRecipe, required: Collection[str], optional: Collection[str] = ()
) -> tuple[RawFiles, Output]:
    """The steps that every other waits for: the named sets' files, and the counts of overlap."""
    given, scored = _given_files(recipe, required, optional), recipe.scored_sets
    files = {".".join(key): file for key, file in given.items()}
    languages, accepted = [recipe.source, recipe.target], sorted(set(recipe.data.accept))
    settings = {"languages": languages, "scored": scored, "accepted": accepted}
    step = Step("overlap", leave_out, {"files": files}, settings)
    training = {key: step / ".".join(key) for key in given if key[0] not in scored}
    return given | training, step / COUNTS


def _given_files(
    recipe: BaseRecipe, required: Collection[str], optional: Collection[str]
) -> RawFiles:
    languages = (recipe.source, recipe.target)
    names = [*required, *optional]
    wanted = [(name, lang) for name in names for lang in languages]
    if not (recipe.data.dir or recipe.data.files or recipe.data.corpus):
        step = _demo_step(recipe)
        return {key: step / ".".join(key) for key in wanted if key[0] in _DEMO_SETS}

    _check_named_files(recipe, wanted)
    paired = _paired_files(recipe, names)
    absent = [name for name in names if name not in paired and not _has_text(recipe, name)]
    drawn = [name for name in _DRAWN_SETS if name in absent and "train" in paired]
    imported = [key for key in wanted if key[0] in (*paired, *drawn)]
    found = {
        key: path
        for key in wanted
        if key not in imported and (path := _find(recipe, *key, key[0] in required))
    }
    unwrapped = plan_sets(recipe, found)
    found = {key: path for key, path in found.items() if key not in unwrapped}
    inputs = {"files": list(found.values())}
    settings = {"names": [".".join(key) for key in found], "encoding": user_encoding()}
    if paired:
        importing = {
            "languages": languages,
            "columns": recipe.data.columns,
            "sizes": dict.fromkeys(drawn, recipe.data.held_out),
            "seed": recipe.seed,
            # A file's suffix decides how it is read, so it belongs in the step's key.
            "formats": [format_of(path) for paths in paired.values() for path in paths],
        }
        step = Step(
            "data", import_checked, {**inputs, "paired": paired}, settings | importing, version=2
        )
    else:
        step = Step("data", copy_checked, inputs, settings)
    made = unwrapped | {key: step / ".".join(key) for key in (*found, *imported)}
    return {key: made[key] for key in wanted if key in made}


def _demo_step(recipe: BaseRecipe) -> Step:
    if not recipe.data.demo:
        raise InputError("the recipe names no text", remedy="Add --set data.dir=FOLDER.")
    if {recipe.source, recipe.target} != {"es", "pt"} or set(recipe.scored_sets) - {"dev", "test"}:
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


def _folder(recipe: BaseRecipe) -> Path | None:
    """``data.dir``, unless it names a file of pairs, and so stands for ``data.corpus``."""
    folder = recipe.data.dir
    if folder is None or (is_corpus(folder) and not recipe.data.corpus):
        return None
    if not folder.is_dir():
        raise InputError("there is no such folder", path=folder, remedy="Correct data.dir.")
    return folder


def _paired_files(recipe: BaseRecipe, names: list[str]) -> dict[str, list[Path]]:
    """The sets whose files hold both languages, as ``dev.tmx`` does."""
    folder = _folder(recipe)
    paired: dict[str, list[Path]] = {}
    for name in names:
        if folder and name != "mono" and not _has_text(recipe, name):
            files = [file for file in sorted(folder.iterdir()) if _is_set(file, name)]
            paired |= {name: [_only(files, name, "Remove one.")]} if files else {}
    if corpus := recipe.data.corpus or (None if folder else recipe.data.dir):
        if "train" not in names:
            raise InputError("the recipe has no use for parallel training text", path=corpus)
        if _has_text(recipe, "train") or "train" in paired:
            raise InputError(
                "the recipe has both data.corpus and a set called train",
                remedy="Keep one, or join them with nmtsmt corpus import.",
            )
        paired["train"] = corpus_files([corpus])
    return paired


def _is_set(file: Path, name: str) -> bool:
    endings = (f"{name}{format_of(file)}{suffix}".lower() for suffix in _SUFFIXES)
    return file.name.lower() in endings and is_corpus(file)


def _has_text(recipe: BaseRecipe, name: str) -> bool:
    return any(_find(recipe, name, language, False) for language in (recipe.source, recipe.target))


def _find(recipe: BaseRecipe, name: str, language: str, required: bool) -> Path | None:
    key = f"data.files.{name}.{language}"
    if path := recipe.data.files.get(name, {}).get(language):
        if not Path(split_pick(path)[0]).is_file():
            raise InputError("there is no such file", path=path, remedy=f"Correct {key}.")
        return path
    folder = _folder(recipe)
    candidates = [folder / f"{name}.{language}{suffix}" for suffix in _SUFFIXES if folder]
    if present := [path for path in candidates if path.is_file()]:
        return _only(present, f"{name}.{language}", f"Remove one, or choose with --set {key}=FILE.")
    if folder and name != "mono" and (path := _test_set(folder, name, language)):
        return path
    if required:
        raise InputError(
            f"there is no {name}.{language}, plain, .gz or .xz",
            path=folder,
            remedy=f"Add it, or name it with --set {key}=FILE.",
        )
    return None


def _test_set(folder: Path, name: str, language: str) -> Path | None:
    """``dev.pt.sgm`` or ``dev.pt.xml``, or else ``dev.xml``, which has both sides."""
    for stems in ((f"{name}.{language}.sgm", f"{name}.{language}.xml"), (f"{name}.xml",)):
        candidates = (folder / f"{stem}{suffix}" for stem in stems for suffix in _SUFFIXES)
        if present := [path for path in candidates if is_test_set(path)]:
            return _only(present, f"{name}.{language}", "Remove one.")
    return None


def _only(files: list[Path], role: str, remedy: str) -> Path:
    if len(files) > 1:
        raise InputError(f"{' and '.join(map(str, files))} could each be {role}", remedy=remedy)
    return files[0]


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


def import_checked(
    out: Path, files: list[Path], names: list[str], encoding: str, formats: list[str], **sets: Any
) -> None:
    """``copy_checked``, then ``import_sets``, whose train shares no sentence with other sets."""
    copy_checked(out, files, names, encoding)
    given = {name.rpartition(".")[0] for name in names} - {"train", "mono"}
    sides = ([out / f"{name}.{code}" for code in sets["languages"]] for name in sorted(given))
    rows = [read_parallel(*pair, encoding="utf-8") for pair in sides]
    for report in import_sets(out, given=rows, **sets):
        logger.log(logging.WARNING if report.tally.skipped.total() else logging.INFO, "%s", report)


def import_sets(
    out: Path,
    paired: dict[str, list[Path]],
    given: Sequence[Iterable[Sequence[str]]],
    languages: Sequence[str],
    columns: Sequence[str] | None,
    sizes: dict[str, int | None],
    seed: int,
) -> list["ImportSummary"]:
    """Write ``paired`` as plain files. ``given`` has the pairs of the other sets."""
    from nmtsmt.text.corpus.importing import convert_set, split_corpus

    layout = Layout((languages[0], languages[1]), (columns[0], columns[1]) if columns else None)
    others = [name for name in paired if name != "train"]
    reports = [convert_set(paired[name][0], name, out, layout) for name in others]
    if "train" in paired:
        sides = ([out / f"{name}.{language}" for language in languages] for name in others)
        rows = chain(*given, *(read_parallel(*pair, encoding="utf-8") for pair in sides))
        held_out = ((source, target) for source, target in rows)
        reports.append(split_corpus(paired["train"], out, layout, sizes, seed, held_out))
        if missing := sizes.keys() - reports[-1].sizes.keys():
            raise InputError(f"there are too few pairs to draw {min(missing)} from")
    return reports
