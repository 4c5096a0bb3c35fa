"""The costs of a ``wmt19`` recipe's steps."""

from nmtsmt.recipes.estimates import costs
from nmtsmt.recipes.estimates.costs import Costs, Network, per_word
from nmtsmt.recipes.estimates.sizes import Size, Sizes
from nmtsmt.recipes.wmt19.schema import Recipe

# For each row of a segment. The tuner visits about as many segments whatever their number.
_TUNING_SECONDS_PER_ROW = 0.02


def step_costs(recipe: Recipe, sizes: Sizes) -> Costs:
    """Steps that match no pattern take no time to speak of."""
    smt, nmt, back = recipe.smt, recipe.nmt, recipe.backtranslation
    train, mono = sizes[f"train.{recipe.source}"], sizes[f"mono.{recipe.target}"]
    network = Network(nmt.model, recipe.text.bpe_merges)
    found: Costs = {f"tokenize.{name}": costs.tokenizing(size) for name, size in sizes.items()}
    for name in (*recipe.pretrained, *recipe.outside):
        found |= dict.fromkeys([f"*.{name}", f"score.*.{name.upper()}"])
    for language in (recipe.source, recipe.target):
        sample = sizes[f"mono.{language}"].first(recipe.text.truecase_lines)
        found[f"truecaser.{language}"] = per_word(sample, 6, disk=1) + per_word(train, 1, disk=1)
    for number, start in enumerate(range(0, back.lines, back.shard_lines), 1):
        shard = mono.of_lines(min(mono.lines, back.lines, start + back.shard_lines) - start)
        found[f"backtranslate.{number}"] = (
            costs.decoding(shard, smt.search)
            if back.model == "smt"
            else network.searching(shard, back.beam)
        )
    dev = sizes[f"dev.{recipe.source}"]
    found |= {
        "data": per_word(sum(sizes.values(), Size()), 0.2),
        "clean": per_word(train, 4, disk=12),
        "truecase.mono": per_word(mono, 1.5),
        "subwords": per_word(train, 10, disk=0),
        "smt.align": costs.aligning(train, smt.training.alignment),
        "*.tables": costs.extracting(train),
        "*.compile": costs.compiling(train),
        "smt.lm": costs.counting(train + mono),
        "reverse.lm": costs.counting(train),
        "smt.tune": costs.decoding(dev, smt.tuning.search) * smt.tuning.iterations,
        "nmt.reverse": network.training(train, nmt.training),
        "nmt.*": network.training(train + mono.first(back.lines), nmt.training),
    }
    generators = nmt.left_to_right + nmt.right_to_left + (nmt.left_to_right > 1)
    rows = smt.nbest + recipe.rerank.splices + generators * sum(nmt.beams)
    settings = len(recipe.rerank.features) + generators + 3
    tunings = settings * recipe.rerank.ablation_seeds
    found["rerank.analyse"] = costs.Cost(tunings * rows * _TUNING_SECONDS_PER_ROW)
    for name in recipe.scored_sets:
        text = sizes[f"{name}.{recipe.source}"]
        hypotheses, search = (
            text.of_lines(text.lines * rows),
            network.searching(text, sum(nmt.beams)),
        )
        found |= {
            f"generate.{name}.smt": costs.decoding(text, smt.search),
            f"generate.{name}.nmt": search * nmt.left_to_right if nmt.left_to_right else None,
            f"generate.{name}.*": search,
            f"score.{name}.[LR]2[LR]*": network.scoring(hypotheses),
            f"score.{name}.SMT": per_word(hypotheses, 20, disk=6),
            f"score.{name}.*": per_word(hypotheses, 2, disk=2),
            f"merge.{name}": per_word(hypotheses, 1.5),
            f"list.{name}": per_word(hypotheses, 1.5),
        }
    return found
