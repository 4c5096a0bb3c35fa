"""A step is a plain function of files and settings; steps form a graph through their files."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from nmtsmt.core.folders import stays_inside


@dataclass(frozen=True)
class Output:
    """A file or folder that a step writes."""

    step: "Step"
    name: str

    def __truediv__(self, name: str) -> "Output":
        return self.step / f"{self.name}/{name}"


Input = Path | Output
Inputs = Input | Sequence["Inputs"] | Mapping[str, "Inputs"] | None


@dataclass(frozen=True)
class Cost:
    """Estimated core-seconds, of which a GPU can take ``neural``; bytes of disk and memory."""

    seconds: float = 0
    disk: float = 0
    memory: float = 0
    neural: float = 0
    time_limit: float = float("inf")

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.seconds + other.seconds,
            self.disk + other.disk,
            max(self.memory, other.memory),
            self.neural + other.neural,
        )

    def __mul__(self, times: float) -> "Cost":
        return Cost(self.seconds * times, self.disk * times, self.memory, self.neural * times)


@dataclass(frozen=True, eq=False)
class Step:
    """Calls ``function(out, **inputs, **settings)`` in a process of its own.

    The function gets each input as a path, and ``threads`` if it has that parameter. It may be
    named as ``"module:function"``, which spares the import. It writes into the folder ``out``,
    where it may find what an interrupted attempt left. Raise ``version`` when the same inputs and
    settings start to give another result.

    It gets up to ``gpus`` GPUs: those that torch can use or, without ``uses_torch``, any. With the
    ``device`` cuda it needs them all, and with auto all or none; see ``on_device``.
    """

    name: str
    function: Callable[..., object] | str = field(repr=False)
    inputs: Mapping[str, Inputs] = field(default_factory=dict, repr=False)
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    version: int | str = 1
    threads: int = 1
    memory_gib: float = 1
    gpus: int = 0
    device: str | None = None
    uses_torch: bool = True
    priority: float = 0
    cost: Cost | None = field(default=Cost(), repr=False)
    """None if it cannot be known."""

    def __truediv__(self, name: str) -> Output:
        if not stays_inside(name):
            raise ValueError(f"{name} is outside the folder of step {self.name}")
        return Output(self, str(PurePosixPath(name)))

    @property
    def needs(self) -> list["Step"]:
        """The steps whose files this one reads."""
        return [item.step for item in _flatten(self.inputs) if isinstance(item, Output)]

    @property
    def user_paths(self) -> list[Path]:
        """The inputs that no step writes."""
        return [item for item in _flatten(self.inputs) if isinstance(item, Path)]


def on_device(device: str, replicas: int = 1, *, uses_torch: bool = True) -> dict[str, Any]:
    """The arguments of a ``Step`` that follows a recipe's ``device``: auto, cpu or cuda."""
    gpus = 0 if device == "cpu" else replicas
    return {"gpus": gpus, "device": device, "uses_torch": uses_torch}


def map_inputs(inputs: Inputs, convert: Callable[[Input], Any]) -> Any:
    """The same nesting of lists and dictionaries, with each input converted."""
    if inputs is None:
        return None
    if isinstance(inputs, Path | Output):
        return convert(inputs)
    if isinstance(inputs, Mapping):
        return {name: map_inputs(item, convert) for name, item in inputs.items()}
    if isinstance(inputs, list | tuple):
        return [map_inputs(item, convert) for item in inputs]
    raise TypeError(f'an input is a Path or step / "file", not {inputs!r}')


def _flatten(inputs: Inputs) -> list[Input]:
    found: list[Input] = []
    map_inputs(inputs, found.append)
    return found


def ordered_steps(targets: Iterable[Step | Output]) -> list[Step]:
    """Every step that the targets need, each after the steps that it reads."""
    steps: dict[str, Step] = {}

    def visit(step: Step) -> Iterator[Step]:
        if step.name in steps:
            if steps[step.name] is not step:
                raise ValueError(f"two steps are called {step.name}")
            return
        steps[step.name] = step
        for needed in step.needs:
            yield from visit(needed)
        yield step

    roots = (target.step if isinstance(target, Output) else target for target in targets)
    return [step for root in roots for step in visit(root)]
