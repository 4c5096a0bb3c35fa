"""Running a recipe, or saying what that would take."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath
from nmtsmt.metrics.report import check_language
from nmtsmt.pipeline.cluster import ClusterExecutor, at_address, on_slurm
from nmtsmt.pipeline.executor import Executor
from nmtsmt.pipeline.lock import work_lock
from nmtsmt.pipeline.resources import Resources
from nmtsmt.pipeline.runner import foresee_steps, plan_steps, run_steps
from nmtsmt.pipeline.step import Step
from nmtsmt.recipes.forecast import Forecast, forecast
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.plan import Plan, plan
from nmtsmt.recipes.publishing import Publisher
from nmtsmt.recipes.schema import Recipe
from nmtsmt.recipes.text_check import check_text

Overrides = Sequence[str] | Mapping[str, Any]


def run(
    recipe: StrPath,
    work: StrPath,
    settings: Overrides = (),
    *,
    threads: int | None = None,
    scheduler: str | None = None,
    slurm: int | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Run a recipe, by path or shipped name, and return the content of ``results.json``.

    ``settings`` maps dotted keys to values, or lists ``KEY=VALUE`` strings. The steps run on this
    machine, on the workers of the Dask ``scheduler`` at an address, or in ``slurm`` Slurm jobs.
    With ``force``, the results replace files in their way that are not as nmtsmt wrote them.
    """
    executor = _cluster(Path(work), threads, scheduler, slurm)
    steps, publisher = _checked(_load(recipe, settings), Path(work), force)
    with work_lock(work):
        publisher.prepare()
        return publisher.publish(run_steps(steps.targets, work, threads, executor=executor))


def _checked(
    loaded: Recipe, work: Path, force: bool, measure: bool = False
) -> tuple[Plan, Publisher]:
    """All that can stop a run before it writes anything."""
    steps = plan(loaded, measure=measure)
    publisher = Publisher(loaded, steps, work, force)
    check_text(loaded, work, steps)
    return steps, publisher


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
    recipe: StrPath,
    work: StrPath,
    settings: Overrides = (),
    threads: int | None = None,
    force: bool = False,
    *,
    on_cluster: bool = False,
) -> Forecast:
    """What ``run`` would cost on this machine. It stops where ``run`` would, before any step.

    ``on_cluster`` means that the steps will run elsewhere, so that this machine needs no GPU.
    """
    loaded = _load(recipe, settings)
    steps, _ = _checked(loaded, Path(work), force, measure=True)
    foreseen, machine = foresee_steps(steps.targets, work), Resources.of_this_machine(threads)
    if not on_cluster:
        machine.check_gpus(step for step, cached in foreseen if not cached)
    if not (loaded.llm or loaded.judge):
        return forecast(foreseen, machine)
    from nmtsmt.recipes.llm_calls import count_calls

    return replace(forecast(foreseen, machine), calls=[*count_calls(loaded, steps, Path(work))])


def _load(recipe: StrPath, settings: Overrides) -> Recipe:
    loaded = load_recipe(recipe, settings)
    check_language(loaded.target)
    return loaded
