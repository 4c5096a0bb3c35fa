import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import sentence_bleu

from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.features.base import PairFeature, add_features
from nmtsmt.features.consensus import ConsensusFeature
from nmtsmt.features.length import LengthFeature
from nmtsmt.features.lexical import LexicalFeature, WordTable
from nmtsmt.features.neural import NeuralFeature
from nmtsmt.features.settings import LexicalSettings
from nmtsmt.selection.merge import merge

FORWARD = {("x", "a"): 0.5, ("y", "a"): 0.25, ("y", "b"): 1.0, ("z", "NULL"): 0.125}
BACKWARD = {("a", "x"): 1.0, ("a", "y"): 0.25, ("b", "y"): 0.75, ("c", "NULL"): 0.5}


def sentences(words):
    return st.lists(st.sampled_from(words), max_size=5).map(" ".join)


@pytest.fixture
def lex(tmp_path):
    for name, table in (("lex.f2e", FORWARD), ("lex.e2f", BACKWARD)):
        (tmp_path / name).write_text("".join(f"{a} {b} {p}\n" for (a, b), p in table.items()))
    return tmp_path


def plain_lex(predicted, given, table, settings, nothing_given):
    given = [*given, "NULL"] if settings.null_word else given or nothing_given
    rows = [[table.get((p, g), settings.floor) for g in given] for p in predicted]
    words = max(len(predicted), 1) if settings.per_word else 1
    return [sum(math.log(pick(row)) for row in rows) / words for pick in (np.mean, max)]


@given(
    st.lists(st.tuples(sentences("abcq"), st.lists(sentences("xyzq"), max_size=4)), max_size=3),
    st.builds(LexicalSettings, null_word=st.booleans(), per_word=st.booleans()),
)
def test_lex_follows_its_formula(lex, segments, settings):
    expected = [
        plain_lex(text.split(), source.split(), FORWARD, settings, ["NULL"])
        + plain_lex(source.split(), text.split(), BACKWARD, settings, ["unseen"])
        for source, texts in segments
        for text in texts
    ]
    scores = LexicalFeature(lex, settings).score([s for s, _ in segments], [t for _, t in segments])
    np.testing.assert_allclose(scores, np.reshape(expected, (-1, 4)), rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("line", ["a b", "a b c", "a b nan", "a b 1.5", "a b c 0.5"])
def test_a_damaged_lex_line_is_named(tmp_path, line):
    (tmp_path / "lex").write_text(f"a b 0.5\n{line}\n")
    with pytest.raises(InputError, match="lex, line 2: expected two words and a probability"):
        WordTable(tmp_path / "lex")


@given(
    st.dictionaries(
        st.tuples(*[st.text("ab\u00a0\u2028é", min_size=1, max_size=2)] * 2), st.floats(0, 1)
    )
)
def test_a_lex_file_reads_back(tmp_path, table):
    (tmp_path / "lex").write_text("".join(f"{a} {b} {p}\r\n" for (a, b), p in table.items()))
    words = sorted({word for pair in table for word in pair} | {"absent"})
    expected = [[table.get((a, b), 0) for b in words] for a in words]
    found = WordTable(tmp_path / "lex").probabilities(words, words)
    np.testing.assert_allclose(found, expected, atol=1e-7)


def test_length_gives_the_difference_and_its_size():
    nbest = add_features(NBest.from_lists([["a", "a b c", ""]]), ["x y"], [LengthFeature()])
    assert nbest.feature("LEN").tolist() == [[1, 1], [-1, 1], [2, 2]]


class Characters(PairFeature):
    name = "CHARS"

    def score(self, sources, hypotheses):
        self.seen = hypotheses
        return [len(text) for texts in hypotheses for text in texts]


def test_a_repeated_hypothesis_is_scored_once_for_each_source():
    feature = Characters()
    nbest = add_features(NBest.from_lists([["aa", "b", "aa"], ["aa"]]), ["s", "t"], [feature])
    assert feature.seen == [["aa", "b"], ["aa"]]
    assert nbest.feature("CHARS").ravel().tolist() == [2, 1, 2, 2]


@pytest.mark.parametrize(
    ("scores", "message"),
    [([1.0], "CHARS gave 1 scores for 2"), ([1.0, math.nan], "CHARS gave a score that is not")],
)
def test_a_faulty_feature_is_named(scores, message):
    feature = Characters()
    feature.score = lambda *_: scores
    with pytest.raises(InputError, match=message):
        add_features(NBest.from_lists([["a", "b"]]), ["s"], [feature])


def test_sources_must_match_the_segments():
    with pytest.raises(InputError, match="2 sources for a list of 1"):
        add_features(NBest.from_lists([["a"]]), ["s", "t"], [LengthFeature()])


def test_a_neural_score_can_be_per_subword():
    class Model:
        def score(self, sources, hypotheses, threads):
            return np.array([-6.0, -6.0]), np.array([2, 3])

    features = [NeuralFeature(Model(), "whole"), NeuralFeature(Model(), "mean", per_subword=True)]
    nbest = add_features(NBest.from_lists([["a", "b"]]), ["s"], features)
    assert nbest.values.tolist() == [[-6, -3], [-6, -2]]


def test_consensus_weighs_each_origins_rows_by_rank():
    first, second, other = "a b c d e", "a b c d f", "a b x d e"
    lists = {"p": [["z"], [first, second]], "q": [["z"], [other]]}
    nbest = merge({name: NBest.from_lists(texts) for name, texts in lists.items()})
    scored = add_features(nbest, ["s", "s t u"], [ConsensusFeature()])

    def words(text, reference):
        return 3 * sentence_bleu(text, [reference], tokenize="none").score / 100

    for row, text in enumerate([first, second, other], 2):
        expected = (words(text, first) + words(text, second) / 2) / 1.5
        assert scored.feature("CONSENSUS_p")[row, 0] == pytest.approx(expected, abs=1e-4)
        assert scored.feature("CONSENSUS_q")[row, 0] == pytest.approx(words(text, other), abs=1e-4)
