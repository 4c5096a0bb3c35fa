"""Planning a step as a call of its function."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from nmtsmt.pipeline.step import Cost, Output, Step

Sides = Sequence[Path]
"""The source's and the target's file, as a step's function gets them."""

_FREE = Cost()


@dataclass(frozen=True)
class Steps:
    """Plans steps that have ``needs`` and ``shared`` arguments in common, each name once.

    A function of ``module`` is named, not imported, so that a cached run loads no numpy or torch.
    """

    module: str = ""
    needs: Mapping[str, Any] = field(default_factory=dict)
    shared: Mapping[str, Any] = field(default_factory=dict)
    _planned: dict[str, Step] = field(default_factory=dict)

    def needing(self, **needs: Any) -> Self:
        """The same, with more of what ``Step`` asks of the machine."""
        return replace(self, needs={**self.needs, **needs})

    def given(self, **shared: Any) -> Self:
        """The same, with more arguments for each function."""
        return replace(self, shared={**self.shared, **shared})

    def __call__(
        self, name: str, function: Callable | str, cost: Cost | None = _FREE, /, **arguments: Any
    ) -> Step:
        """The arguments that are files become the step's inputs, and the rest its settings."""
        if isinstance(function, str) and ":" not in function:
            function = f"{self.module}:{function}"
        settings = {**self.shared, **arguments}
        inputs = {key: settings.pop(key) for key in [*settings] if _is_input(settings[key])}
        step = Step(name, function, inputs, settings, cost=cost, **self.needs)
        return self._planned.setdefault(name, step)


def _is_input(value: object) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return all(map(_is_input, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, Path | Output | None)
