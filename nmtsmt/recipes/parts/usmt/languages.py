"""The part of the graph that each language has for itself."""

from dataclasses import dataclass

from nmtsmt.pipeline.resources import GIB
from nmtsmt.pipeline.step import Cost, Output, Step
from nmtsmt.recipes.costs import per_word
from nmtsmt.recipes.parts.smt_plans import plan_lm
from nmtsmt.recipes.parts.text import Corpus
from nmtsmt.recipes.parts.usmt import text as steps
from nmtsmt.recipes.parts.usmt.schema import UsmtRecipe
from nmtsmt.recipes.sizes import Size


@dataclass(frozen=True)
class Language:
    """What one language's monolingual text gives."""

    code: str
    size: Size
    entries: float
    """About how many words and phrases get a vector."""
    text: Output
    held_out: Output
    favoured: Output
    """The lines most like dev, or else all."""
    lms: list[Step]
    phrases: Output
    vectors: Output
    contexts: Output | None


def plan_language(recipe: UsmtRecipe, corpus: Corpus, side: int) -> Language:
    """The steps from raw text to vectors and language models."""
    code, size, truecaser = (
        corpus.languages[side],
        corpus.size("mono", side),
        corpus.truecasers[side],
    )
    seed, named = {"seed": recipe.seed}, {"language": code}
    inputs = {"tokens": corpus.tokens("mono", side), "truecaser": truecaser}
    split = Step(f"split.{code}", steps.split_text, inputs, named | seed, cost=per_word(size, 1))
    text = split / "tokens"
    lms, favoured = [plan_lm(recipe.smt, f"lm.{code}", [text], size, priority=-1)], text
    if recipe.text.focus and recipe.tune_on == "dev":
        inputs = {"text": text, "sample": corpus.pair("dev")[side], "truecaser": truecaser}
        share, cost = recipe.text.focus, per_word(size, 1.2, disk=2)
        focus = Step(
            f"focus.{code}", steps.focus_text, inputs, {**named, "share": share}, cost=cost
        )
        favoured, part = focus / "tokens", size.of_lines(size.lines * share)
        lms.append(plan_lm(recipe.smt, f"lm.focus.{code}", [favoured], part, priority=-1))
    phrases = Step(
        f"phrases.{code}",
        steps.list_phrases,
        {"text": text},
        {**named, "settings": recipe.phrases},
        cost=per_word(size, 4 * recipe.phrases.passes, disk=0, memory=50),
    )
    width, buckets = recipe.vectors.dimensions, recipe.vectors.buckets
    entries = min(recipe.phrases.size, size.words / 20)
    inputs = {"text": text, "phrases": phrases / "counts"}
    vectors = Step(
        f"vectors.{code}",
        steps.embed_words,
        inputs,
        {"settings": recipe.vectors, **seed},
        threads=recipe.vectors.threads,
        memory_gib=1 + 4 * buckets * width / GIB,
        cost=per_word(size, recipe.vectors.epochs * (2 + width * 0.03), disk=0)
        + Cost(disk=entries * width * 6, memory=4 * width * (buckets + 2 * entries)),
        priority=1,  # A mapping that fails should do so early.
    )
    dimensions = recipe.induction.context_dimensions
    contexts = Step(
        f"contexts.{code}",
        steps.embed_contexts,
        inputs,
        {"dimensions": dimensions, **seed},
        cost=per_word(size, 2.2, memory=80),
    )
    return Language(
        code,
        size,
        entries,
        text,
        split / "held-out",
        favoured,
        lms,
        phrases / "counts",
        vectors / "words.vec",
        contexts / "contexts.npy" if dimensions else None,
    )
