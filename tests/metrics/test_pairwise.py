import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sacrebleu.metrics import BLEU, CHRF

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_lines
from nmtsmt.metrics import _pairwise, pairwise
from nmtsmt.metrics.pairwise import pairwise_scores
from nmtsmt.metrics.votes import Votes

ORACLES = {"chrf": CHRF(), "bleu": BLEU(effective_order=True)}
PIECES = [
    "a",
    "b",
    "ab ",
    "a ",
    "b ",
    "é",
    "猫",
    "😀",
    ",",
    "1.5",
    "&amp;",
    "-",
    " ",
    "\t",
    "\u00a0",
    "\x1f",
    "\n",
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
each_metric = pytest.mark.parametrize("metric", ORACLES)


def expected_scores(lists, metric="chrf", weights=None, **options):
    return pairwise.expected_scores(Votes.count(lists, weights), metric, **options)


def sacrebleu_matrix(hypotheses, references, metric):
    oracle = ORACLES.get(metric, metric)
    scores = [oracle.sentence_score(h, [r]).score for h in hypotheses for r in references]
    return np.reshape(scores, (len(hypotheses), len(references)))


def variants(count, length=12, words=60):
    """Sentences in which some n-grams are common and others rare."""
    rng = random.Random(count)
    return [
        " ".join(f"w{i if rng.random() < 0.7 else rng.randrange(words)}" for i in range(length))
        for _ in range(count)
    ]


@pytest.fixture(params=_pairwise.supported_instructions(), ids=lambda choice: choice.name)
def instructions(request, monkeypatch):
    monkeypatch.setattr(pairwise, "_INSTRUCTIONS", request.param)


@each_metric
@given(hypotheses=st.lists(texts, max_size=5), references=st.lists(texts, max_size=5))
def test_pairs_equal_sacrebleu(metric, instructions, hypotheses, references):
    expected = sacrebleu_matrix(hypotheses, references, metric)
    assert_allclose(pairwise_scores(hypotheses, references, metric), expected, atol=1e-9)


@each_metric
def test_empty_and_very_short_texts(metric, instructions):
    short = ["", " ", "a", "b", "ab", "a b", "a b c", "a a a a", "abcde", "abcdef", "a b c d e"]
    assert_allclose(pairwise_scores(short, metric=metric), sacrebleu_matrix(short, short, metric))


@each_metric
@pytest.mark.parametrize("shape", [(150, 12, 60), (3, 1500, 5000)], ids=["many", "long"])
def test_many_candidates_and_long_texts(metric, instructions, shape):
    candidates = variants(*shape)
    scores = pairwise_scores(candidates, metric=metric, threads=2)
    assert_allclose(scores[-2:], sacrebleu_matrix(candidates[-2:], candidates, metric), atol=1e-9)


@pytest.mark.parametrize("metric", ["chrf", "char"])
def test_real_submissions(shared, metric):
    files = sorted((shared / "data/wmt/2024.en-ja/systems").iterdir())[:8]
    oracle = ORACLES.get(metric) or BLEU(tokenize=metric, effective_order=True)
    for candidates in list(zip(*map(read_lines, files), strict=True))[1::250]:
        scores = pairwise_scores(
            candidates, metric="chrf" if metric == "chrf" else "bleu", tokenize="char"
        )
        assert_allclose(scores, sacrebleu_matrix(candidates, candidates, oracle), atol=1e-9)


@each_metric
@pytest.mark.parametrize("include_self", [True, False])
@given(lists=st.lists(st.lists(st.tuples(texts, st.integers(0, 3)), max_size=5), max_size=3))
def test_expected_scores_are_weighted_means(metric, include_self, lists):
    lists = [rows + rows[:1] for rows in lists]
    candidates = [[text for text, _ in rows] for rows in lists]
    expected = []
    for rows, segment in zip(lists, candidates, strict=True):
        for row, scores in enumerate(sacrebleu_matrix(segment, segment, metric)):
            votes = np.array([weight for _, weight in rows])
            votes[row] *= include_self
            expected.append(scores @ votes / votes.sum() if votes.any() else 0)
    weights = [weight for rows in lists for _, weight in rows]
    found = expected_scores(
        candidates, metric, weights=weights, include_self=include_self, threads=2
    )
    assert_allclose(found, expected, atol=1e-9)


def test_a_very_long_list_among_short_ones_on_any_number_of_threads():
    lists = [variants(3), variants(1300), variants(40)]
    expected = np.concatenate([pairwise_scores(segment).mean(axis=1) for segment in lists])
    assert_allclose(expected_scores(lists), expected)
    assert np.array_equal(expected_scores(lists, threads=3), expected_scores(lists))


def test_leaving_out_a_dominant_vote_keeps_the_small_ones():
    found = expected_scores([["abc", "abd"]], weights=[1, 1e-30], include_self=False)
    assert_allclose(found[0], sacrebleu_matrix(["abc"], ["abd"], "chrf")[0, 0])


@each_metric
def test_composed_and_decomposed_accents_match(metric):
    assert_allclose(expected_scores([["un caf\u00e9", "un cafe\u0301"]], metric), 100)
    assert_allclose(pairwise_scores(["caf\u00e9"], ["cafe\u0301"], metric), 100)


def score_against_mean_counts(hypothesis, references, metric):
    def ngrams(text, n):
        units = "".join(text.split()) if metric == "chrf" else tuple(text.split())
        return Counter(units[i : i + n] for i in range(len(units) - n + 1))

    rows = []
    for n in range(1, 7 if metric == "chrf" else 5):
        own, summed = ngrams(hypothesis, n), sum((ngrams(r, n) for r in references), Counter())
        matches = sum(min(count, summed[gram] / len(references)) for gram, count in own.items())
        rows.append((own.total(), summed.total() / len(references), matches))
    if metric == "chrf":
        return CHRF()._compute_f_score([value for row in rows for value in row])
    totals, lengths, matches = map(list, zip(*rows, strict=True))
    # sacreBLEU takes only whole lengths, so the brevity penalty is applied here.
    penalty = np.exp(min(0, 1 - lengths[0] / max(totals[0], 1)))
    return penalty * BLEU.compute_bleu(matches, totals, 1, 1, "exp", None, True).score


@each_metric
@pytest.mark.parametrize("include_self", [True, False])
@given(candidates=st.lists(texts, min_size=1, max_size=5))
def test_aggregation_scores_against_mean_counts(metric, include_self, candidates):
    candidates = candidates + candidates[:1]
    expected = [
        score_against_mean_counts(
            text, [r for i, r in enumerate(candidates) if include_self or i != row], metric
        )
        for row, text in enumerate(candidates)
    ]
    found = expected_scores(
        [[], candidates], metric, tokenize="none", include_self=include_self, aggregate=True
    )
    assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "ter"}, "bleu or chrf"),
        ({"weights": [1]}, "1 weights for 2 candidates"),
        ({"weights": [1, -1]}, "negative"),
        ({"weights": [1, np.nan]}, "not finite"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(InputError, match=message):
        expected_scores([["a", "b"]], **options)
