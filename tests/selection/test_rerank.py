from dataclasses import replace

import numpy as np
import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import read_nbest, write_nbest
from nmtsmt.core.weights import Weights, read_weights, write_weights
from nmtsmt.metrics import Bleu
from nmtsmt.selection.merge import merge
from nmtsmt.selection.rerank import rerank, rerank_blocks, tune

BLEU = Bleu("none")


def bleu(texts, references):
    return BLEU.score(BLEU.statistics([[text] for text in texts], references).sum(0))


def two_systems(seed, segments=120):
    """Each system's score grows with the sentence's length, and they are on different scales."""
    generator = np.random.default_rng(seed)
    references = [np.arange(generator.integers(6, 40)).astype(str) for _ in range(segments)]
    lists = {}
    for name, scale in (("smt", 1000), ("nmt", 0.001)):
        texts, values = [], []
        for words in references:
            wrong = generator.random((5, len(words))) < generator.uniform(0.1, 0.3)
            texts.append([" ".join(np.where(row, name, words)) for row in wrong])
            values += [[-scale * (5 * len(words) + row.sum()), generator.normal()] for row in wrong]
        lists[name] = NBest.from_lists(texts, features={name.upper(): 2}, values=values)
    return lists, [[" ".join(words) for words in references]]


@pytest.mark.parametrize("optimizer", ["kbmira", "mert", "pro", "risk"])
def test_the_combination_beats_each_system_on_unseen_text(optimizer):
    dev, dev_references = two_systems(1)
    test, references = two_systems(2)
    weights = tune(merge(dev), dev_references, optimizer=optimizer)
    assert {"origin:smt", "origin:nmt"} < set(weights)
    best = max(
        bleu(rerank(nbest, Weights({})), references)
        for nbest in map(without_features, test.values())
    )
    assert bleu(rerank(merge(test), weights), references) > best + 5


def without_features(nbest):
    return NBest.from_lists(nbest.lists())


def test_the_scale_of_a_feature_does_not_matter():
    lists, references = two_systems(3, segments=30)
    nbest = lists["smt"]
    scaled = replace(nbest, values=nbest.values * [2.0**-20, 2.0**20])
    assert tune(scaled, references)["SMT"] * [2.0**-20, 2.0**20] == pytest.approx(
        tune(nbest, references)["SMT"]
    )


@pytest.mark.parametrize("feature", ["F", "G"])
def test_a_systems_own_choice_wins_when_features_cannot_find_it(tmp_path, feature):
    good, bad = "a b c d e", "x y z"
    values = [1, 2, 5, 1]
    lists = {
        "weak": NBest.from_lists([["w"]] * 2, features={feature: 1}, values=[0, 0]),
        "strong": NBest.from_lists([[good, bad]] * 2, features={"F": 1}, values=values),
    }
    write_weights(tmp_path / "weights", tune(merge(lists), [[good] * 2], checks=False))
    write_nbest(tmp_path / "merged", [merge(lists)])
    weights = read_weights(tmp_path / "weights")
    assert weights["first:strong"] == 1
    assert rerank(read_nbest(tmp_path / "merged"), weights) == [good] * 2
    assert rerank(lists["strong"], tune(lists["strong"], [[good] * 2])) == [good] * 2


class Backwards:
    def optimize(self, problem, start, *, seed, threads):
        return -start


def test_the_result_is_never_worse_than_the_start():
    lists, references = two_systems(4, segments=20)
    start = Weights({"SMT": [1, 0]})
    assert tune(lists["smt"], references, optimizer=Backwards(), start=start) == start
    with pytest.raises(InputError, match="LM0"):
        tune(lists["smt"], references, start=Weights({"LM0": 1}))


def test_blank_references_and_lists_without_features_can_be_tuned():
    nbest = NBest.from_lists([["", "a"], ["", "a b c d"]], features={"F": 1}, values=[0, 0, 0, 1])
    references = [["", "a b c d"]]
    assert rerank(nbest, tune(nbest, references, checks=False), checks=False) == ["", "a b c d"]
    for optimizer in ("kbmira", "mert", "pro"):
        assert tune(without_features(nbest), references, optimizer=optimizer) == Weights({})


def in_blocks(blocks, weights):
    return [text for _, text in rerank_blocks([(b, range(len(b))) for b in blocks], weights)]


@pytest.mark.parametrize("choose", [rerank, lambda nbest, w: in_blocks([nbest], w)])
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"F": 1, "LM0": 1}, "weights name LM0"),
        ({"F": 1, "origin:other": 1}, "weights name origin:other"),
        ({}, "has the feature F"),
        ({"F": [1, 2]}, "F has 1 values and 2 weights"),
    ],
)
def test_mismatched_weights_stop(choose, weights, message):
    with pytest.raises(InputError, match=message):
        choose(NBest.from_lists([["a"]], features={"F": 1}, values=[1]), Weights(weights))


def test_blocks_are_reranked_like_the_whole_even_where_a_list_is_absent():
    lists, references = two_systems(5, segments=20)
    merged = merge({"smt": lists["smt"], "nmt": lists["nmt"].block(0, 10)})
    weights = tune(merged, references)
    tail = merged.block(10, 20)
    smt_only = {name: width for name, width in tail.features.items() if name.startswith("smt.")}
    tail = replace(tail, features=smt_only, values=tail.matrix(smt_only), origin_names=("smt",))
    assert in_blocks([merged.block(0, 10), tail], weights) == rerank(merged, weights)


def test_tuning_reaches_the_level_of_kbmira(shared):
    nbest = read_nbest(shared / "golden/moses/dev.nbest.gz")
    references = [list(read_lines(shared / "golden/moses/dev.pt"))]
    assert bleu(rerank(nbest, tune(nbest, references, metric=BLEU, threads=2)), references) > 28.8
    moses = rerank(nbest, read_weights(shared / "golden/moses/moses.ini"))
    assert bleu(moses, references) == pytest.approx(28.16, abs=0.05)


@pytest.mark.parametrize(("runs", "published"), [(1, 37.9034), (7, 41.0349)])
def test_mert_reaches_the_published_level(shared, runs, published):
    folder = shared / "data/formats/moses/mert-regression"
    nbest = merge({f"run{n}": read_nbest(folder / f"run{n}.nbest.gz") for n in range(1, runs + 1)})
    references = [list(read_lines(folder / f"reference.{i}")) for i in range(3)]
    weights = tune(nbest, references, optimizer="mert", metric=BLEU, threads=2)
    assert bleu(rerank(nbest, weights), references) > published - 0.001
