"""The graph of an unsupervised system: map, induce, tune, refine, and score every round."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from nmtsmt.analysis.figures import Curves
from nmtsmt.core.errors import InputError, require_installed
from nmtsmt.moses_wrappers.installation import find_moses
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.data import RawFiles, raw_files
from nmtsmt.recipes.kinds import Plan
from nmtsmt.recipes.text_steps import encode_set, save_text_pair
from nmtsmt.recipes.usmt.induction import plan_induction
from nmtsmt.recipes.usmt.languages import Language, plan_language
from nmtsmt.recipes.usmt.rounds import Rounds
from nmtsmt.recipes.usmt.schema import Recipe
from nmtsmt.system.description import UsmtSpec
from nmtsmt.tuning import OPTIMIZERS

_STEPS = "nmtsmt.recipes.usmt.result_steps"


@dataclass(frozen=True)
class _Set:
    """A dev or test set: each language's raw text and tokens, the recipe's source first."""

    raw: Sequence[Output]
    tokens: Sequence[Output]


def plan(recipe: Recipe) -> Plan:
    """Expand a recipe into steps."""
    _check(recipe)
    raw = _raw_files(recipe)
    languages = [plan_language(recipe, code, raw) for code in (recipe.source, recipe.target)]
    texts = [_plan_text(languages), _plan_text(languages[::-1])]
    names = [name for name in recipe.scored_sets if (name, recipe.source) in raw]
    sets = {name: _plan_set(name, languages, raw, texts[0]) for name in names}
    induced = plan_induction(recipe, languages)
    on_dev = recipe.tune_on == "dev"
    rounds = Rounds(recipe, languages, induced, sets["dev"].tokens if on_dev else None)
    models = rounds.plan()
    spec = UsmtSpec(
        name="usmt",
        models=("usmt",),
        search=recipe.smt.search,
        nbest=recipe.smt.nbest,
        spellings=recipe.spelling.candidates,
    )

    def score_rounds(name: str, side: int) -> list[Output]:
        data = sets[name]
        inputs = {"source": data.tokens[side], "reference": data.raw[1 - side], "text": texts[side]}
        return [
            Step(
                f"round{number}.{name}.{rounds.direction(side)}",
                f"{_STEPS}:score_model",
                {"model": model, **inputs},
                {"spec": spec},
                priority=2 if name == "dev" else -2,
            )
            / "."
            for number, model in enumerate(models[side])
        ]

    dev = [score_rounds("dev", side) if "dev" in sets else [] for side in (0, 1)]
    deciding = [scores if on_dev else None for scores in dev]
    metric = {"metric": recipe.smt.tuning.metric}
    evaluations = {
        name: Step(
            f"evaluate.{name}",
            f"{_STEPS}:gather_scores",
            {
                "baselines": _plan_baselines(name, data, induced.dictionary, texts[0], recipe),
                "rounds": dev[0] if name == "dev" else score_rounds(name, 0),
                "dev": deciding[0],
            },
            metric,
        )
        / "."
        for name, data in sets.items()
    }
    forward, reverse = (
        Step(
            f"model.{rounds.direction(side)}",
            f"{_STEPS}:assemble_model",
            {"rounds": models[side], "dev": deciding[side], "text": texts[side]},
            {"spec": spec, **metric},
        )
        / "."
        for side in (0, 1)
    )
    copies = {"reverse-model": reverse, "dictionary.tsv": induced.dictionary}
    for name, data in sets.items():
        copies[f"sets/source.{name}.txt"], copies[f"sets/reference.{name}.txt"] = data.raw
    by_direction = {rounds.direction(side): dev[side] for side in (0, 1)}
    details = {
        "mapping": induced.mapping / "mapping.json",
        "induction": induced.tables / "induction.json",
        "rounds": Step("rounds", f"{_STEPS}:list_rounds", {"dev": by_direction}) / "rounds.json",
    }
    return Plan(forward, evaluations, copies, details, _figures, baseline="word-by-word")


def _check(recipe: Recipe) -> None:
    OPTIMIZERS.get(recipe.smt.tuning.optimizer)
    require_installed("gensim", "rapidfuzz", extra="usmt", purpose="Unsupervised SMT")
    if recipe.smt.engine == "moses":
        find_moses()


def _raw_files(recipe: Recipe) -> RawFiles:
    """Sets that the recipe names must exist. Dev and the default test set are used if they do."""
    named = recipe.data.tests if "tests" in recipe.data.model_fields_set else ()
    optional = [name for name in recipe.scored_sets if name not in named]
    raw = raw_files(recipe, ["mono", *named], optional)
    for name in optional:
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
    return raw


def _plan_text(languages: Sequence[Language]) -> Output:
    codes = [language.code for language in languages]
    inputs = {"truecasers": [language.truecaser for language in languages]}
    return Step(f"text.{'-'.join(codes)}", save_text_pair, inputs, {"languages": codes}) / "."


def _plan_set(name: str, languages: Sequence[Language], raw: RawFiles, text: Output) -> _Set:
    sides = [raw[name, language.code] for language in languages]
    step = Step(f"encode.{name}", encode_set, {"sides": sides, "text": text})
    return _Set(sides, [step / "source", step / "target"])


def _plan_baselines(
    name: str, data: _Set, dictionary: Output, text: Output, recipe: Recipe
) -> dict[str, Output]:
    inputs = {"source": data.raw[0], "reference": data.raw[1]}
    copy = Step(f"copy.{name}", f"{_STEPS}:score_copy", inputs, {"language": recipe.target})
    inputs = {**inputs, "source": data.tokens[0], "dictionary": dictionary, "text": text}
    words = Step(f"word-by-word.{name}", f"{_STEPS}:score_words", inputs)
    return {"copy": copy / ".", "word-by-word": words / "."}


def _figures(results: dict[str, Any]) -> Iterator[Curves]:
    series = {
        direction: [(number, scores["bleu"]) for number, scores in enumerate(rounds)]
        for direction, rounds in results["rounds"].items()
        if rounds
    }
    if series:
        yield Curves("Refinement", "round", "dev BLEU", series)
