import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nmtsmt.core.errors import InputError
from nmtsmt.metrics.pairwise import expected_scores
from nmtsmt.metrics.votes import Votes
from nmtsmt.selection.mbr.decision import Mbr, Term, parse_term
from nmtsmt.selection.mbr.utility import UTILITIES, Utility

CATS = ["a cat sat down", "the cat sat down", "the cat sits down", "dogs bark"]


@pytest.fixture
def register(monkeypatch):
    monkeypatch.setattr(UTILITIES, "_registered", {})

    def add(function):
        UTILITIES.register("own")(type("Own", (Utility,), {"pairwise": staticmethod(function)}))

    return add


@pytest.mark.parametrize("utility", ["chrf", "bleu"])
def test_the_central_candidate_wins_in_lists_of_any_length(utility):
    lists = [CATS, ["alone"], [], ["", "", "x"], ["", ""]]
    assert Mbr(utility).select(lists) == ["the cat sat down", "alone", "", "x", ""]
    assert Mbr(utility).select([]) == []


def test_duplicates_are_votes_even_without_the_candidate_itself():
    assert Mbr(include_self=False).select([CATS + ["dogs bark"] * 3]) == ["dogs bark"]


def test_the_winner_is_returned_as_it_came():
    assert Mbr().select([["tea", "cafe\u0301", "caf\u00e9"]]) == ["cafe\u0301"]


def test_weights_are_votes():
    [weighted] = Mbr().scores([CATS], weights=[1, 1, 1, 3])
    assert_allclose(weighted, Mbr().scores([CATS + CATS[3:] * 2])[0][:4])


@pytest.mark.parametrize("options", [{}, {"aggregate": True}, {"include_self": False}])
def test_a_mixture_is_the_weighted_mean(options):
    chrf, bleu = (
        expected_scores(Votes.count([CATS]), metric, **options) for metric in ("chrf", "bleu")
    )
    assert_allclose(Mbr(["chrf=3", "bleu"], **options).scores([CATS])[0], (3 * chrf + bleu) / 4)


def test_a_users_utility_needs_one_method(register, caplog):
    register(lambda hs, rs, source: [[len(h) - 2 * len(r) + len(source) for r in rs] for h in hs])
    rule = Mbr("own", include_self=False, aggregate=True)
    found = rule.scores([["a", "bbb", "a"], [], ["c"]], ["xx", "", ""])
    assert [scores.tolist() for scores in found] == [[-1, 3, -1], [], [0]]
    assert "own has no use for --aggregate" in caplog.text


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda hs, rs, source: np.zeros(len(hs)), "shape"),
        (lambda hs, rs, source: np.full((len(hs),) * 2, np.nan if "b" in hs else 0), "segment 2"),
    ],
)
def test_a_faulty_utility_is_named(register, function, message):
    register(function)
    with pytest.raises(InputError, match=message):
        Mbr("own").select([["a"], ["b", "c"]])


def test_bleu_warns_once_about_unspaced_text(caplog):
    japanese = [["猫が窓辺で眠る。", "猫が窓辺で寝る。"]]
    Mbr("bleu", tokenize="char").select(japanese)
    Mbr("bleu").select(japanese)
    assert "have no spaces" not in caplog.text
    rule = Mbr("bleu", tokenize="13a")
    rule.select(japanese)
    rule.select(japanese)
    assert caplog.text.count("have no spaces between words") == 1


@given(model=st.text("ab/:=.", min_size=1), weight=st.none() | st.floats(1e-9, 1e9))
def test_terms_keep_any_path(model, weight):
    text = f"comet:{model}" + (f"={weight}" if weight else "")
    assert parse_term(text) == Term("comet", model, weight or 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Mbr("ter"), "bleu, chrf, comet, embedding"),
        (lambda: Mbr([]), "no utility"),
        (lambda: Mbr("chrf=0"), "above zero"),
        (lambda: Mbr("chrf=nan"), "above zero"),
        (lambda: Mbr("chrf=much"), "above zero"),
        (lambda: Mbr("chrf:0.5"), "chrf=WEIGHT"),
        (lambda: Mbr("bleu", tokenize="words"), "no tokeniser"),
        (lambda: Mbr(aggregate=True, centroids=2), "exclude each other"),
        (lambda: Mbr().select(CATS), "list of lists"),
        (lambda: Mbr().select([CATS], ["a", "b"]), "2 sources for 1 lists"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
