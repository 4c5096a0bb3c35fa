"""The phrase-based keys, and the steps that supervised and unsupervised SMT plan alike."""

import logging
from typing import Self

from pydantic import Field, model_validator

from nmtsmt.core.component import WORDS
from nmtsmt.core.errors import InputError
from nmtsmt.moses_wrappers.installation import ALL_PROGRAMS, OSM_PROGRAMS, find_moses
from nmtsmt.pipeline.step import Cost, Output, Step
from nmtsmt.recipes.costs import per_word
from nmtsmt.recipes.parts.base import Offer
from nmtsmt.recipes.parts.text import Pair
from nmtsmt.recipes.settings import Count, Group, UserPath
from nmtsmt.recipes.sizes import Size
from nmtsmt.recipes.steps import Steps
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.settings import (
    MAX_LM_ORDER,
    EngineName,
    TrainingSettings,
)
from nmtsmt.smt.tune_settings import TuningSettings
from nmtsmt.system.description import GeneratorSpec, Spec
from nmtsmt.tuning import OPTIMIZERS

logger = logging.getLogger(__name__)

STEPS = f"{__package__}.smt_steps"
ADDITIONS = ("word_classes", "count_scores", "spelling")
"""The keys that ask for more than Moses' training gives."""
_LOWEST_LM_ORDER = 2
_POPS_LIKE_ONE_IN_A_STACK = 2.5


class Smt(Group):
    """The phrase-based system."""

    enabled: bool = Field(default=True, description="Train this generator on the parallel text.")
    engine: EngineName = Field(default="builtin", description="What trains and decodes.")
    model: UserPath | None = Field(
        default=None, description="A moses.ini to use with its own weights, in place of training."
    )
    lm_order: int = Field(
        default=4, ge=1, le=MAX_LM_ORDER, description="Order of the language model."
    )
    word_classes: int = Field(
        default=0,
        ge=0,
        le=2000,
        description="Classes for a language model of word classes; 0 for none.",
    )
    count_scores: bool = Field(
        default=False, description="Four more phrase scores, for how rare a pair is."
    )
    spelling: bool = Field(
        default=False, description="Respell rare and unknown words, and try their other cases."
    )
    distortion_limit: int = Field(
        default=6, ge=0, le=20, description="Longest jump in source tokens; smt.model has its own."
    )
    training: TrainingSettings = TrainingSettings()
    tuning: TuningSettings = TuningSettings()
    search: SearchSettings = SearchSettings()
    nbest: Count = Field(default=100, description="Distinct hypotheses given to the reranker.")

    @property
    def shape(self) -> dict[str, int | str]:
        """What a moses.ini says besides files and weights."""
        return {
            "order": self.lm_order,
            "distortion_limit": self.distortion_limit,
            "reordering_type": self.training.reordering_type,
        }

    @property
    def effort(self) -> float:
        """About how many times as long decoding takes as with the default features."""
        more = bool(self.training.osm_order) + 0.5 * bool(self.word_classes)
        return (1.3 if self.training.reordering == "hier" else 1) + more

    @model_validator(mode="after")
    def _check_additions(self) -> Self:
        asked = [key for key in ADDITIONS if getattr(self, key)]
        if asked and self.engine == "moses":
            raise ValueError(f"the engine moses has no {asked[0]}. Turn it off, or use builtin.")
        return self


def check_engine(settings: Smt) -> None:
    """Stop now if the engine is missing or cannot train this recipe."""
    OPTIMIZERS.get(settings.tuning.optimizer)
    if settings.engine == "builtin":
        return
    find_moses([*ALL_PROGRAMS, *(OSM_PROGRAMS if settings.training.osm_order else ())])
    if settings.lm_order < _LOWEST_LM_ORDER:
        raise InputError(
            "Moses cannot use a unigram language model",
            remedy="Raise smt.lm_order, or use smt.engine=builtin.",
        )
    if settings.training.alignment.model not in ("eflomal", "ibm4"):
        logger.warning("smt.training.alignment.model is ignored: mgiza trains IBM Model 4")


def on_engine(settings: Smt, module: str = STEPS) -> Steps:
    """Training steps that are told of their ``engine``. Another build of Moses runs them again."""
    version = 1 if settings.engine == "builtin" else f"1-{find_moses([]).build}"
    needs = {"version": version, "memory_gib": settings.training.memory_gib}
    return Steps(module, needs, {"engine": settings.engine})


def plan_alignment(
    settings: Smt, name: str, text: Pair, size: Size, seed: int, threads: int
) -> Step:
    """A step that writes the links ``forward`` and ``reverse``."""
    steps = on_engine(settings).needing(threads=threads, memory_gib=2)
    alignment = settings.training.alignment
    cost = per_word(size, 150, disk=12, memory=300)
    return steps(name, "align_words", cost, text=text, settings=alignment, seed=seed)


def plan_lm(settings: Smt, name: str, texts: list[Output], size: Size, priority: float = 0) -> Step:
    """A step that writes ``lm.arpa`` and ``lm.bin``."""
    steps, cost = on_engine(settings).needing(priority=priority), per_word(size, 2.5, disk=115)
    order, buffer_mib = settings.lm_order, settings.training.buffer_mib
    return steps(name, "estimate_lm", cost, texts=texts, order=order, buffer_mib=buffer_mib)


def plan_class_lm(settings: Smt, name: str, texts: list[Output], size: Size) -> Output | None:
    """A compiled language model of word classes, if the settings ask for one."""
    if not (classes := settings.word_classes):
        return None
    steps = Steps(STEPS).needing(memory_gib=settings.training.memory_gib)
    steps = steps.given(classes=classes, buffer_mib=settings.training.buffer_mib)
    cost = per_word(size, 2 + classes / 200, disk=8)
    return steps(name, "estimate_class_lm", cost, texts=texts) / "lm.bin"


def extracting(pairs: Size) -> Cost:
    """The cost of writing phrase tables."""
    return per_word(pairs, 23, disk=130)


def sequencing(pairs: Size) -> Cost:
    """The cost of training an operation sequence model."""
    return per_word(pairs, 10, disk=50)


def compiling(pairs: Size) -> Cost:
    """The cost of compiling them."""
    return per_word(pairs, 15, disk=400)


def decoding(text: Size, search: SearchSettings) -> Cost:
    """The cost of translating."""
    pops = search.cube_pruning or search.stack_size * _POPS_LIKE_ONE_IN_A_STACK
    return per_word(text, 50 + 1.5 * pops)


def decoder(settings: Smt, kind: str, model: Output, **more: int) -> Offer[GeneratorSpec]:
    """A phrase-based generator, which is named after its kind."""
    search = settings.model_dump(mode="json", include={"search", "nbest"}) | more
    spec = GeneratorSpec.of_system(kind, kind, view=WORDS, settings=search, files={"model": kind})

    def cost(text: Size) -> Cost:
        return decoding(text, settings.search) * settings.effort

    return Offer(spec, {kind: model}, cost, rows=settings.nbest)


def model_feature(kind: str, place: str, model: Output, **settings: object) -> list[Offer[Spec]]:
    """LEX, LM or SMT."""
    spec = Spec(kind=kind, name=kind, view=WORDS, files={"model": place}, settings=settings)
    rate = 20 if kind == "SMT" else 2
    return [Offer(spec, {place: model}, lambda rows: per_word(rows, rate, disk=2))]
