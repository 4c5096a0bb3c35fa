"""The part of the graph that turns raw text into clean, truecased tokens."""

from dataclasses import dataclass

from nmtsmt.core.cpus import half_of_cpus
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.data import RawFiles
from nmtsmt.recipes.text_steps import (
    clean_corpus,
    copy_truecaser,
    encode_set,
    learn_casing,
    save_text_pair,
    tokenize_file,
    truecase_file,
)
from nmtsmt.recipes.wmt19.schema import Recipe

Pair = tuple[Output, Output]


@dataclass(frozen=True)
class Corpus:
    """Tokenised, truecased text. Pairs are source, then target."""

    text: Output
    train: Pair
    mono: Output | None
    sets: dict[str, Pair]
    raw_sets: dict[str, Pair]


def plan_corpus(recipe: Recipe, raw: RawFiles) -> Corpus:
    """The steps that prepare every file."""
    languages = (recipe.source, recipe.target)
    tokens = {
        (name, language): Step(
            f"tokenize.{name}.{language}",
            tokenize_file,
            {"text": file},
            {"language": language},
            threads=half_of_cpus(),
        )
        / "tokens"
        for (name, language), file in raw.items()
        if name == "train" or (name, language) == ("mono", recipe.target)
    }
    given = {language: path.expanduser() for language, path in recipe.text.truecasers.items()}
    truecasers = [
        Step(f"truecaser.{language}", copy_truecaser, {"model": given[language]}) / "model"
        if language in given
        else Step(
            f"truecaser.{language}",
            learn_casing,
            {"parallel": tokens["train", language], "mono": raw.get(("mono", language))},
            {"language": language, "lines": recipe.text.truecase_lines, "seed": recipe.seed},
        )
        / "model"
        for language in languages
    ]
    text = Step("text", save_text_pair, {"truecasers": truecasers}, {"languages": languages}) / "."
    train = Step(
        "clean",
        clean_corpus,
        {"sides": [tokens["train", language] for language in languages], "truecasers": truecasers},
        {"max_length": recipe.text.max_length, "max_ratio": recipe.text.max_ratio},
    )
    mono = None
    if ("mono", recipe.target) in tokens:
        inputs = {"tokens": tokens["mono", recipe.target], "truecaser": truecasers[1]}
        mono = Step("truecase.mono", truecase_file, inputs, {}) / "tokens"
    sets = {}
    for name in recipe.scored_sets:
        sides = [raw[name, language] for language in languages]
        step = Step(f"encode.{name}", encode_set, {"sides": sides, "text": text}, {})
        sets[name] = (step / "source", step / "target")
    raw_sets = {name: (raw[name, recipe.source], raw[name, recipe.target]) for name in sets}
    return Corpus(text, (train / "source", train / "target"), mono, sets, raw_sets)
