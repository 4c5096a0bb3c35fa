"""The part of the graph that joins the two languages, up to the induced tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from nmtsmt.core.cpus import half_of_cpus
from nmtsmt.pipeline.resources import GIB
from nmtsmt.pipeline.step import Inputs, Output, Step
from nmtsmt.recipes.usmt.languages import Language
from nmtsmt.recipes.usmt.schema import Recipe

# Named, not imported: a run that is already cached then never loads torch.
_STEPS = "nmtsmt.recipes.usmt.induction_steps"
_SPELLING_STEPS = "nmtsmt.recipes.usmt.spelling_steps"


@dataclass(frozen=True)
class Induced:
    """What the vectors give. Lists have an entry for each direction, the recipe's own first."""

    mapping: Step
    dictionary: Output
    tables: Step
    spellings: Sequence[Output | None]


def plan_induction(recipe: Recipe, languages: Sequence[Language]) -> Induced:
    """The steps from both languages' vectors to both directions' tables."""
    width = recipe.vectors.dimensions + recipe.induction.context_dimensions
    memory = 1 + 16 * recipe.phrases.size * (width + recipe.induction.targets) / GIB

    def step(name: str, function: str, inputs: dict[str, Inputs], **settings: object) -> Step:
        return Step(
            name,
            f"{_STEPS}:{function}",
            inputs,
            settings,
            threads=half_of_cpus(),
            memory_gib=memory,
            gpus=int(recipe.mapping.device != "cpu"),
            priority=1,
        )

    device = recipe.mapping.device
    vectors = [language.vectors for language in languages]
    phrases = [language.phrases for language in languages]
    mapping = step(
        "map", "map_words", {"vectors": vectors}, settings=recipe.mapping, seed=recipe.seed
    )
    inputs: dict[str, Inputs] = {
        "mapped": [mapping / "source.vec", mapping / "target.vec"],
        "phrases": phrases,
        "contexts": [language.contexts for language in languages],
    }
    space = step("space", "embed_phrases", inputs, entries=recipe.mapping.words, device=device)
    inputs = {"space": [space / "0.npy", space / "1.npy"], "phrases": phrases}
    dictionary = step("dictionary", "match_words", inputs, device=device) / "dictionary.tsv"

    spellers: Sequence[Step | None] = [None, None]
    if recipe.spelling.candidates:
        words = list(map(_plan_words, languages))
        favoured = [counts / "favoured" for counts in words]
        pairs = step("cognates", "find_cognates", {**inputs, "favoured": favoured}, device=device)
        spellers = [
            Step(
                f"spelling.{own.code}-{other.code}",
                f"{_SPELLING_STEPS}:learn_spelling",
                {"pairs": pairs / "pairs.tsv", "phrases": own.phrases, "words": words[1 - n] / "."},
                {"backwards": bool(n), "limit": recipe.spelling.pairs, "seed": recipe.seed},
                version=2,
            )
            for n, (own, other) in enumerate([languages, languages[::-1]])
        ]
    inputs = {**inputs, "respelt": [s / "respelt.tsv" if s else None for s in spellers]}
    tables = step("induce", "induce_tables", inputs, settings=recipe.induction, device=device)
    return Induced(mapping, dictionary, tables, [s / "spelling" if s else None for s in spellers])


def _plan_words(language: Language) -> Step:
    inputs = {"text": language.text, "favoured": language.favoured}
    return Step(f"words.{language.code}", f"{_SPELLING_STEPS}:list_words", inputs)
