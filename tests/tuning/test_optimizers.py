import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from nmtsmt.core.lines import read_lines
from nmtsmt.core.nbest_io import read_nbest
from nmtsmt.metrics import Bleu, Chrf
from nmtsmt.tuning import OPTIMIZERS, Problem
from nmtsmt.tuning.kbmira import KbMira
from nmtsmt.tuning.mert import Mert
from nmtsmt.tuning.pro import Pro
from nmtsmt.tuning.risk import MinimumRisk, Risk

BLEU = Bleu("none")


def make_problem(seed, metric=BLEU, segments=12, noise=1.0):
    """Uneven lists in which only the first of five features tells how many words are right."""
    generator = np.random.default_rng(seed)
    words = np.array(list("abcdefghij"))
    sizes = generator.integers(1, 8, segments)
    right = generator.random((sizes.sum(), len(words))) < 0.8
    texts = iter(" ".join(np.where(row, words, "x")[: generator.integers(8, 11)]) for row in right)
    lists = [[next(texts) for _ in range(size)] for size in sizes]
    statistics = metric.statistics(lists, [[" ".join(words)] * segments])
    features = generator.normal(size=(len(right), 5))
    features[:, 0] = noise * features[:, 0] + metric.smoothed_scores(statistics) / 20
    return Problem(np.cumsum([0, *sizes]), features, statistics, metric)


def plain_mira(problem, start, seed, epochs):
    """The algorithm as published, row by row."""
    generator = np.random.default_rng(seed).spawn(1)[0]
    weights, history, background, averages = start, [start], np.ones(10), []
    for _ in range(epochs):
        for segment in generator.permutation(len(problem)):
            rows = slice(*problem.offsets[segment : segment + 2])
            features, pooled = problem.features[rows], background + problem.statistics[rows]
            brevity = np.minimum(0, 1 - pooled[:, 1] / pooled[:, 6])
            gains = np.exp(np.log(pooled[:, 2:6] / pooled[:, 6:]).mean(1) + brevity) * pooled[:, 1]
            hope, fear = (np.argmax(features @ weights + sign * gains) for sign in (1, -1))
            if gains[hope] <= gains[fear]:
                continue
            delta = features[hope] - features[fear]
            if (loss := gains[hope] - gains[fear] - weights @ delta) > 0:
                weights = weights + min(0.01, loss / (delta @ delta)) * delta
                history.append(weights)
            background = 0.999 * background + problem.statistics[rows][hope]
        averages.append(np.sum(history, axis=0) / max(len(history) - 1, 1))
    return max(averages, key=problem.score)


@given(st.integers(0, 1000))
def test_kbmira_is_the_published_algorithm(seed):
    problem, start = make_problem(seed), np.array([0, 0.1, 0, -0.1, 0])
    found = KbMira(epochs=4).optimize(problem, start, seed=seed)
    assert found == pytest.approx(plain_mira(problem, start, seed, 4))


@given(st.integers(0, 1000))
def test_mert_never_loses_and_can_turn_a_weight_round(seed):
    problem = make_problem(seed, segments=5)
    start = np.ones(5)
    weights = Mert(restarts=0, rounds=1).optimize(problem, start)
    assert problem.score(weights) >= problem.score(start)
    one_axis = Problem(problem.offsets, problem.features[:, :1], problem.statistics, BLEU)
    best = max(one_axis.score([1]), one_axis.score([-1]))
    assert one_axis.score(Mert(restarts=0, rounds=1).optimize(one_axis, [-1])) == best


@given(st.integers(0, 1000))
def test_mert_finds_the_best_direction_in_a_plane(seed):
    problem = make_problem(seed, segments=4)
    plane = Problem(problem.offsets, problem.features[:, :2], problem.statistics, BLEU)
    grid = max(plane.score([np.cos(angle), np.sin(angle)]) for angle in np.arange(0, 6.3, 0.05))
    assert plane.score(Mert(restarts=6, rounds=1).optimize(plane)) >= grid - 1e-9


