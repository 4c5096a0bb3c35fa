"""The part of the graph that joins the two languages, up to the induced tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from nmtsmt.core.cpus import half_of_cpus
from nmtsmt.pipeline.resources import GIB
from nmtsmt.pipeline.step import Cost, Inputs, Output, Step
from nmtsmt.recipes.costs import computing, per_word
from nmtsmt.recipes.parts.usmt.languages import Language
from nmtsmt.recipes.parts.usmt.schema import UsmtRecipe
from nmtsmt.recipes.sizes import Size

# Named, not imported: a run that is already cached then never loads torch.
_STEPS = f"{__package__}.induction_steps"
_SPELLING_STEPS = f"{__package__}.spelling_steps"
_MAPPING_ROUNDS_PER_PATIENCE = 10
_NO_COST = Cost()


@dataclass(frozen=True)
class Induced:
    """What the vectors give. Lists have an entry for each direction, the recipe's own first."""

    mapping: Step
    dictionary: Output
    tables: Step
    spellings: Sequence[Output | None]


def plan_induction(recipe: UsmtRecipe, languages: Sequence[Language]) -> Induced:
    """The steps from both languages' vectors to both directions' tables."""
    width = recipe.vectors.dimensions + recipe.induction.context_dimensions
    memory = 1 + 16 * recipe.phrases.size * (width + recipe.induction.targets) / GIB

    entries, dimensions = max(language.entries for language in languages), recipe.vectors.dimensions
    passes = recipe.mapping.patience * _MAPPING_ROUNDS_PER_PATIENCE
    mapped = computing(2 * min(recipe.mapping.words, entries) ** 2 * dimensions * passes)
    table = Size(words=entries * recipe.induction.targets)
    induced = computing(4 * entries**2 * dimensions) + per_word(table, 40, 80)

    def step(
        name: str,
        function: str,
        inputs: dict[str, Inputs],
        cost: Cost = _NO_COST,
        **settings: object,
    ) -> Step:
        return Step(
            name,
            f"{_STEPS}:{function}",
            inputs,
            settings,
            threads=half_of_cpus(),
            memory_gib=memory,
            gpus=int(recipe.mapping.device != "cpu"),
            priority=1,
            cost=cost,
        )

    device = recipe.mapping.device
    vectors = [language.vectors for language in languages]
    phrases = [language.phrases for language in languages]
    mapping = step(
        "map", "map_words", {"vectors": vectors}, mapped, settings=recipe.mapping, seed=recipe.seed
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
            )
            for n, (own, other) in enumerate([languages, languages[::-1]])
        ]
    inputs = {**inputs, "respelt": [s / "respelt.tsv" if s else None for s in spellers]}
    tables = step(
        "induce", "induce_tables", inputs, induced, settings=recipe.induction, device=device
    )
    return Induced(mapping, dictionary, tables, [s / "spelling" if s else None for s in spellers])


def _plan_words(language: Language) -> Step:
    inputs = {"text": language.text, "favoured": language.favoured}
    return Step(f"words.{language.code}", f"{_SPELLING_STEPS}:list_words", inputs)
