"""What a part gives to the run: components with their files and costs, and further results."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from nmtsmt.analysis.figures import Figure
from nmtsmt.core.component import RAW, SUPPLIED
from nmtsmt.core.cpus import available_cpus
from nmtsmt.llm.settings import Endpoint
from nmtsmt.pipeline.step import Cost, Output, Step
from nmtsmt.recipes.files import copy_path
from nmtsmt.recipes.parts.text import Corpus
from nmtsmt.recipes.sizes import Size
from nmtsmt.recipes.steps import Steps
from nmtsmt.system.description import GeneratorSpec, SelectorSpec, Spec

S = TypeVar("S", bound=Spec, covariant=True)

EARLY = 3
"""The priority of steps that read what the user brought, whose faults should precede training."""


@dataclass(frozen=True)
class Offer(Generic[S]):
    """A generator, feature or selector, and the ``files`` at its places in the model folder."""

    spec: S
    files: Mapping[str, Output] = field(default_factory=dict)
    cost: Callable[[Size], Cost | None] = lambda _: None
    """Of working on so much text: a generator's sources, or else the candidates."""
    needs: Mapping[str, Any] = field(default_factory=dict)
    """What its steps ask of the machine, as arguments of ``Step``."""
    tuned: Output | None = None
    """A JSON file with more of its settings."""
    preload: bool = False
    """Whether to try loading it before any training."""
    rows: int = 1
    """A generator's candidates for a segment, at most."""
    supplied: Mapping[str, Output] = field(default_factory=dict)
    """An outside system's translations, by set."""
    indicator: bool = False
    """Whether the features say too little of this generator, so that each list needs a weight."""
    costly: bool = False
    """Whether it runs a network. A feature then scores each row apart from the list's others."""
    linear: bool = False
    """Whether a selector weighs its features, and so can be tuned with only some of them."""
    first_pass: bool = False
    """Whether a selector prunes each list before the costly features score it."""
    endpoint: Endpoint | None = None
    """Where its LLM is. Its steps get that, and the model folder does not."""

    @property
    def views(self) -> list[str]:
        """Its view, unless that needs no text processing."""
        return [] if self.spec.view in (RAW, SUPPLIED) else [self.spec.view]

    def steps(self, corpus: Corpus, module: str, priority: float = 0, side: int = 0) -> Steps:
        """Steps whose functions pass their further arguments to ``load_component``.

        The component translates from that ``side``.
        """
        texts = {view: corpus.folder(view, side) for view in self.views}
        parts = {"files": self.files, "tuned": self.tuned, "texts": texts}
        needs = {"threads": max(available_cpus() // 4, 1), "priority": priority, **self.needs}
        shared: dict[str, Any] = {
            "parts": parts,
            "spec": self.spec,
            "context": corpus.context(side),
        }
        shared |= {"endpoint": self.endpoint} if self.endpoint else {}
        return Steps(module, needs, shared)


@dataclass
class Part:
    """Features and selectors are offered by name, and take part if the recipe lists them."""

    generators: list[Offer[GeneratorSpec]] = field(default_factory=list)
    features: dict[str, list[Offer[Spec]]] = field(default_factory=dict)
    unlisted_features: list[Offer[Spec]] = field(default_factory=list)
    """Those that join ``rerank.features`` unasked."""
    selectors: dict[str, Offer[SelectorSpec]] = field(default_factory=dict)
    baselines: dict[str, dict[str, Output]] = field(default_factory=dict)
    """By name and set, translations that are scored, but that the model cannot make."""
    copies: dict[str, Output] = field(default_factory=dict)
    """Files or folders for the user, by their place in the work folder."""
    details: dict[str, Output] = field(default_factory=dict)
    """JSON files, each of which becomes an entry of ``results.json``."""
    figures: list[Callable[[dict[str, Any]], Iterable[Figure]]] = field(default_factory=list)
    """Each turns the content of ``results.json`` into tables and plots of the report."""

    def __add__(self, other: "Part") -> "Part":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Part(*(own | more if isinstance(own, dict) else own + more for own, more in pairs))


def taken(name: str, path: Path) -> Output:
    """A copy of a user's file or folder, under its own name."""
    copy = path.resolve().name if path.is_dir() else path.name
    return Step(name, copy_path, {"path": path}, {"name": copy}, priority=EARLY) / copy