@pytest.mark.parametrize("metric", [BLEU, Chrf()], ids=["bleu", "chrf"])
@pytest.mark.parametrize("name", ["kbmira", "mert", "pro", "risk"])
def test_weights_carry_over_to_unseen_lists(name, metric):
    dev, test = (make_problem(seed, metric, segments=150, noise=0.2) for seed in (1, 2))
    weights = OPTIMIZERS.get(name)().optimize(dev)
    assert test.score(weights) > test.score([1, 0, 0, 0, 0]) - 1 > test.score(np.zeros(5)) + 5


@pytest.mark.parametrize("optimizer", [KbMira(runs=3), Mert(rounds=2), Pro(draws=20)])
def test_the_seed_decides_the_result_and_threads_do_not(optimizer):
    problem, start = make_problem(3, segments=60, noise=3), -np.ones(5)
    weights = optimizer.optimize(problem, start, seed=1)
    assert np.array_equal(weights, optimizer.optimize(problem, start, seed=1, threads=3))
    assert not np.array_equal(weights, optimizer.optimize(problem, start, seed=2))


@pytest.mark.parametrize("name", ["kbmira", "mert", "pro", "risk"])
def test_repeated_features_leave_nothing_to_learn(name):
    statistics = BLEU.statistics([["x", "a b c d"]], [["a b c d"]])
    problem = Problem([0, 2], [[1, 2], [1, 2]], statistics, BLEU)
    assert problem.packed.kept_rows().tolist() == [0]
    assert OPTIMIZERS.get(name)().optimize(problem, [0.25, 0.75]).tolist() == [0.25, 0.75]


def test_pro_keeps_the_widest_gaps():
    problem = make_problem(4)
    better, worse = Pro(kept=3).sample_pairs(problem, 0)
    scores = BLEU.smoothed_scores(problem.statistics)
    segments = np.searchsorted(problem.offsets, better, side="right") - 1
    assert set(np.bincount(segments)) <= {0, 3}
    spans = [np.ptp(scores[slice(*problem.offsets[i : i + 2])]) for i in segments]
    assert (scores[better] - scores[worse]).tolist() == spans
    assert min(spans) >= 5


@pytest.mark.parametrize(
    ("offsets", "features", "width"),
    [
        ([0, 3], [[1], [2]], 10),
        ([0, 0, 2], [[1], [2]], 10),
        ([0, 2], [[1], [np.nan]], 10),
        ([0, 2], [[1], [2]], 9),
    ],
)
def test_arrays_that_do_not_fit_are_refused(offsets, features, width):
    with pytest.raises(ValueError, match=r"offsets|no candidates|finite|another metric"):
        Problem(offsets, features, np.ones((2, width)), BLEU)


def test_kbmira_reaches_the_level_of_moses(shared):
    nbest = read_nbest(shared / "golden/moses/dev.nbest.gz")
    statistics = BLEU.statistics(nbest, [list(read_lines(shared / "golden/moses/dev.pt"))])
    problem = Problem(nbest.offsets, nbest.values, statistics, BLEU)
    assert problem.score(np.zeros(16)) == pytest.approx(28.16, abs=0.005)
    assert problem.score(KbMira(runs=2).optimize(problem)) == pytest.approx(28.86, abs=0.2)
    assert problem.score(KbMira(epochs=300).optimize(problem)) >= 28.86


@given(st.integers(0, 1000), st.sampled_from([BLEU, Chrf()]))
def test_the_risks_gradient_is_that_of_its_loss(seed, metric):
    risk = Risk(make_problem(seed, metric), penalty=0.1)
    weights = np.random.default_rng(seed).normal(size=5)
    slopes = approx_fprime(weights, lambda own: risk(own)[0], 1e-6)
    assert risk(weights)[1] == pytest.approx(slopes, abs=1e-3)


def test_minimum_risk_ignores_units_and_what_a_whole_list_shares():
    problem, units = make_problem(5, segments=60), np.array([1e-4, 1, 1e5, -3, 0])
    shared = np.repeat(np.arange(60) / 7, np.diff(problem.offsets))[:, None]
    other = Problem(problem.offsets, problem.features * units + shared, problem.statistics, BLEU)
    plain = Problem(problem.offsets, problem.features * (units != 0), problem.statistics, BLEU)
    found = MinimumRisk().optimize(other)
    assert found * units == pytest.approx(MinimumRisk().optimize(plain), abs=1e-3)
    assert found[-1] == 0
