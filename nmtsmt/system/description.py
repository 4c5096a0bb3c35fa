"""What a model folder holds: the content of its ``system.json``."""

from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from nmtsmt.core.component import SUPPLIED
from nmtsmt.core.folders import stays_inside
from nmtsmt.core.manifest import write_manifest

MANIFEST = "system.json"
FORMAT, VERSION = "nmtsmt-system", 2
TEXT_FOLDER = "text"
WEIGHTS_FILE, SHORTLIST_FILE = "weights.txt", "shortlist.txt"
COMBINED = "combined"
SPLICE = "splice"
NEAR_MATCH = 0.6
BLOCK_LINES = 250
"""Sources are always taken in blocks of this size, so a run and ``translate`` batch alike."""


def _inside_folder(path: str) -> str:
    parts = PurePosixPath(path)
    if not stays_inside(path):
        raise ValueError(f"the path {path} leaves the model folder")
    if not parts.parts:
        raise ValueError(f"the path {path} is this very folder")
    # Loaded as a bare file, a neural model could name any vocabulary.
    if path.endswith(".npz") and parts.parts[0] != "plugins":
        raise ValueError(f"the path {path} is not a model's folder")
    return path


Place = Annotated[str, AfterValidator(_inside_folder)]
"""A file or folder within the model folder."""
Character = Annotated[str, Field(min_length=1, max_length=1)]


class Spec(BaseModel):
    """How to make a component: the ``kind`` in its registry, and its constructor's arguments."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: str
    name: str
    view: str = Field(default="raw", pattern="^(raw|words|pieces|supplied)$")
    settings: dict[str, Any] = {}
    files: dict[str, Place | list[Place] | dict[str, Place]] = {}

    def located(self, find: Callable[[str], Any]) -> dict[str, Any]:
        """``files``, with each place replaced by what is found for it."""

        def convert(entry: str | list[str] | dict[str, str]) -> Any:
            if isinstance(entry, dict):
                return {key: find(place) for key, place in entry.items()}
            return find(entry) if isinstance(entry, str) else list(map(find, entry))

        return {parameter: convert(entry) for parameter, entry in self.files.items()}

    @property
    def places(self) -> list[str]:
        """All that ``files`` names."""
        found: list[str] = []
        self.located(found.append)
        return found

    def with_settings(self, settings: dict[str, Any]) -> Self:
        """A copy with more settings."""
        return self.model_copy(update={"settings": self.settings | settings})


class GeneratorSpec(Spec):
    """One list, whose first rows may be the output of a ``system``."""

    system: str | None = None

    @classmethod
    def of_system(cls, kind: str, name: str, **fields: Any) -> Self:
        """A generator that is also the system of that name."""
        return cls(kind=kind, name=name, system=name, **fields)


class SelectorSpec(Spec):
    """A system that chooses among some ``lists``, by some ``features``."""

    lists: tuple[str, ...] = Field(min_length=1)
    features: tuple[str, ...] = ()


class Description(BaseModel):
    """A system's components. ``combined`` may be another name for one of the systems."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    source_language: str | None
    target_language: str | None
    seed: int = Field(default=1, ge=0)
    checks: bool = True
    protect: tuple[str, ...] = ()
    symbols: dict[Character, Character] = {}
    glossary: Place | None = None
    memory: Place | None = None
    near_match: float | None = Field(default=NEAR_MATCH, gt=0, le=1)
    generators: tuple[GeneratorSpec, ...] = Field(min_length=1)
    splices: int = Field(default=0, ge=0)
    features: tuple[Spec, ...] = ()
    selectors: tuple[SelectorSpec, ...] = ()
    combined: str | None = None
    best: str

    @property
    def lists(self) -> list[str]:
        """The origins of the merged list."""
        return [spec.name for spec in self.generators] + ([SPLICE] if self.splices else [])

    @property
    def whole_lines(self) -> bool:
        """Whether selectors choose whole lines, since an outside system's cannot be split."""
        return any(spec.view == SUPPLIED for spec in self.generators)

    @property
    def systems(self) -> list[str]:
        """The names that ``translate`` accepts, the cheaper ones first."""
        names = [*(spec.system for spec in self.generators), *(s.name for s in self.selectors)]
        return list(filter(None, [*names, self.combined and COMBINED]))

    def generator_of(self, system: str) -> GeneratorSpec | None:
        """The generator that is this system, if one is."""
        return next((g for g in self.generators if g.system == self._resolved(system)), None)

    def selector_of(self, system: str) -> SelectorSpec:
        """The selector that is this system."""
        return next(spec for spec in self.selectors if spec.name == self._resolved(system))

    def _resolved(self, system: str) -> str:
        return (system == COMBINED and self.combined) or system

    def needs(self, system: str) -> tuple[list[GeneratorSpec], list[Spec]]:
        """The generators and features that a system runs."""
        if generator := self.generator_of(system):
            return [generator], []
        selector = self.selector_of(system)
        return (
            [spec for spec in self.generators if spec.name in selector.lists],
            [spec for spec in self.features if spec.name in selector.features],
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        features = [spec.name for spec in self.features]
        for names in (self.lists, features, self.systems):
            if twice := {name for name in names if names.count(name) > 1}:
                raise ValueError(f"two components are called {min(twice)}")
        for name in (self.best, self.combined or self.best):
            if name not in self.systems or self.combined == COMBINED:
                raise ValueError(f"there is no system called {name}")
        for spec in self.selectors:
            unknown = {*spec.lists} - {*self.lists} or {*spec.features} - {*features}
            if unknown or spec.lists == (SPLICE,):
                raise ValueError(f"{spec.name} needs {min(unknown or ['a list'])}, which is absent")
        return self

    def save(self, folder: Path) -> None:
        """Write ``system.json`` into ``folder``."""
        write_manifest(folder / MANIFEST, FORMAT, VERSION, self.model_dump(mode="json"))
