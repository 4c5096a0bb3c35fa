"""A run's steps with their likely costs on this machine."""

from collections.abc import Sequence
from dataclasses import dataclass

from nmtsmt.pipeline.resources import GIB, Resources
from nmtsmt.pipeline.step import Step

_START_SECONDS = 0.5
# An assumption: no GPU has been timed.
_CORES_LIKE_ONE_GPU = 500


@dataclass(frozen=True)
class Estimate:
    """One step's share of the machine, and its seconds and bytes of disk if they can be known."""

    step: Step
    cached: bool | None
    """None if the step runs only if its input changes."""
    share: Resources
    memory_gib: float
    seconds: float | None
    disk: float | None


@dataclass(frozen=True)
class Forecast:
    """Every step's estimate, each after those that it needs. Totals leave out what is cached."""

    steps: list[Estimate]
    machine: Resources
    calls: Sequence[str] = ()
    """A line for each LLM, with the number of its requests."""

    @property
    def pending(self) -> list[Estimate]:
        """The steps that are not cached."""
        return [estimate for estimate in self.steps if not estimate.cached]

    @property
    def certain(self) -> "Forecast":
        """The forecast if no step that has to run changes the input of a cached one."""
        return Forecast([step for step in self.steps if step.cached is not None], self.machine)

    @property
    def seconds(self) -> float:
        """The longest of three: a chain of steps, the work for each core, and for each GPU."""
        ends: dict[Step, float] = {}
        cores = gpus = 0.0
        for estimate in self.pending:
            seconds = estimate.seconds or 0
            start = max((ends.get(step, 0) for step in estimate.step.needs), default=0)
            ends[estimate.step] = start + seconds
            cores += seconds * estimate.share.threads / self.machine.threads
            gpus += seconds * len(estimate.share.gpus) / max(len(self.machine.gpus), 1)
        return max(cores, gpus, *ends.values())


def forecast(steps: Sequence[tuple[Step, bool | None]], machine: Resources) -> Forecast:
    """Estimate each step, given with whether it is cached."""

    def estimate(step: Step, cached: bool | None) -> Estimate:
        cost, share = step.cost, machine.share(step, [])
        assert share
        if cost is None:
            return Estimate(step, cached, share, step.memory_gib, None, None)
        speed = len(share.gpus) * _CORES_LIKE_ONE_GPU or share.threads
        seconds = (cost.seconds - cost.neural) / share.threads + cost.neural / speed
        seconds = _START_SECONDS + min(seconds, cost.time_limit)
        memory = max(step.memory_gib, cost.memory / GIB)
        return Estimate(step, cached, share, memory, seconds, cost.disk)

    return Forecast([estimate(step, cached) for step, cached in steps], machine)
