"""The check of a recipe's text that comes before any step, in a run and in a dry run alike."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import in_parallel, read_lines
from nmtsmt.pipeline.display import show_progress
from nmtsmt.pipeline.lock import is_work_folder
from nmtsmt.pipeline.runner import plan_steps
from nmtsmt.pipeline.step import Step, map_inputs
from nmtsmt.recipes.data import import_sets
from nmtsmt.recipes.overlap_step import by_set
from nmtsmt.recipes.plan import Plan
from nmtsmt.recipes.settings import BaseRecipe
from nmtsmt.recipes.wmt_sets import is_unwrapping, unwrap_set
from nmtsmt.text.faults.alarms import Alarms

if TYPE_CHECKING:
    from nmtsmt.text.faults.overlap import Overlap

logger = logging.getLogger(__name__)


class _Set(NamedTuple):
    """A set's files by side, and the ``copies`` that are read if those have to be imported."""

    paths: dict[int, Path]
    copies: list[Path] | None = None

    def rows(self) -> Iterator[tuple[str, ...]]:
        return in_parallel(list(self.paths.values()), self.readers())

    def readers(self) -> list[Iterator[str]]:
        files = self.copies or self.paths.values()
        return [read_lines(file, "utf-8" if self.copies else None) for file in files]


def check_text(recipe: BaseRecipe, work: Path, steps: Plan) -> None:
    """Raise InputError if the recipe's text would waste the run. Nothing is written to ``work``.

    Text that an earlier run in ``work`` has checked is not read again.
    """
    overlap = steps.details["overlap"].step
    data = overlap.needs[0]
    # The demo's corpus is our own.
    if not data.user_paths or (is_work_folder(work) and plan_steps([overlap], work)[-1][1]):
        return
    with show_progress(), text_sets(recipe, overlap) as sets:
        _check(recipe, sets)


@contextmanager
def text_sets(recipe: BaseRecipe, overlap: Step) -> Iterator[dict[str, _Set]]:
    """The user's text as the step ``overlap`` is going to get it."""
    with TemporaryDirectory() as scratch:
        sets: dict[str, _Set] = {}
        for step in dict.fromkeys(overlap.needs):
            sets |= (_unwrapped if is_unwrapping(step) else _sets)(recipe, step, Path(scratch))
        yield sets


def _unwrapped(recipe: BaseRecipe, step: Step, scratch: Path) -> dict[str, _Set]:
    """The set that a step is going to make of a test set. Line numbers count its segments."""
    unwrap_set(scratch, files=step.user_paths, **step.settings)
    files = zip(step.settings["names"], step.user_paths, strict=True)
    endings = f".{recipe.source}", f".{recipe.target}"
    sides = {n: Path(f"{file} (read as {n})") for n, file in files if n.endswith(endings)}
    copies = [scratch / name for name in sides]
    return {n: _Set(p, copies) for n, p in by_set(sides, (recipe.source, recipe.target)).items()}


def _sets(recipe: BaseRecipe, data: Step, scratch: Path) -> dict[str, _Set]:
    """What the step ``data`` is going to write."""
    languages = (recipe.source, recipe.target)
    inputs: dict[str, Any] = map_inputs(data.inputs, lambda path: path)
    files = dict(zip(data.settings["names"], inputs["files"], strict=True))
    sets = {name: _Set(paths) for name, paths in by_set(files, languages).items()}
    if paired := inputs.get("paired"):
        given = [s.rows() for name, s in sets.items() if name != "train" and len(s.paths) == 2]
        keys = {key: data.settings[key] for key in ("languages", "columns", "sizes", "seed")}
        import_sets(scratch, paired, given, **keys)
        for name in (*paired, *data.settings["sizes"]):
            origins = paired.get(name) or paired["train"]
            origin = origins[0] if len(origins) == 1 else origins[0].parent
            copies = [Path(scratch, f"{name}.{language}") for language in languages]
            named = (Path(f"{origin} (imported as {copy.name})") for copy in copies)
            sets[name] = _Set(dict(enumerate(named)), copies)
    return sets


def _check(recipe: BaseRecipe, sets: Mapping[str, _Set]) -> None:
    # Imported here, as a run that is already cached needs no numpy.
    from nmtsmt.text.faults.files import scan
    from nmtsmt.text.faults.languages import check_languages
    from nmtsmt.text.faults.overlap import HeldOut, Overlap

    alarms = Alarms(recipe.data.accept, "--set data.accept={}")
    scored = {name: sets[name] for name in recipe.scored_sets if name in sets}
    samples = {
        name: scan(list(text.paths.values()), list(text.paths), alarms, readers=text.readers())
        for name, text in scored.items()
    }
    held_out = HeldOut({name: text.rows() for name, text in scored.items()})
    overlaps = {
        name: Overlap(held_out, list(sets[name].paths)) for name in sets if name not in scored
    }
    for name, overlap in overlaps.items():
        paths, readers = sets[name].paths, sets[name].readers()
        samples[name] = scan(list(paths.values()), list(paths), alarms, overlap.keeps, readers)

    mono = [sample for name in overlaps if len(samples[name]) == 1 for sample in samples[name]]
    parallel = [samples[n] for n in (*overlaps, *scored) if len(samples[n]) == 2]
    check_languages([*parallel, *filter(None, [mono])], (recipe.source, recipe.target), alarms)

    for name, overlap in overlaps.items():
        # Crawled text may well hold a whole test set. That is a mistake only if it is all we have.
        if len(sets[name].paths) == 2 or "train" not in sets:
            _refuse_most(name, overlap, held_out.sizes, sets, alarms)
        if overlap.left_out == overlap.lines:
            cause = "every line of it is in dev or test"
            raise InputError(cause, path=_path(sets[name]), line=1, remedy="Give other text.")
    for name, overlap in overlaps.items():
        if overlap.left_out:
            counts = (f"{len(lines):,} of {other}" for other, lines in overlap.found.items())
            logger.warning(
                "%s: %s of %s lines are left out of training, as they hold sentences to be "
                "scored (%s)",
                *(name, f"{overlap.left_out:,}", f"{overlap.lines:,}", ", ".join(counts)),
            )


def _refuse_most(
    name: str,
    overlap: "Overlap",
    sizes: Mapping[str, int],
    sets: Mapping[str, _Set],
    alarms: Alarms,
) -> None:
    if "overlap" in alarms.accepted:
        return
    for other, lines in overlap.found.items():
        if len(lines) > sizes[other] / 2:
            first = min(lines)
            cause = (
                f"{len(lines):,} of the {sizes[other]:,} lines of {other} are also in the training "
                f"text: this is line {lines[first]} of {_path(sets[name])}"
            )
            remedy = "Give dev and test sets that were held out, or a score on them means nothing."
            raise alarms.error("overlap", cause, _path(sets[other]), first, remedy)


def _path(text: _Set) -> Path:
    return next(iter(text.paths.values()))
