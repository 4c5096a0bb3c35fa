"""The USMT part's steps: map, induce, tune, refine, and score every round."""

from collections.abc import Iterator
from typing import Any

from nmtsmt.analysis.figures import Curves
from nmtsmt.core.component import WORDS
from nmtsmt.core.errors import InputError, require_installed
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.data import RawFiles
from nmtsmt.recipes.parts.base import Offer, Part
from nmtsmt.recipes.parts.smt_plans import check_engine, decoder, model_feature
from nmtsmt.recipes.parts.text import Corpus
from nmtsmt.recipes.parts.usmt.induction import plan_induction
from nmtsmt.recipes.parts.usmt.languages import plan_language
from nmtsmt.recipes.parts.usmt.rounds import Rounds
from nmtsmt.recipes.parts.usmt.schema import UsmtRecipe
from nmtsmt.system.description import Description, GeneratorSpec

USMT = "usmt"
_STEPS = f"{__package__}.result_steps"
_SIDES = (0, 1)


def plan_usmt(recipe: UsmtRecipe, corpus: Corpus) -> Part:
    """The generator, with every round and two simple baselines beside it."""
    check_engine(recipe.smt)
    require_installed("gensim", "rapidfuzz", extra="usmt", purpose="Unsupervised SMT")
    languages = [plan_language(recipe, corpus, side) for side in _SIDES]
    induced, on_dev = plan_induction(recipe, languages), recipe.tune_on == "dev"
    tuned_on = corpus.pair("dev", WORDS) if on_dev else None
    rounds = Rounds(recipe, languages, induced, tuned_on, corpus.size("dev"))
    models = rounds.plan()

    def generator(model: Output) -> Offer[GeneratorSpec]:
        return decoder(recipe.smt, USMT, model, spellings=recipe.spelling.candidates)

    def score_rounds(name: str, side: int) -> list[Output]:
        inputs = {
            "source": corpus.pair(name, WORDS)[side],
            "reference": corpus.pair(name)[1 - side],
            "text": corpus.words_folder(side),
        }
        return [
            generator(model).step(
                f"round{number}.{name}.{rounds.direction(side)}",
                f"{_STEPS}:score_model",
                corpus,
                corpus.size(name),
                inputs,
                priority=2 if name == "dev" else -2,
            )
            / "."
            for number, model in enumerate(models[side])
        ]

    def best_round(side: int) -> Step:
        inputs = {
            "rounds": models[side],
            "dev": dev[side] if on_dev else None,
            "text": corpus.words_folder(side),
        }
        description = Description(
            source_language=corpus.languages[side],
            target_language=corpus.languages[1 - side],
            generators=(generator(models[side][0]).spec,),
            best=USMT,
        )
        settings = {"description": description, "metric": recipe.smt.tuning.metric}
        return Step(f"model.{rounds.direction(side)}", f"{_STEPS}:assemble_model", inputs, settings)

    dev = [score_rounds("dev", side) if "dev" in corpus.sets else [] for side in _SIDES]
    baselines: dict[str, dict[str, Output]] = {}
    for name in corpus.sets:
        inputs = {"source": corpus.pair(name, WORDS)[0], "text": corpus.words_folder(0)}
        inputs["dictionary"] = induced.dictionary
        words = Step(f"word-by-word.{name}", f"{_STEPS}:translate_words", inputs)
        outputs = {"copy": corpus.pair(name)[0], "word-by-word": words / "output"}
        scored = dev[0] if name == "dev" else score_rounds(name, 0)
        outputs |= {f"round{number}": folder / "output" for number, folder in enumerate(scored)}
        for system, output in outputs.items():
            baselines.setdefault(system, {})[name] = output
    forward = best_round(0) / USMT
    by_direction = {rounds.direction(side): dev[side] for side in _SIDES}
    return Part(
        [generator(forward)],
        {kind: model_feature(kind, USMT, forward) for kind in ("LM", "SMT")},
        baselines=baselines,
        copies={"reverse-model": best_round(1) / ".", "dictionary.tsv": induced.dictionary},
        details={
            "mapping": induced.mapping / "mapping.json",
            "induction": induced.tables / "induction.json",
            "rounds": Step("rounds", f"{_STEPS}:list_rounds", {"dev": by_direction})
            / "rounds.json",
        },
        figures=[_figures],
    )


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
