"""The content of the folder's ``system.json``."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from nmtsmt.core.manifest import write_manifest
from nmtsmt.nmt.knn.settings import Vote
from nmtsmt.selection.drnmt.weights import ListWeights
from nmtsmt.system.description import COMBINED, MANIFEST, read_description
from nmtsmt.system.staged import names
from nmtsmt.system.staged.settings import CandidateSettings

_VERSION = 1


class Staged(BaseModel):
    """The generators, the rules that choose among their lists, and what ``combined`` stands for."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    models: int = Field(ge=1, le=1000)
    candidates: CandidateSettings
    seed: int = Field(ge=0)
    vote: Vote | None
    utility: tuple[str, ...]
    tokenize: str
    weights: dict[str, ListWeights]
    kbmira: bool
    combined: str = names.TWO_STAGE
    best: str = COMBINED

    @property
    def generators(self) -> list[str]:
        """Those that give lists."""
        return names.generator_names(names.model_names(self.models), self.vote is not None)

    @property
    def systems(self) -> list[str]:
        """The generators, then the ways to choose; the cheaper ones first."""
        rules = [names.DRNMT, names.MBR, names.TWO_STAGE, *[names.KBMIRA] * self.kbmira]
        return [*self.generators, *rules]

    @model_validator(mode="after")
    def _check(self) -> Self:
        methods = (names.BEAM, names.TOP_P)
        if set(self.weights) != {names.list_name(g, m) for g in self.generators for m in methods}:
            raise ValueError("the weights are not those of the generators' lists")
        if self.combined not in self.systems:
            raise ValueError(f"there is no system called {self.combined}")
        return self

    def save(self, folder: Path) -> None:
        """Write ``system.json`` into ``folder``."""
        write_manifest(folder / MANIFEST, names.FORMAT, _VERSION, self.model_dump(mode="json"))

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read a folder's ``system.json``."""
        return read_description(cls, folder, names.FORMAT, _VERSION)
