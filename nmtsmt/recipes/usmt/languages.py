"""The part of the graph that each language has for itself."""

from dataclasses import dataclass

from nmtsmt.core.cpus import half_of_cpus
from nmtsmt.pipeline.resources import GIB
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.data import RawFiles
from nmtsmt.recipes.smt_plans import plan_lm
from nmtsmt.recipes.text_steps import learn_casing, tokenize_file
from nmtsmt.recipes.usmt import text as steps
from nmtsmt.recipes.usmt.schema import Recipe


@dataclass(frozen=True)
class Language:
    """What one language's monolingual text gives."""

    code: str
    truecaser: Output
    text: Output
    held_out: Output
    favoured: Output
    """The lines most like dev, or else all."""
    lms: list[Step]
    phrases: Output
    vectors: Output
    contexts: Output | None


def plan_language(recipe: Recipe, code: str, raw: RawFiles) -> Language:
    """The steps from raw text to vectors and language models."""
    seed, named = {"seed": recipe.seed}, {"language": code}
    tokens = Step(
        f"tokenize.mono.{code}",
        tokenize_file,
        {"text": raw["mono", code]},
        named,
        threads=half_of_cpus(),
    )
    casing = Step(
        f"truecaser.{code}",
        learn_casing,
        {"parallel": tokens / "tokens", "mono": None},
        {**named, "lines": 0, "seed": 0},
    )
    truecaser = casing / "model"
    inputs = {"tokens": tokens / "tokens", "truecaser": truecaser}
    split = Step(f"split.{code}", steps.split_text, inputs, named | seed)
    text = split / "tokens"
    texts = {f"lm.{code}": text}
    if recipe.text.focus and recipe.tune_on == "dev":
        inputs = {"text": text, "sample": raw["dev", code], "truecaser": truecaser}
        focus = Step(
            f"focus.{code}", steps.focus_text, inputs, {**named, "share": recipe.text.focus}
        )
        texts[f"lm.focus.{code}"] = focus / "tokens"
    phrases = Step(
        f"phrases.{code}", steps.list_phrases, {"text": text}, {**named, "settings": recipe.phrases}
    )
    inputs = {"text": text, "phrases": phrases / "counts"}
    vectors = Step(
        f"vectors.{code}",
        steps.embed_words,
        inputs,
        {"settings": recipe.vectors, **seed},
        threads=recipe.vectors.threads,
        memory_gib=1 + 4 * recipe.vectors.buckets * recipe.vectors.dimensions / GIB,
        priority=1,  # A mapping that fails should do so early.
    )
    dimensions = recipe.induction.context_dimensions
    contexts = Step(
        f"contexts.{code}", steps.embed_contexts, inputs, {"dimensions": dimensions, **seed}
    )
    return Language(
        code,
        truecaser,
        text,
        split / "held-out",
        list(texts.values())[-1],
        [plan_lm(recipe, name, [lines], priority=-1) for name, lines in texts.items()],
        phrases / "counts",
        vectors / "words.vec",
        contexts / "contexts.npy" if dimensions else None,
    )
