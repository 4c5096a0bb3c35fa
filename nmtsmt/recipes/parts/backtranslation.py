"""Synthetic training pairs for NMT, made from monolingual target text."""

from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from nmtsmt.core.lines import read_lines, split_tokens
from nmtsmt.core.output import write_parallel
from nmtsmt.core.progress import track
from nmtsmt.recipes.parts.base import Offer
from nmtsmt.recipes.parts.nmt import TRAINING_PRIORITY
from nmtsmt.recipes.parts.text import Corpus, Pair
from nmtsmt.recipes.settings import Count, Group
from nmtsmt.system.description import GeneratorSpec


class BackTranslation(Group):
    """How much is translated, and by what."""

    lines: int = Field(
        default=5_000_000,
        ge=0,
        description="Lines to translate: from the top, or for usmt at random.",
    )
    model: Literal["nmt", "smt"] = Field(
        default="nmt", description="The reverse model. smt is untuned, and takes only minutes."
    )
    beam: Count = Field(default=12, description="Beam of a reverse NMT model.")
    shard_lines: Count = Field(default=250_000, description="Lines translated by one step.")


def plan_back_translation(
    settings: BackTranslation, corpus: Corpus, reverse: Offer[GeneratorSpec]
) -> list[Pair]:
    """The pairs of each shard."""
    size, pairs = corpus.size("mono", 1), []
    steps = reverse.steps(corpus, __name__, TRAINING_PRIORITY)
    text = {"mono": corpus.mono(corpus.view), "max_length": corpus.settings.max_length}
    for number, start in enumerate(range(0, settings.lines, settings.shard_lines), 1):
        stop = min(start + settings.shard_lines, settings.lines)
        cost = reverse.cost(size.of_lines(min(size.lines, stop) - start))
        step = steps(
            f"backtranslate.{number}", back_translate, cost, start=start, stop=stop, **text
        )
        pairs.append((step / "source", step / "target"))
    return pairs


def back_translate(
    out: Path, mono: Path, start: int, stop: int, max_length: int, threads: int, **component: Any
) -> None:
    """Pair some lines of target text with their translations into the source language."""
    from nmtsmt.recipes.parts.component_steps import load_component
    from nmtsmt.system.views import in_blocks

    components, spec = load_component(threads, **component)
    generator, shard = components.load(spec), islice(read_lines(mono), start, stop)
    lines = [line for line in shard if len(split_tokens(line)) <= max_length]
    blocks = in_blocks(track(lines, "Back-translating", len(lines)))
    pairs = (zip(generator.best(block, first).texts, block, strict=True) for block, first in blocks)
    write_parallel([out / "source", out / "target"], chain.from_iterable(pairs))
