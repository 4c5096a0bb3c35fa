"""The phrase-based steps that supervised and unsupervised recipes plan alike."""

from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

from nmtsmt.moses_wrappers.installation import find_moses
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.smt_steps import align_words, estimate_lm

if TYPE_CHECKING:
    from nmtsmt.recipes import usmt, wmt19

Recipe: TypeAlias = "wmt19.Recipe | usmt.Recipe"


def on_engine(recipe: Recipe, step: Step) -> Step:
    """The same step on the recipe's engine. Its function's ``engine`` is built-in by default."""
    if recipe.smt.engine == "builtin":
        return step
    settings = {**step.settings, "engine": recipe.smt.engine}
    return replace(step, settings=settings, version=f"{step.version}-{find_moses().build}")


def plan_alignment(recipe: Recipe, name: str, source: Output, target: Output, threads: int) -> Step:
    """A step that writes the links ``forward`` and ``reverse``."""
    inputs = {"source": source, "target": target}
    settings = {"settings": recipe.smt.training.alignment, "seed": recipe.seed}
    step = Step(name, align_words, inputs, settings, threads=threads, memory_gib=2)
    return on_engine(recipe, step)


def plan_lm(recipe: Recipe, name: str, texts: list[Output], priority: float = 0) -> Step:
    """A step that writes ``lm.arpa`` and ``lm.bin``."""
    training = recipe.smt.training
    step = Step(
        name,
        estimate_lm,
        {"texts": texts},
        {"order": recipe.smt.lm_order, "buffer_mib": training.buffer_mib},
        memory_gib=training.memory_gib,
        priority=priority,
    )
    return on_engine(recipe, step)
