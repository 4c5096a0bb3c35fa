"""Exchange clustering, and language models of classes in the decoder."""

import math
import random
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.core.output import write_lines
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.ini import LANGUAGE_MODEL, Feature, read_ini
from nmtsmt.smt.lm.classes import cluster_words, train_class_lm
from nmtsmt.smt.lm.estimate import estimate_lm
from nmtsmt.smt.lm.model import LanguageModel
from nmtsmt.smt.search_settings import SearchSettings

KINDS = [["a", "o", "um"], ["casa", "lar", "gato", "cão"], ["verde", "novo", "velho"]]


def sentences():
    generator = random.Random(0)
    return [" ".join(map(generator.choice, KINDS)) for _ in range(200)] + ["a única verde"]


def likelihood(lines, classes):
    rows = [["|", *(classes.get(word, 0) for word in line.split()), "|"] for line in lines]
    pairs = Counter(pair for row in rows for pair in pairwise(row))
    singles = Counter(item for row in rows for item in row[1:])
    first, second = (sum(n * math.log(n) for n in c.values()) for c in (pairs, singles))
    return first - 2 * second


@given(
    st.lists(st.lists(st.sampled_from("abcdefgh"), max_size=8).map(" ".join), max_size=12),
    st.integers(1, 4),
)
def test_no_single_move_improves_the_classes(lines, count):
    classes = cluster_words(lines, count, passes=100)
    counts = Counter(" ".join(lines).split())
    assert set(classes) == {word for word in counts if counts[word] > 1}
    assert set(classes.values()) <= set(range(1, count + 1))
    found = likelihood(lines, classes)
    for word in classes:
        for other in range(1, count + 1):
            assert likelihood(lines, classes | {word: other}) <= found + 1e-5


def test_words_that_stand_in_the_same_places_share_a_class():
    classes = cluster_words(sentences(), 3)
    assert sorted([*{classes[word] for word in kind}] for kind in KINDS) == [[1], [2], [3]]


@pytest.fixture
def class_lm(tmp_path):
    write_lines(tmp_path / "text", sentences())
    train_class_lm([tmp_path / "text"], tmp_path / "classes.bin", 3, 1, 16)
    return tmp_path / "classes.bin"


def test_text_is_scored_as_its_classes_are(class_lm, tmp_path):
    classes = cluster_words(sentences(), 3)

    def mapped(lines):
        return [" ".join(str(classes.get(word, 0)) for word in line.split()) for line in lines]

    estimate_lm([("classes", mapped(sentences()))], tmp_path / "arpa", 6, 1, 16, prune=True)
    texts = ["o gato novo", "novo gato o", "", "a única verde", "a 2 verde", "<s> </s> 1"]
    scores = LanguageModel(class_lm).score(texts)
    assert scores == pytest.approx(LanguageModel(tmp_path / "arpa").score(mapped(texts)))
    assert scores[0] > scores[1]
    assert scores[3] == scores[4]


@pytest.mark.parametrize("pops", [None, 1000])
def test_the_search_adds_up_what_the_model_says(class_lm, toy_model, pops):
    ini = read_ini(toy_model)
    features = (*ini.features, Feature(LANGUAGE_MODEL, "Classes", path=class_lm))
    decoder = Decoder(replace(ini, features=features, weights={**ini.weights, "Classes": (0.7,)}))
    search = SearchSettings(cube_pruning=pops, beam_threshold=0)
    lists = decoder.decode(["la verde casa la casa"], search, 50)
    values = lists.matrix(decoder.features)
    assert values[:, -1] == pytest.approx(LanguageModel(class_lm).score(list(lists.texts)))
    totals = values @ decoder.weights.vector(decoder.features)
    assert np.allclose(lists.totals, totals, atol=1e-3)


def test_a_model_without_its_last_classes_is_damaged(class_lm):
    class_lm.write_bytes(class_lm.read_bytes()[:-16])
    with pytest.raises(InputError, match="is damaged"):
        LanguageModel(class_lm)
