"""Runs a graph of steps, doing only what the cache does not hold."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from nmtsmt.core.lines import StrPath
from nmtsmt.pipeline.cache import Cache, Usage
from nmtsmt.pipeline.display import show_progress
from nmtsmt.pipeline.executor import Executor, LocalExecutor
from nmtsmt.pipeline.lock import is_work_folder, work_lock
from nmtsmt.pipeline.resources import Resources
from nmtsmt.pipeline.scheduler import Scheduler
from nmtsmt.pipeline.step import Output, Step, ordered_steps


@dataclass(frozen=True)
class StepRecord(Usage):
    """A step's cost, and whether an earlier run paid it."""

    cached: bool


@dataclass(frozen=True)
class Run:
    """A finished run: each step's cost and folder, by name."""

    records: Mapping[str, StepRecord]
    folders: Mapping[str, Path]

    def path(self, output: Output) -> Path:
        """Where a step's file lies. Read or copy it, but leave it as it is."""
        return self.folders[output.step.name] / output.name

    @property
    def peak_memory_gib(self) -> float:
        """The most memory held at one time, in this run or those that filled the cache."""
        return max((record.total_memory_gib for record in self.records.values()), default=0)


def run_steps(
    targets: Iterable[Step | Output],
    work: StrPath,
    threads: int | None = None,
    *,
    executor: Executor | None = None,
) -> Run:
    """Bring the targets up to date in the folder ``work``, using ``threads`` at most."""
    steps = ordered_steps(targets)
    with work_lock(work) as run_name, show_progress() as display:
        cache = Cache(Path(work), steps)
        executor = executor or LocalExecutor(Resources.of_this_machine(threads))
        ran = Scheduler(steps, cache, Path(work, "logs"), executor, display, run_name).run()
    records, folders = {}, {}
    for step in steps:
        entry = cache.finished[step]
        records[step.name] = StepRecord(**vars(entry.cost), cached=step not in ran)
        folders[step.name] = entry.folder
    return Run(records, folders)


def plan_steps(targets: Iterable[Step | Output], work: StrPath) -> list[tuple[Step, bool]]:
    """Each step, and whether it is sure to be cached. Nothing is written."""
    return [(step, bool(cached)) for step, cached in foresee_steps(targets, work)]


def foresee_steps(
    targets: Iterable[Step | Output], work: StrPath
) -> list[tuple[Step, bool | None]]:
    """As ``plan_steps``, with None for a step that runs only if its input comes out changed."""
    steps = ordered_steps(targets)
    is_work_folder(Path(work))  # Refuses a newer format.
    return Cache(Path(work), steps).foresee(steps)
