"""The part of the graph from both languages' monolingual text to the induced tables."""

from collections.abc import Sequence

from nmtsmt.core.cpus import half_of_cpus
from nmtsmt.pipeline.resources import GIB
from nmtsmt.pipeline.step import Cost, Output, Step
from nmtsmt.recipes.costs import computing, per_word
from nmtsmt.recipes.parts.smt_plans import plan_class_lm, plan_lm
from nmtsmt.recipes.parts.text import Corpus
from nmtsmt.recipes.parts.usmt.schema import UsmtRecipe
from nmtsmt.recipes.sizes import Size
from nmtsmt.recipes.steps import Steps
from nmtsmt.usmt.settings import VectorSettings

_TEXT_STEPS = f"{__package__}.text"
_MAPPING_ROUNDS_PER_PATIENCE = 10


class Language:
    """What one language's monolingual text gives: language models, phrases and vectors."""

    def __init__(self, recipe: UsmtRecipe, corpus: Corpus, side: int) -> None:
        self.code = code = corpus.languages[side]
        self.size = size = corpus.size("mono", side)
        self.entries = min(recipe.phrases.size, size.words / 20)
        """About how many words and phrases get a vector."""

        casing = Steps(_TEXT_STEPS, shared={"truecaser": corpus.truecasers[side], "language": code})
        tokens, cost = corpus.tokens("mono", side), per_word(size, 1)
        split = casing(f"split.{code}", "split_text", cost, tokens=tokens, seed=recipe.seed)
        self.text, self.held_out = split / "tokens", split / "held-out"
        self.favoured = self.text
        """The lines most like dev, or else all."""
        self.variants: Output | None = None
        if recipe.tune_on == "dev":
            casing = casing.given(text=self.text, sample=corpus.pair("dev")[side])
            self._follow_dev(recipe, casing)
        self.lms = [plan_lm(recipe.smt, f"lm.{code}", [self.text], size, priority=-1)]
        if self.favoured != self.text:
            part = size.of_lines(size.lines * recipe.text.focus)
            self.lms.append(plan_lm(recipe.smt, f"lm.focus.{code}", [self.favoured], part, -1))
        self.class_lm = plan_class_lm(recipe.smt, f"lm.classes.{code}", [self.text], size)

        steps = Steps(_TEXT_STEPS, shared={"text": self.text})
        cost = per_word(size, 4 * recipe.phrases.passes, disk=0, memory=50)
        found = steps(
            f"phrases.{code}", "list_phrases", cost, language=code, settings=recipe.phrases
        )
        self.phrases = found / "counts"
        steps = steps.given(phrases=self.phrases, seed=recipe.seed)
        self.vectors = self._vectors(steps, recipe.vectors) / "words.vec"
        width, cost = recipe.induction.context_dimensions, per_word(size, 2.2, memory=80)
        contexts = steps(f"contexts.{code}", "embed_contexts", cost, dimensions=width)
        self.contexts = contexts / "contexts.npy" if width else None

    def _follow_dev(self, recipe: UsmtRecipe, steps: Steps) -> None:
        """Lines are favoured as they are written, since no respelling finds every variant."""
        code, size, share = self.code, self.size, recipe.text.focus
        if share:
            cost = per_word(size, 1.2, disk=2)
            self.favoured = steps(f"focus.{code}", "focus_text", cost, share=share) / "tokens"
        if recipe.spelling.unify:
            cost = per_word(size, 4, disk=0, memory=60)
            self.variants = steps(f"variants.{code}", "list_variants", cost) / "variants.tsv"
            steps = Steps(_TEXT_STEPS, shared={"variants": self.variants})
            whole = steps(f"respell.{code}", "respell_text", per_word(size, 0.5), text=self.text)
            part = steps(f"respell.focus.{code}", "respell_text", text=self.favoured)
            self.text, self.favoured = whole / "tokens", (part if share else whole) / "tokens"

    def _vectors(self, steps: Steps, settings: VectorSettings) -> Step:
        width, buckets, entries = settings.dimensions, settings.buckets, self.entries
        cost = per_word(self.size, settings.epochs * (2 + width * 0.03), disk=0)
        cost += Cost(disk=entries * width * 6, memory=4 * width * (buckets + 2 * entries))
        memory = 1 + 4 * buckets * width / GIB
        # A mapping that fails should do so early.
        steps = steps.needing(threads=settings.threads, memory_gib=memory, priority=1)
        return steps(f"vectors.{self.code}", "embed_words", cost, settings=settings)


class Induced:
    """What the vectors give. Lists have an entry for each direction, the recipe's own first."""

    def __init__(self, recipe: UsmtRecipe, languages: Sequence[Language]) -> None:
        mapping, induction, width = recipe.mapping, recipe.induction, recipe.vectors.dimensions
        columns = width + induction.context_dimensions + induction.targets
        memory, gpus = 1 + 16 * recipe.phrases.size * columns / GIB, int(mapping.device != "cpu")
        needs = {"threads": half_of_cpus(), "memory_gib": memory, "gpus": gpus, "priority": 1}
        steps = Steps(f"{__package__}.induction_steps", needs)

        entries = max(language.entries for language in languages)
        passes = mapping.patience * _MAPPING_ROUNDS_PER_PATIENCE
        cost = computing(2 * min(mapping.words, entries) ** 2 * width * passes)
        vectors = [language.vectors for language in languages]
        self.mapping = steps(
            "map", "map_words", cost, vectors=vectors, settings=mapping, seed=recipe.seed
        )

        steps = steps.given(phrases=[own.phrases for own in languages], device=mapping.device)
        mapped = [self.mapping / "source.vec", self.mapping / "target.vec"]
        contexts = [language.contexts for language in languages]
        space = steps(
            "space", "embed_phrases", mapped=mapped, contexts=contexts, entries=mapping.words
        )
        steps = steps.given(space=[space / "0.npy", space / "1.npy"])
        self.dictionary = steps("dictionary", "match_words") / "dictionary.tsv"

        spellers = _spellers(recipe, languages, steps) if recipe.spelling.candidates else [None] * 2
        self.spellings = [step and step / "spelling" for step in spellers]
        respelt = [step and step / "respelt.tsv" for step in spellers]
        table = Size(words=entries * induction.targets)
        cost = computing(4 * entries**2 * width) + per_word(table, 40, 80)
        self.tables = steps("induce", "induce_tables", cost, respelt=respelt, settings=induction)


def _spellers(recipe: UsmtRecipe, languages: Sequence[Language], space: Steps) -> list[Step | None]:
    """Each direction's spelling model, learnt from the cognates in the shared ``space``."""
    steps = Steps(f"{__package__}.spelling_steps")
    words = [
        steps(f"words.{own.code}", "list_words", text=own.text, favoured=own.favoured)
        for own in languages
    ]
    cognates = space("cognates", "find_cognates", favoured=[step / "favoured" for step in words])
    return [
        steps(
            f"spelling.{own.code}-{other.code}",
            "learn_spelling",
            pairs=cognates / "pairs.tsv",
            phrases=own.phrases,
            words=words[1 - side] / ".",
            backwards=bool(side),
            limit=recipe.spelling.pairs,
            seed=recipe.seed,
        )
        for side, (own, other) in enumerate([languages, languages[::-1]])
    ]
