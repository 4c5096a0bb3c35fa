"""The part of the graph that trains and tunes the phrase-based systems."""

import logging
from dataclasses import dataclass

from nmtsmt.core.cpus import available_cpus, half_of_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.moses_wrappers.installation import find_moses
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.smt_plans import on_engine, plan_alignment, plan_lm
from nmtsmt.recipes.smt_steps import (
    add_moses_form,
    compile_tables,
    extract_tables,
    set_weights,
    tune_weights,
)
from nmtsmt.recipes.wmt19.given_smt import plan_given_model
from nmtsmt.recipes.wmt19.schema import Recipe
from nmtsmt.recipes.wmt19.text import Corpus, Pair

logger = logging.getLogger(__name__)

_LOWEST_LM_ORDER = 2


@dataclass(frozen=True)
class PhraseModels:
    """What the phrase-based half offers. A step runs only if its output is used."""

    tuned: Output
    lex: Output
    reverse: Output
    """An untuned system from target to source, for back-translation."""
    details: dict[str, Output]
    """For ``results.json``: every tuning iteration's score and weights, if the model is tuned."""


def plan_smt(recipe: Recipe, corpus: Corpus) -> PhraseModels:
    """The steps from clean text to compiled models."""
    _check_engine(recipe)
    source, target = corpus.train
    threads = 2 if recipe.smt.engine == "builtin" else available_cpus()
    alignment = plan_alignment(recipe, "smt.align", source, target, threads)
    lm = plan_lm(recipe, "smt.lm", [target, *([corpus.mono] if corpus.mono else [])])
    tables, untuned = _plan_model("smt", recipe, corpus.train, alignment / "forward", lm)
    tuning = Step(
        "smt.tune",
        tune_weights,
        {"model": untuned, "source": corpus.sets["dev"][0], "reference": corpus.sets["dev"][1]},
        {"settings": recipe.smt.tuning, "seed": recipe.seed},
        version=2,
        threads=available_cpus(),
        memory_gib=2,
    )
    tuning = on_engine(recipe, tuning)
    tuned = Step("smt.model", set_weights, {"model": untuned, "weights": tuning / "weights"}) / "."
    given_lex = None
    if recipe.smt.model:
        tuned, given_lex = plan_given_model(recipe, recipe.smt.model)
    reverse_lm = plan_lm(recipe, "reverse.lm", [source])
    _, reverse = _plan_model("reverse", recipe, (target, source), alignment / "reverse", reverse_lm)
    return PhraseModels(
        tuned=tuned,
        lex=(given_lex or tables) / "lex",
        reverse=reverse,
        details={} if recipe.smt.model else {"smt_tuning": tuning / "tuning.json"},
    )


def _plan_model(
    name: str, recipe: Recipe, text: Pair, alignment: Output, lm: Step
) -> tuple[Step, Output]:
    tables = Step(
        f"{name}.tables",
        extract_tables,
        {"source": text[0], "target": text[1], "alignment": alignment},
        {"settings": recipe.smt.training},
        threads=half_of_cpus(),
        memory_gib=recipe.smt.training.memory_gib,
    )
    tables = on_engine(recipe, tables)
    inputs = {"tables": tables / ".", "lm": lm / "lm.bin"}
    shape = {"order": recipe.smt.lm_order, "distortion_limit": recipe.smt.distortion_limit}
    settings = {**shape, "buffer_mib": recipe.smt.training.buffer_mib}
    compiled = Step(
        f"{name}.compile", compile_tables, inputs, settings, memory_gib=tables.memory_gib
    )
    if recipe.smt.engine == "builtin":
        return tables, compiled / "model"
    inputs = {"model": compiled / "model", "tables": tables / ".", "arpa": lm / "lm.arpa"}
    both = Step(f"{name}.moses", add_moses_form, inputs, shape, version=tables.version)
    return tables, both / "."


def _check_engine(recipe: Recipe) -> None:
    """Stop now if the engine is missing or cannot run this recipe."""
    if recipe.smt.engine == "builtin":
        return
    find_moses()
    if recipe.smt.lm_order < _LOWEST_LM_ORDER:
        raise InputError(
            "Moses cannot use a unigram language model",
            remedy="Raise smt.lm_order, or use smt.engine=builtin.",
        )
    if recipe.smt.training.alignment.model not in ("eflomal", "ibm4"):
        logger.warning("smt.training.alignment.model is ignored: mgiza trains IBM Model 4")
