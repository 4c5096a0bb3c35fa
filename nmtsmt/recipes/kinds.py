"""The kinds of recipe. Each is a module of this package with a ``Recipe`` and a ``plan``."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

from nmtsmt.analysis.figures import Figure
from nmtsmt.pipeline.step import Output
from nmtsmt.recipes.common import BaseRecipe
from nmtsmt.recipes.overlap_step import overlap_report

KINDS = ("wmt19", "usmt", "wmt23")


@dataclass(frozen=True)
class Plan:
    """A recipe's final outputs."""

    model: Output
    evaluations: dict[str, Output]
    """For each set, a folder with ``scores.json`` and each system's ``NAME.txt``."""
    copies: dict[str, Output]
    """Further files or folders for the user, by their place in the work folder."""
    details: dict[str, Output] = field(default_factory=dict)
    """JSON files, each of which becomes an entry of ``results.json``."""
    figures: Callable[[dict[str, Any]], Iterable[Figure]] | None = None
    """Turns the content of ``results.json`` into this kind's own tables and plots in the report."""
    baseline: str | None = None
    """The system that the report compares with. By default, the best other one on dev."""
    analysis: Output | None = None
    """What ``analysis_steps.analyse`` found out about the reranker, for the report."""

    @property
    def targets(self) -> list[Output]:
        """All that has to be made."""
        named = (self.evaluations, self.copies, self.details)
        others = [output for outputs in named for output in outputs.values()]
        return [self.model, *others, *filter(None, [self.analysis])]


def schema_of(kind: str) -> type[BaseRecipe]:
    """The keys of one kind of recipe."""
    return import_module(f"{__package__}.{kind}").Recipe


def plan(recipe: BaseRecipe) -> Plan:
    """Expand a recipe into steps, and stop now for what would be missed only after training."""
    steps: Plan = import_module(f"{__package__}.{recipe.kind}").plan(recipe)
    return replace(steps, details={"overlap": overlap_report(steps.targets), **steps.details})
