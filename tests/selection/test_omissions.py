"""A row pays for the words that it leaves out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.nbest import NBest
from nmtsmt.core.weights import Weights
from nmtsmt.selection.omissions import charged
from nmtsmt.selection.rerank import rerank

WEIGHTS = {"LM": 1, "WORDS": 3}


def scored(texts, cost, unit=str.split):
    words = [len(unit(text)) for text in texts]
    values = [[-cost * count, count] for count in words]
    return NBest.from_lists([texts], features={"LM": 1, "WORDS": 1}, values=values)


@pytest.mark.parametrize(
    ("texts", "unit"),
    [
        (["a b c d e f g h i j", "a b c d e f"], str.split),
        (["猫は黒い犬を見ている", "猫は見ている"], list),
    ],
)
def test_weights_that_suit_familiar_text_keep_unfamiliar_text_whole(texts, unit):
    familiar, unfamiliar = (scored(texts, cost, unit) for cost in (2.5, 9))
    plain, charging = Weights(WEIGHTS), Weights({**WEIGHTS, "omitted": 1})
    assert rerank(familiar, plain, checks=False) == texts[:1]
    assert rerank(unfamiliar, plain, checks=False) == texts[1:]
    assert rerank(unfamiliar, charging, checks=False) == texts[:1]


@given(st.lists(st.integers(0, 30), min_size=1, max_size=8), st.floats(0.1, 20))
def test_only_rows_shorter_than_the_first_pay_and_only_in_negative_scores(lengths, cost):
    nbest = scored([" ".join("w" * length) for length in lengths], cost)
    paid = nbest.values - charged(nbest).values
    lacking = np.maximum(lengths[0] - np.array(lengths), 0)
    assert paid[:, 0] == pytest.approx(cost * lacking, abs=1e-9) and not paid[:, 1].any()
