"""The costs of a ``wmt23`` recipe's steps."""

from nmtsmt.recipes.estimates.costs import Cost, Costs, Network, computing, per_word
from nmtsmt.recipes.estimates.sizes import Size, Sizes
from nmtsmt.recipes.wmt23.schema import Recipe

# The weights in an encoder's layers, by a word in its name.
_ENCODER_WEIGHTS = {"large": 3e8, "MiniLM": 2e7, "": 8.5e7}
_COMET_WEIGHTS = 3e8


def step_costs(recipe: Recipe, sizes: Sizes) -> Costs:
    """Steps that match no pattern take no time to speak of."""
    nmt, knn, drnmt, candidates = recipe.nmt, recipe.knn, recipe.drnmt, recipe.candidates
    train, dev = sizes[f"train.{recipe.target}"], sizes[f"dev.{recipe.target}"]
    stored = sizes.get(f"datastore.{recipe.target}", train)
    network, models = Network(nmt.model, recipe.text.pieces), len(nmt.variants)
    encoder = next(weights for word, weights in _ENCODER_WEIGHTS.items() if word in drnmt.encoder)
    passes = 1 if drnmt.reading == "apart" else 2 * 3 * drnmt.epochs
    ranked = train.first(recipe.rerank.held_out or train.lines)
    votes = len(knn.neighbours) * len(knn.temperatures) * len(knn.weights)
    look_up = per_word(Size(words=1), 300, disk=0)
    found: Costs = {
        "data": per_word(sum(sizes.values(), Size()), 0.2),
        "filter": per_word(train, 12, disk=14),
        "pieces.*": per_word(train.first(2_000_000), 25, disk=0),
        "split": per_word(train, 5, disk=20),
        "pretrained": Cost(10),
        "knn.store": network.reading(stored)
        + per_word(stored, 150, 1.4 * knn.index.subvectors + 20),
        "knn.tune": network.searching(dev, votes) * models + look_up * dev.words * votes,
        "drnmt.lists.*": network.searching(ranked, candidates.beam) * (1 / recipe.rerank.shards),
        "drnmt.train": computing(3 * encoder * (ranked + dev).words * candidates.beam * passes)
        + Cost(disk=4 * (encoder + 1e8)),
    }
    for number, variant in enumerate(nmt.variants, 1):
        shape, training = variant.of(nmt.model, nmt.training)
        found[f"nmt.m{number}"] = Network(shape, recipe.text.pieces).training(train, training)
    rows = candidates.beam + candidates.samples
    scorers = encoder + _COMET_WEIGHTS * any(u.startswith("comet") for u in recipe.rerank.utility)
    for name in recipe.scored_sets:
        text = sizes[f"{name}.{recipe.target}"]
        search = network.searching(text, rows)
        pool = text.of_lines(text.lines * rows * (models + 1 + knn.enabled))
        found |= {
            f"generate.{name}.nmt": search * models,
            f"generate.{name}.knn": search * models + look_up * text.words * rows,
            f"generate.{name}.*": search,
            f"score.{name}": computing(2 * scorers * pool.words) + per_word(pool, 5),
        }
    return found
