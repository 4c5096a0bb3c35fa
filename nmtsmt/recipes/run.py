"""Running a recipe, and publishing its results at the top of the work folder."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nmtsmt.core.lines import StrPath
from nmtsmt.core.manifest import write_manifest
from nmtsmt.core.output import atomic_directory, atomic_path
from nmtsmt.features.registry import FEATURES
from nmtsmt.metrics.report import check_language, signatures
from nmtsmt.pipeline.lock import work_lock
from nmtsmt.pipeline.runner import Run, plan_steps, run_steps
from nmtsmt.pipeline.step import Step
from nmtsmt.recipes.files import link_files, same_files
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.nmt_steps import check_nmt_engine
from nmtsmt.recipes.schema import BUILTIN_FEATURES, PATH_KEYS, Recipe
from nmtsmt.recipes.wmt19 import Plan, plan
from nmtsmt.system.description import MANIFEST
from nmtsmt.tuning import OPTIMIZERS

RESULTS = "results.json"
_FORMAT, _VERSION = "nmtsmt-results", 1

Overrides = Sequence[str] | Mapping[str, Any]


def run(
    recipe: StrPath, work: StrPath, settings: Overrides = (), *, threads: int | None = None
) -> dict[str, Any]:
    """Run a recipe, by path or shipped name, and return the content of ``results.json``.

    ``settings`` maps dotted keys to values, or lists ``KEY=VALUE`` strings.
    """
    loaded = _checked(load_recipe(recipe, settings))
    steps = plan(loaded)
    with work_lock(work):
        finished = run_steps(steps.targets, work, threads)
        return _publish(loaded, steps, finished, Path(work))


def dry_run(recipe: StrPath, work: StrPath, settings: Overrides = ()) -> list[tuple[Step, bool]]:
    """Each step that ``run`` needs, and whether it is cached."""
    return plan_steps(plan(_checked(load_recipe(recipe, settings))).targets, work)


def _checked(recipe: Recipe) -> Recipe:
    """Stop now for what would otherwise be missed only after training."""
    check_language(recipe.target)
    for optimizer in (recipe.rerank.optimizer, recipe.smt.tuning.optimizer):
        OPTIMIZERS.get(optimizer)
    for name in recipe.rerank.features:
        if name not in BUILTIN_FEATURES:
            FEATURES.get(name, others=BUILTIN_FEATURES)
    check_nmt_engine(recipe)
    return recipe


def _publish(recipe: Recipe, steps: Plan, finished: Run, work: Path) -> dict[str, Any]:
    """Whatever is in place already is left untouched. ``results.json`` comes last."""
    if not same_files(finished.path(steps.model), work / "model"):
        with atomic_directory(work / "model", marker=MANIFEST) as model:
            link_files(finished.path(steps.model), model)
    for place, output in steps.copies.items():
        _publish_file(finished.path(output), work / place)

    systems: dict[str, dict[str, Any]] = {}
    for name, evaluation in steps.evaluations.items():
        folder = finished.path(evaluation)
        for system, scores in json.loads((folder / "scores.json").read_bytes()).items():
            systems.setdefault(system, {})[name] = scores
            _publish_file(folder / f"{system}.txt", work / "outputs" / f"{system}.{name}.txt")

    results = {
        "source": recipe.source,
        "target": recipe.target,
        "systems": systems,
        "best": json.loads((work / "model" / MANIFEST).read_bytes())["best"],
        "signatures": signatures(recipe.target),
        "peak_memory_gib": finished.peak_memory_gib,
        "steps": {
            name: {key: value for key, value in asdict(record).items() if key != "cached"}
            for name, record in finished.records.items()
        },
        "recipe": recipe.model_dump(mode="json", exclude=PATH_KEYS),
    }
    draft = work / f".{RESULTS}"
    write_manifest(draft, _FORMAT, _VERSION, results)
    _publish_file(draft, work / RESULTS)
    draft.unlink()
    return json.loads((work / RESULTS).read_bytes())


def _publish_file(source: Path, destination: Path) -> None:
    if not same_files(source, destination):
        with atomic_path(destination) as temporary:
            link_files(source, temporary)
