"""The phrase-based keys, and the steps that supervised and unsupervised SMT plan alike."""

import logging
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from nmtsmt.core.component import WORDS
from nmtsmt.core.errors import InputError
from nmtsmt.moses_wrappers.installation import find_moses
from nmtsmt.pipeline.step import Cost, Output, Step
from nmtsmt.recipes.costs import per_word
from nmtsmt.recipes.parts.base import Offer
from nmtsmt.recipes.parts.smt_steps import align_words, estimate_lm
from nmtsmt.recipes.parts.text import Pair
from nmtsmt.recipes.settings import Count, Group
from nmtsmt.recipes.sizes import Size
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.settings import MAX_LM_ORDER, EngineName, TrainingSettings
from nmtsmt.smt.tune_settings import TuningSettings
from nmtsmt.system.description import GeneratorSpec, Spec
from nmtsmt.tuning import OPTIMIZERS

logger = logging.getLogger(__name__)

_LOWEST_LM_ORDER = 2
_POPS_LIKE_ONE_IN_A_STACK = 2.5


class Smt(Group):
    """The phrase-based system."""

    enabled: bool = Field(default=True, description="Train this generator on the parallel text.")
    engine: EngineName = Field(default="builtin", description="What trains and decodes.")
    model: Path | None = Field(
        default=None, description="A moses.ini to use with its own weights, in place of training."
    )
    lm_order: int = Field(
        default=4, ge=1, le=MAX_LM_ORDER, description="Order of the language model."
    )
    distortion_limit: int = Field(
        default=6, ge=0, le=20, description="Longest jump in source tokens; smt.model has its own."
    )
    training: TrainingSettings = TrainingSettings()
    tuning: TuningSettings = TuningSettings()
    search: SearchSettings = SearchSettings()
    nbest: Count = Field(default=100, description="Distinct hypotheses given to the reranker.")


def check_engine(settings: Smt) -> None:
    """Stop now if the engine is missing or cannot run this recipe."""
    OPTIMIZERS.get(settings.tuning.optimizer)
    if settings.engine == "builtin":
        return
    find_moses()
    if settings.lm_order < _LOWEST_LM_ORDER:
        raise InputError(
            "Moses cannot use a unigram language model",
            remedy="Raise smt.lm_order, or use smt.engine=builtin.",
        )
    if settings.training.alignment.model not in ("eflomal", "ibm4"):
        logger.warning("smt.training.alignment.model is ignored: mgiza trains IBM Model 4")


def on_engine(settings: Smt, step: Step) -> Step:
    """The same step, told of its ``engine``. Another build of Moses makes it run again."""
    version = (
        step.version if settings.engine == "builtin" else f"{step.version}-{find_moses().build}"
    )
    return replace(step, settings={**step.settings, "engine": settings.engine}, version=version)


def plan_alignment(
    settings: Smt, name: str, text: Pair, size: Size, seed: int, threads: int
) -> Step:
    """A step that writes the links ``forward`` and ``reverse``."""
    alignment = settings.training.alignment
    step = Step(
        name,
        align_words,
        {"source": text[0], "target": text[1]},
        {"settings": alignment, "seed": seed},
        threads=threads,
        memory_gib=2,
        cost=per_word(size, 25 if alignment.model == "fast_align" else 150, disk=12, memory=300),
    )
    return on_engine(settings, step)


def plan_lm(settings: Smt, name: str, texts: list[Output], size: Size, priority: float = 0) -> Step:
    """A step that writes ``lm.arpa`` and ``lm.bin``."""
    step = Step(
        name,
        estimate_lm,
        {"texts": texts},
        {"order": settings.lm_order, "buffer_mib": settings.training.buffer_mib},
        memory_gib=settings.training.memory_gib,
        priority=priority,
        cost=per_word(size, 2.5, disk=115),
    )
    return on_engine(settings, step)


def extracting(pairs: Size) -> Cost:
    """The cost of writing phrase tables."""
    return per_word(pairs, 23, disk=130)


def compiling(pairs: Size) -> Cost:
    """The cost of compiling them."""
    return per_word(pairs, 15, disk=400)


def decoding(text: Size, search: SearchSettings) -> Cost:
    """The cost of translating."""
    pops = search.cube_pruning or search.stack_size * _POPS_LIKE_ONE_IN_A_STACK
    return per_word(text, 50 + 1.5 * pops)


def decoder(settings: Smt, kind: str, model: Output, **more: int) -> Offer[GeneratorSpec]:
    """A phrase-based generator, which is named after its kind."""
    spec = GeneratorSpec(
        kind=kind,
        name=kind,
        system=kind,
        view=WORDS,
        settings=settings.model_dump(mode="json", include={"search", "nbest"}) | more,
        files={"model": kind},
    )
    return Offer(
        spec, {kind: model}, lambda text: decoding(text, settings.search), rows=settings.nbest
    )


def model_feature(kind: str, place: str, model: Output, **settings: object) -> list[Offer[Spec]]:
    """LEX, LM or SMT."""
    spec = Spec(kind=kind, name=kind, view=WORDS, files={"model": place}, settings=settings)
    rate = 20 if kind == "SMT" else 2
    return [Offer(spec, {place: model}, lambda rows: per_word(rows, rate, disk=2))]
