import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import TER

from nmtsmt.metrics.ter import Ter

sentences = st.lists(st.sampled_from(["a", "b", "c", "d", "E", "e"]), max_size=14).map(" ".join)


def check(hypotheses, references, asian=False):
    ours = Ter(asian).statistics([[text] for text in hypotheses], references, threads=2)
    metric = TER(normalized=asian, asian_support=asian)
    theirs = metric._extract_corpus_statistics(hypotheses, references)
    assert ours.tolist() == theirs
    assert Ter().score(ours.sum(axis=0)) == pytest.approx(
        metric._aggregate_and_compute(theirs).score
    )


@given(st.lists(st.tuples(sentences, sentences, sentences), min_size=1, max_size=4))
def test_statistics_equal_sacrebleus(rows):
    hypotheses, *references = zip(*rows, strict=True)
    check(hypotheses, references)


@pytest.mark.parametrize(
    ("words", "reference_words", "vocabulary"),
    [(30, 30, 3), (60, 64, 200), (2, 140, 9), (140, 2, 9), (20, 90, 30), (90, 20, 30), (0, 3, 2)],
)
def test_the_band_and_the_limit_on_trials_are_sacrebleus(words, reference_words, vocabulary):
    generator = random.Random(words)
    hypothesis, reference = (
        " ".join(str(generator.randrange(vocabulary)) for _ in range(count))
        for count in (words, reference_words)
    )
    check([hypothesis], [[reference]])


def test_a_shift_is_one_edit():
    statistics = Ter().statistics([["c d a b", "a b c d", ""]], [["a b c d"]])
    assert Ter().scores(statistics).tolist() == [25, 0, 100]


def test_asian_text_and_entities():
    check(["窓辺で猫が眠る。", "a &amp;lt; b"], [["猫が窓辺で眠る。", "a &amp;lt; b"]], asian=True)
