"""The USMT part's steps: map, induce, tune, refine, and score every round."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from nmtsmt.analysis.figures import Curves
from nmtsmt.core.component import WORDS
from nmtsmt.core.errors import InputError, require_installed
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.data import RawFiles
from nmtsmt.recipes.parts.backtranslation import BackTranslation
from nmtsmt.recipes.parts.base import Offer, Part
from nmtsmt.recipes.parts.nmt import NeuralModels
from nmtsmt.recipes.parts.smt_plans import check_engine, decoder, model_feature
from nmtsmt.recipes.parts.usmt.neural import plan_synthetic_models
from nmtsmt.recipes.parts.usmt.rounds import Rounds
from nmtsmt.recipes.parts.usmt.schema import UsmtRecipe
from nmtsmt.recipes.steps import Steps
from nmtsmt.system.description import Description, GeneratorSpec, Spec

USMT = "usmt"
_STEPS = f"{__package__}.result_steps"
_SIDES = (0, 1)


def plan_usmt(
    recipe: UsmtRecipe, neural: NeuralModels, more: BackTranslation
) -> tuple[Part, dict[str, Output]]:
    """The generator, with every round and two baselines, and the neural models that it teaches."""
    corpus = neural.corpus
    check_engine(recipe.smt)
    require_installed("gensim", extra="usmt", purpose="Unsupervised SMT")
    rounds, steps = Rounds(recipe, corpus), Steps(_STEPS)
    models, induced = rounds.plan(), rounds.induced

    def generator(model: Output) -> Offer[GeneratorSpec]:
        return decoder(recipe.smt, USMT, model, spellings=recipe.spelling.candidates)

    def score_rounds(name: str, side: int) -> list[Output]:
        files = {"source": corpus.pair(name)[side], "reference": corpus.pair(name)[1 - side]}
        folders, priority = [], 2 if name == "dev" else -2
        for number, offer in enumerate(map(generator, models[side])):
            scoring = offer.steps(corpus, _STEPS, priority, side).given(**files)
            label = f"round{number}.{name}.{rounds.direction(side)}"
            folders.append(scoring(label, "score_model", offer.cost(corpus.size(name))) / ".")
        return folders

    def best_round(side: int) -> Step:
        description = Description(
            **corpus.context(side),
            generators=(generator(models[side][0]).spec,),
            best=USMT,
        )
        return steps(
            f"model.{rounds.direction(side)}",
            "assemble_model",
            rounds=models[side],
            dev=dev[side] if recipe.tune_on == "dev" else None,
            text=corpus.words_folder(side),
            description=description,
            metric=recipe.smt.tuning.metric,
        )

    dev = [score_rounds("dev", side) if "dev" in corpus.sets else [] for side in _SIDES]
    baselines: dict[str, dict[str, Output]] = {}
    look_up = steps.given(dictionary=induced.dictionary, text=corpus.words_folder(0))
    for name in corpus.sets:
        words = look_up(
            f"word-by-word.{name}", "translate_words", source=corpus.pair(name, WORDS)[0]
        )
        outputs = {"copy": corpus.pair(name)[0], "word-by-word": words / "output"}
        scored = dev[0] if name == "dev" else score_rounds(name, 0)
        outputs |= {f"round{number}": folder / "output" for number, folder in enumerate(scored)}
        for system, output in outputs.items():
            baselines.setdefault(system, {})[name] = output
    forward, backward = best_round(0) / USMT, best_round(1) / USMT
    by_direction = {rounds.direction(side): dev[side] for side in _SIDES}
    copies = {"reverse-model": best_round(1) / ".", "dictionary.tsv": induced.dictionary}
    copies |= {f"variants.{own.code}.tsv": own.variants for own in rounds.languages if own.variants}
    part = Part(
        [generator(forward)],
        {"LM": model_feature("LM", USMT, forward), "SMT": _forced(recipe, forward)},
        baselines=baselines,
        copies=copies,
        details={
            "mapping": induced.mapping / "mapping.json",
            "induction": induced.tables / "induction.json",
            "rounds": steps("rounds", "list_rounds", dev=by_direction) / "rounds.json",
        },
        figures=[_figures],
    )
    teaches = neural.settings.unsupervised
    return part, plan_synthetic_models(neural, more, rounds, backward) if teaches else {}


def _forced(recipe: UsmtRecipe, model: Output) -> list[Offer[Spec]]:
    """The feature SMT, which needs the respellings to reach the generator's own translations."""
    (offer,) = model_feature("SMT", USMT, model)
    if not recipe.spelling.candidates or recipe.smt.engine == "moses":
        return [offer]
    update = {"kind": "USMT", "settings": {"spellings": recipe.spelling.candidates}}
    return [replace(offer, spec=offer.spec.model_copy(update=update))]


def check_sets(recipe: UsmtRecipe, raw: RawFiles) -> None:
    """A set may be absent, but not half there."""
    for name in recipe.scored_sets:
        missing = [code for code in (recipe.source, recipe.target) if (name, code) not in raw]
        if len(missing) == 1:
            raise InputError(
                f"the set {name} has only one language: there is no {name}.{missing[0]}",
                path=recipe.data.dir,
                remedy="Add that file, or remove the other.",
            )
        if missing and name == recipe.tune_on:
            raise InputError(
                f"there are no dev.{recipe.source} and dev.{recipe.target} to tune on",
                path=recipe.data.dir,
                remedy="Add them, or tune without parallel text: --set tune_on=round-trip.",
            )


def _figures(results: dict[str, Any]) -> Iterator[Curves]:
    series = {
        direction: [(number, scores["bleu"]) for number, scores in enumerate(rounds)]
        for direction, rounds in results["rounds"].items()
        if rounds
    }
    if series:
        yield Curves("Refinement", "round", "dev BLEU", series)
