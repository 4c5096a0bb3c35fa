"""Neural models that learn from unsupervised SMT's back-translations alone."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from nmtsmt.core.component import WORDS
from nmtsmt.core.lines import count_lines, read_parallel
from nmtsmt.core.output import write_parallel
from nmtsmt.pipeline.step import Output
from nmtsmt.recipes.costs import per_word
from nmtsmt.recipes.parts.backtranslation import BackTranslation
from nmtsmt.recipes.parts.nmt import NeuralModels
from nmtsmt.recipes.parts.usmt.rounds import Rounds
from nmtsmt.recipes.steps import Steps

logger = logging.getLogger(__name__)

_HELD_OUT = 1000
_PAIRS_PER_HELD_OUT = 20


def plan_synthetic_models(
    neural: NeuralModels, more: BackTranslation, rounds: Rounds, reverse: Output
) -> dict[str, Output]:
    """Train on every round's real target lines, and on ``more`` that ``reverse`` translates."""
    recipe, corpus, target = rounds.recipe, rounds.corpus, rounds.languages[1]
    batches = list(rounds.translated[1])
    size = target.size.first(recipe.refinement.lines)
    size = size.of_lines(size.lines * len(batches)) + target.size.first(more.lines)
    if more.lines:
        sample = (target.text, more.lines, more.shard_lines)
        batches.append(rounds.translate("synthetic", 1, reverse, *sample))
    if not batches:
        logger.warning("no neural model is trained: no round makes synthetic text for it")
        return {}
    shards = [shard for real, made in batches for shard in zip(made, real, strict=True)]
    on_dev, cost = recipe.tune_on == "dev", per_word(size, 0.5, disk=12)
    step = Steps()("synthetic", gather_pairs, cost, shards=shards, hold_out=not on_dev)
    pairs = step / "source", step / "target"
    dev = corpus.pair("dev", WORDS) if on_dev else (step / "held.source", step / "held.target")
    return neural.train_on([pairs], size, dev, corpus.subwords_of(pairs, size))


def gather_pairs(out: Path, shards: Sequence[Sequence[Path]], hold_out: bool) -> None:
    """Write the shards as one parallel text, perhaps less a few pairs to validate on."""
    pairs: Iterator[Sequence[str]] = chain.from_iterable(read_parallel(*s) for s in shards)
    if hold_out:
        share = -(-sum(count_lines(target) for _, target in shards) // _PAIRS_PER_HELD_OUT)
        held = islice(pairs, min(share, _HELD_OUT))
        write_parallel([out / "held.source", out / "held.target"], held)
    write_parallel([out / "source", out / "target"], pairs)
