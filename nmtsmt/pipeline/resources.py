"""What a machine has, and which waiting steps get it."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import MissingDependencyError
from nmtsmt.pipeline.gpus import driver_gpus, torch_gpus
from nmtsmt.pipeline.step import Step

GIB = 2**30
_MEMORY_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@dataclass(frozen=True)
class Resources:
    """A machine, or a share of one. GPUs are named as in ``CUDA_VISIBLE_DEVICES``.

    ``other_gpus`` are of no use to torch, but may be to a program such as Marian.
    """

    threads: int
    memory_gib: float
    gpus: tuple[str, ...] = ()
    other_gpus: tuple[str, ...] = ()

    @classmethod
    def of_this_machine(cls, threads: int | None = None) -> Self:
        """All that this process may use, or only ``threads`` of its processors."""
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        for file in _MEMORY_LIMIT_FILES:
            with suppress(OSError, ValueError):
                memory = min(memory, int(Path(file).read_bytes()))
        gpus = torch_gpus()
        return cls(threads or available_cpus(), memory / GIB, gpus, () if gpus else driver_gpus())

    def gpus_for(self, step: Step) -> tuple[str, ...]:
        """Those that the step could use."""
        return self.gpus if step.uses_torch else self.gpus + self.other_gpus

    def check_gpus(self, steps: Iterable[Step], worker: str = "") -> None:
        """Stop if this machine, or the ``worker`` of a cluster, lacks GPUs that a step needs."""
        where = f"the worker {worker}" if worker else "this machine"
        for step in steps:
            found = len(self.gpus_for(step))
            if step.device == "cuda" and not found:
                remedy = "Give the workers GPUs" if worker else "Use --slurm or --scheduler"
                raise MissingDependencyError(
                    f"The device of step {step.name} is set to cuda, but {where} has no GPU"
                    f"{' that torch can use' if step.uses_torch else ''}. "
                    f"{'Install a build of torch for its CUDA' if self.other_gpus else remedy}, "
                    "or set the device to cpu or auto."
                )
            if step.device and 0 < found < step.gpus:
                raise MissingDependencyError(
                    f"{step.gpus} replicas need as many GPUs, and {where} has {found}. "
                    "Lower nmt.training.replicas; the updates stay the same."
                )

    def share(self, step: Step, taken: Iterable["Resources"]) -> "Resources | None":
        """What the step asks for, cut down to the machine; None if ``taken`` leaves too little."""
        taken = list(taken)
        threads, memory = min(step.threads, self.threads), min(step.memory_gib, self.memory_gib)
        gpus = min(step.gpus, len(usable := self.gpus_for(step)))
        free_gpus = [gpu for gpu in usable if not any(gpu in other.gpus for other in taken)]
        fits = (
            threads + sum(other.threads for other in taken) <= self.threads
            and memory + sum(other.memory_gib for other in taken) <= self.memory_gib
            and gpus <= len(free_gpus)
        )
        return Resources(threads, memory, tuple(free_gpus[:gpus])) if fits else None


def next_step(
    ready: Iterable[Step], running: Mapping[Step, Resources], machine: Resources
) -> tuple[Step, Resources] | None:
    """The ready step of highest priority that fits beside those running, and its share."""
    for step in sorted(ready, key=lambda step: -step.priority):
        if share := machine.share(step, running.values()):
            return step, share
        # If only lesser steps are in its way, starting more of them would keep it waiting.
        peers = [share for other, share in running.items() if other.priority >= step.priority]
        if machine.share(step, peers):
            break
    return None


def suits(machine: Resources, step: Step, machines: Iterable[Resources]) -> bool:
    """Whether no other machine has more of the GPUs, and then the memory, that a step asks for."""

    def offer(one: Resources) -> tuple[int, float]:
        return min(step.gpus, len(one.gpus_for(step))), min(step.memory_gib, one.memory_gib)

    return offer(machine) >= max(map(offer, machines))
