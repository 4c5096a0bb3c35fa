"""Running a recipe, and publishing its results at the top of the work folder."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath
from nmtsmt.core.manifest import read_manifest, write_manifest
from nmtsmt.core.output import atomic_directory, atomic_path
from nmtsmt.metrics.report import check_language, signatures
from nmtsmt.pipeline.cluster import ClusterExecutor, at_address
from nmtsmt.pipeline.executor import Executor
from nmtsmt.pipeline.lock import work_lock
from nmtsmt.pipeline.resources import Resources
from nmtsmt.pipeline.runner import Run, plan_steps, run_steps
from nmtsmt.pipeline.slurm import on_slurm
from nmtsmt.pipeline.step import Step
from nmtsmt.recipes.common import BaseRecipe
from nmtsmt.recipes.estimates.forecast import Forecast, forecast
from nmtsmt.recipes.files import link_files, same_files
from nmtsmt.recipes.kinds import Plan, plan
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.report import update_report
from nmtsmt.system.description import MANIFEST

RESULTS = "results.json"
_FORMAT, _VERSION = "nmtsmt-results", 1

Overrides = Sequence[str] | Mapping[str, Any]


def run(
    recipe: StrPath,
    work: StrPath,
    settings: Overrides = (),
    *,
    threads: int | None = None,
    scheduler: str | None = None,
    slurm: int | None = None,
) -> dict[str, Any]:
    """Run a recipe, by path or shipped name, and return the content of ``results.json``.

    ``settings`` maps dotted keys to values, or lists ``KEY=VALUE`` strings. The steps run on this
    machine, on the workers of the Dask ``scheduler`` at an address, or in ``slurm`` Slurm jobs.
    """
    executor = _cluster(Path(work), threads, scheduler, slurm)
    loaded = _load(recipe, settings)
    steps = plan(loaded)
    with work_lock(work):
        finished = run_steps(steps.targets, work, threads, executor=executor)
        results = _publish(loaded, steps, finished, Path(work))
        update_report(results, steps, finished, Path(work))
        return results


def _cluster(
    work: Path, threads: int | None, scheduler: str | None, slurm: int | None
) -> Executor | None:
    if scheduler and slurm:
        raise InputError("--scheduler and --slurm exclude each other", remedy="Give one of them.")
    if slurm:
        return ClusterExecutor(on_slurm(slurm, work), work, threads)
    return ClusterExecutor(at_address(scheduler), work, threads) if scheduler else None


def dry_run(recipe: StrPath, work: StrPath, settings: Overrides = ()) -> list[tuple[Step, bool]]:
    """Each step that ``run`` needs, and whether it is cached."""
    return plan_steps(plan(_load(recipe, settings)).targets, work)


def estimate(
    recipe: StrPath, work: StrPath, settings: Overrides = (), threads: int | None = None
) -> Forecast:
    """What ``run`` would cost on this machine."""
    steps = dry_run(recipe, work, settings)
    return forecast(_load(recipe, settings), steps, Resources.of_this_machine(threads))


def read_results(work: Path) -> dict[str, Any]:
    """The content of a finished run's ``results.json``."""
    if not (work / RESULTS).is_file():
        raise InputError(
            f"is not a finished run: it has no {RESULTS}",
            path=work,
            remedy="Name the folder that `nmtsmt run` had as --work, once that has ended.",
        )
    return read_manifest(work / RESULTS, _FORMAT, _VERSION)


def _load(recipe: StrPath, settings: Overrides) -> BaseRecipe:
    loaded = load_recipe(recipe, settings)
    check_language(loaded.target)
    return loaded


def _publish(recipe: BaseRecipe, steps: Plan, finished: Run, work: Path) -> dict[str, Any]:
    """Whatever is in place already is left untouched. ``results.json`` comes last."""
    for place, output in {"model": steps.model, **steps.copies}.items():
        _publish_path(finished.path(output), work / place)

    systems: dict[str, dict[str, Any]] = {}
    for name, evaluation in steps.evaluations.items():
        folder = finished.path(evaluation)
        for system, scores in json.loads((folder / "scores.json").read_bytes()).items():
            systems.setdefault(system, {})[name] = scores
            _publish_path(folder / f"{system}.txt", work / "outputs" / f"{system}.{name}.txt")

    results = {
        "source": recipe.source,
        "target": recipe.target,
        "systems": systems,
        "best": json.loads((work / "model" / MANIFEST).read_bytes())["best"],
        "signatures": signatures(recipe.target),
        **{name: json.loads(finished.path(o).read_bytes()) for name, o in steps.details.items()},
        "peak_memory_gib": finished.peak_memory_gib,
        "steps": {
            name: {key: value for key, value in asdict(record).items() if key != "cached"}
            for name, record in finished.records.items()
        },
        "recipe": _without_paths(recipe.model_dump()),
    }
    draft = work / f".{RESULTS}"
    write_manifest(draft, _FORMAT, _VERSION, results)
    _publish_path(draft, work / RESULTS)
    draft.unlink()
    return json.loads((work / RESULTS).read_bytes())


def _publish_path(source: Path, destination: Path) -> None:
    """A folder is a model folder."""
    if not same_files(source, destination):
        atomic = partial(atomic_directory, marker=MANIFEST) if source.is_dir() else atomic_path
        with atomic(destination) as temporary:
            link_files(source, temporary)


def _without_paths(settings: Any) -> Any:
    """Results are passed on, and so name no place on this machine."""
    if isinstance(settings, dict):
        return {key: _without_paths(v) for key, v in settings.items() if not isinstance(v, Path)}
    return settings
