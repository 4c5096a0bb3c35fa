"""A system of another finished model folder, as one more generator."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.nmt.settings import Device
from nmtsmt.system.generator import Generator
from nmtsmt.system.system import System
from nmtsmt.system.views import Block


class ModelGenerator(Generator):
    """A generator of that folder brings its list, and a selector its one translation."""

    def __init__(
        self, model: Path, system: str | None = None, threads: int = 1, device: Device = "auto"
    ) -> None:
        self.inner = System(model, threads, device)
        self.system = self.inner.checked_name(system)
        if self.inner.outside_needs(self.system):
            raise InputError(
                f"its system {self.system} needs the translations of an outside system",
                path=model,
                remedy="Join another of its systems, and add the outside one to this recipe.",
            )
        if self.inner.llm_needs(self.system):
            raise InputError(
                f"its system {self.system} needs an LLM's endpoint",
                path=model,
                remedy="Join another of its systems, and add the LLM to this recipe.",
            )

    def candidates(self, sources: Sequence[str], first_id: int) -> NBest:
        if not (spec := self.inner.description.generator_of(self.system)):
            return self.best(sources, first_id)
        # Its tokens are not those of the folder around it.
        found = self.inner.candidates(Block(sources, first_id, self.inner.views), spec)
        return replace(found, views={}, flags=None)

    def best(self, sources: Sequence[str], first_id: int) -> NBest:
        chosen = self.inner.translate(Block(sources, first_id, self.inner.views), self.system)
        return NBest.from_lists(chosen.lists(), first_id=first_id)
