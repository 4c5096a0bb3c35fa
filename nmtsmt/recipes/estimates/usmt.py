"""The costs of a ``usmt`` recipe's steps."""

from math import ceil

from nmtsmt.recipes.estimates import costs
from nmtsmt.recipes.estimates.costs import Cost, Costs, computing, per_word
from nmtsmt.recipes.estimates.sizes import Size, Sizes
from nmtsmt.recipes.usmt.schema import Recipe

_MAPPING_ROUNDS_PER_PATIENCE = 10
_BYTES_PER_ENTRY = 40


def step_costs(recipe: Recipe, sizes: Sizes) -> Costs:
    """Steps that match no pattern take no time to speak of."""
    smt, vectors, refinement = recipe.smt, recipe.vectors, recipe.refinement
    both = sizes[f"mono.{recipe.source}"] + sizes[f"mono.{recipe.target}"]
    mono = both.of_lines(both.lines / 2)
    phrases, width = min(recipe.phrases.size, mono.words / 20), vectors.dimensions
    mapped = min(recipe.mapping.words, phrases)
    entries = Size(words=phrases * recipe.induction.targets)
    sample = mono.first(refinement.lines)
    shards = max(ceil(refinement.lines / refinement.shard_lines), 1)
    tuning = costs.decoding(sizes[f"dev.{recipe.source}"], smt.tuning.search)
    round_trip = costs.decoding(mono.first(recipe.round_trip.lines), smt.tuning.search)
    found: Costs = {
        "data": per_word(both, 0.2),
        "tokenize.*": costs.tokenizing(mono),
        "truecaser.*": per_word(mono, 1, disk=0.4),
        "split.*": per_word(mono, 1),
        "phrases.*": per_word(mono, 4 * recipe.phrases.passes, disk=0, memory=50),
        "vectors.*": per_word(mono, vectors.epochs * (2 + width * 0.03), disk=0)
        + Cost(disk=phrases * width * 6, memory=4 * width * (vectors.buckets + 2 * phrases)),
        "contexts.*": per_word(mono, 2.2, memory=80),
        "focus.*": per_word(mono, 1.2, disk=2),
        "map": computing(
            2 * mapped**2 * width * recipe.mapping.patience * _MAPPING_ROUNDS_PER_PATIENCE
        ),
        "induce": computing(4 * phrases**2 * width) + per_word(entries, 40, 2 * _BYTES_PER_ENTRY),
        "lm.focus.*": costs.counting(mono) * recipe.text.focus,
        "lm.*": costs.counting(mono),
        "round0.model.*": per_word(entries, 5, _BYTES_PER_ENTRY),
        "round*.model.*": costs.compiling(sample),
        "round*.tune.*": tuning * smt.tuning.iterations,
        "round*.tune": round_trip * (4 * recipe.round_trip.iterations),
        "round*.translate.*": costs.decoding(sample, refinement.search) * (1 / shards),
        "round*.align": costs.aligning(sample + sample, smt.training.alignment),
        "round*.tables.*": costs.extracting(sample + sample),
    }
    for name in recipe.scored_sets:
        found[f"round*.{name}.*"] = costs.decoding(sizes[f"{name}.{recipe.source}"], smt.search)
    return found
