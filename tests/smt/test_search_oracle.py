"""The native code against plain enumeration, on random tiny models."""

import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.smt import decoder as decoder_module
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.lm.model import LanguageModel
from nmtsmt.smt.search_settings import SearchSettings

from .random_models import EVERYTHING, SEEDS, RandomLm, RandomModel


@given(seed=SEEDS, words=st.lists(st.sampled_from(["x", "y", "z", "w", "<s>", "</s>", "<unk>"])))
def test_language_model(tmp_path, seed, words):
    oracle = RandomLm(random.Random(seed), tmp_path / f"lm{seed}")
    model = LanguageModel(tmp_path / f"lm{seed}")
    assert model.score([" ".join(words)])[0] == pytest.approx(oracle.score(words), rel=1e-5)


@given(seed=SEEDS)
def test_lists_are_the_best_derivations(tmp_path, seed):
    model = RandomModel(seed, tmp_path)
    decoder, source = Decoder(model.ini), [" ".join(model.source)]
    derivations = sorted(model.derivations(), reverse=True)
    best_of = {text: score for score, text in reversed(derivations)}
    for pops in (None, 10**5):
        search = SearchSettings(**EVERYTHING, cube_pruning=pops, fill_nbest=True)
        plain = decoder.decode(source, search, 30, distinct=False)
        assert plain.totals == pytest.approx([score for score, _ in derivations[:30]], abs=1e-3)
        unknown = np.array([sum(w in "abc" for w in text.split()) for text in plain.texts])
        weighted = plain.values @ decoder.weights.vector(plain.features)
        assert weighted - 100 * unknown == pytest.approx(plain.totals, abs=1e-3)

        full = decoder.decode(source, search, 30)
        assert full.totals == pytest.approx(sorted(best_of.values(), reverse=True)[:30], abs=1e-3)
        assert full.totals == pytest.approx([best_of[text] for text in full.texts], abs=1e-3)
        assert len(set(full.texts)) == len(full.texts)


@given(seed=SEEDS)
def test_ceilings_never_discard_the_best(tmp_path, seed):
    """In the last stack a rank is a score, so one word needs a stack of only one."""
    model = RandomModel(seed, tmp_path)
    model.source = model.source[:1]
    found = Decoder(model.ini).decode([" ".join(model.source)], SearchSettings(stack_size=1))
    assert found.totals[0] == pytest.approx(max(model.derivations())[0], abs=1e-3)


@given(seed=SEEDS)
def test_forced_decoding_finds_the_best_derivation(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(decoder_module, "_FORCED_STACK_SIZE", 10**4)
    model = RandomModel(seed, tmp_path)
    limited = tuple(replace(feature, table_limit=1) for feature in model.ini.features)
    decoder = Decoder(replace(model.ini, features=limited))
    reachable = model.rng.choice(list(model.derivations()))[1].split()
    targets = [reachable, reachable[1:], [*reachable, "v"], model.rng.choices("xyzwa", k=4), []]
    rows = decoder.force([" ".join(model.source)], [[" ".join(words) for words in targets]])
    costs = decoder.forced_weights
    expected = [model.forced(tuple(words), costs) + model.lm_score(words) for words in targets]
    assert rows @ np.concatenate(list(costs.values())) == pytest.approx(expected, abs=1e-3)
