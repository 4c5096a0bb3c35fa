import math
import os
import signal
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.nbest_io import read_nbest
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.ini import PHRASE_TABLE, Feature, default_ini, read_ini
from nmtsmt.smt.search_settings import SearchSettings


@pytest.fixture(scope="module")
def golden(shared):
    folder = shared / "golden" / "moses"
    sources = list(read_lines(folder / "dev.es"))
    return Decoder.load(folder / "moses.ini"), sources, read_nbest(folder / "dev.nbest.gz")


@pytest.mark.parametrize("pops", [None, 1000])
def test_agrees_with_moses(golden, pops):
    decoder, sources, moses = golden
    ours = decoder.decode(sources, SearchSettings(cube_pruning=pops), 100, threads=2)
    our_rows, their_rows = ours.offsets[:-1], moses.offsets[:-1]
    gain = ours.totals[our_rows] - moses.totals[their_rows]
    tolerance = 1e-3 + 1e-5 * abs(moses.totals[their_rows])  # Moses prints six digits.
    same_text = [a[0] == b[0] for a, b in zip(ours.lists(), moses.lists(), strict=True)]
    same_values = np.isclose(ours.values[our_rows], moses.matrix(ours.features)[their_rows], 1e-4)
    assert np.mean(gain > -tolerance) >= 0.99
    assert np.mean(same_text & (abs(gain) < tolerance) & same_values.all(axis=1)) >= 0.9
    common = sum(len(set(a) & set(b)) for a, b in zip(ours.lists(), moses.lists(), strict=True))
    assert common >= 0.98 * len(moses.texts)


def test_filling_continues_moses_lists(golden):
    decoder, sources, moses = golden
    short = [source for source, size in zip(sources, moses.sizes, strict=True) if size < 60]
    filtered = decoder.decode(short, nbest=100)
    full = decoder.decode(short, SearchSettings(fill_nbest=True), 100)
    assert short
    assert [len(set(texts)) for texts in full.lists()] == [100] * len(short)
    for i, size in enumerate(filtered.sizes):
        assert full.totals[full.rows(i)][:size] == pytest.approx(filtered.totals[filtered.rows(i)])


def test_threads_and_order_change_nothing(golden):
    decoder, sources, _ = golden
    one = Decoder(decoder.ini).decode(sources[:30], nbest=10)
    three = decoder.decode(sources[:30][::-1], nbest=10, threads=3)
    assert one.lists() == three.lists()[::-1]
    assert sorted(one.totals) == sorted(three.totals)


def test_forcing_recovers_moses_derivations(golden):
    decoder, sources, moses = golden
    rows = decoder.force(sources, moses.lists(), threads=2)
    weights = decoder.weights.vector(decoder.features)
    gain = (rows[:, :-3] - moses.matrix(decoder.features)) @ weights
    assert np.mean(abs(gain) < 0.01) >= 0.98


def test_unknown_blank_and_reserved_words(toy_model):
    sources = ["la  casa\tverde", "", " ", "la Ñu\u2028x verde", "<s> </s>"]
    found = Decoder.load(toy_model).decode(sources)
    assert found.texts == ["a casa verde", "", "", "a Ñu\u2028x verde", "<s> </s>"]
    assert found.feature("LM0")[-1, 0] == pytest.approx(math.log(10) * (-0.3 - 2 - 2 - 0.8))
    assert "UnknownWordPenalty0" not in found.features
    assert found.totals[-1] < -200


def test_no_input(toy_model):
    decoder = Decoder.load(toy_model)
    assert decoder.decode([]).values.shape == (0, 16)
    assert decoder.force([], []).shape == decoder.force(["la"], [[]]).shape == (0, 19)


@pytest.mark.parametrize("pops", [None, 20])
def test_long_lines(toy_model, caplog, pops):
    decoder = Decoder.load(toy_model)
    search = SearchSettings(stack_size=20, cube_pruning=pops, fill_nbest=True)
    sources = ["la", "la casa verde 7 " * 500, "verde " * 3000]
    lists = decoder.decode(sources, search, 3).lists()
    assert lists[1][0] == ("a casa verde 7 " * 500).strip()
    assert len(set(lists[1])) == 3
    assert len(lists[2][0].split()) == 2048
    assert ["Line 3 has 3000 tokens" in message for message in caplog.messages] == [True]


def test_table_limit_follows_the_weights(toy_model):
    toy_model.write_text(toy_model.read_text().replace("table-limit=20", "table-limit=1"))
    assert Decoder.load(toy_model).decode(["casa"], nbest=5).texts == ["casa"]
    reverse = {"TranslationModel0": [-1] * 4}
    assert Decoder.load(toy_model, reverse).decode(["casa"], nbest=5).texts == ["lar"]


@pytest.mark.parametrize(
    ("paths", "expected"),
    [(((0,), (1,)), {"casa", "lar", "moradia"}), (((0, 1),), {"lar"})],
)
def test_two_tables_as_alternatives_or_together(toy_model, paths, expected):
    second = toy_model.with_name("second")
    second.write_text("casa ||| moradia ||| 0.5\ncasa ||| lar ||| 0.25\n")
    ini = read_ini(toy_model)
    ini = replace(
        ini,
        features=(*ini.features, Feature(PHRASE_TABLE, "Second", 1, second)),
        weights={**ini.weights, "Second": (0.1,)},
        decoding_paths=paths,
    )
    found = Decoder(ini).decode(["casa"], nbest=9)
    assert set(found.texts) == expected
    assert found.feature("Second")[found.texts.index("lar"), 0] == pytest.approx(math.log(0.25))


def test_a_bare_table_with_zero_scores_and_an_empty_target(tmp_path):
    (tmp_path / "pt").write_text("a ||| x ||| 0 1e-60\nb |||  ||| 1 1\n")
    found = Decoder(default_ini(tmp_path / "pt", None, [], 0, scores=2)).decode(["a b a"])
    assert found.texts == ["x x"]
    assert found.feature("TranslationModel0").tolist() == [[-200, -200]]


def test_forced_counts(toy_model):
    decoder = Decoder.load(toy_model)
    assert list(decoder.forced_weights)[-3:] == ["Inserted", "Dropped", "Copied"]
    targets = ["a casa Ñu", "a minha casa Ñu", "a Ñu", "", "um dois"]
    rows = decoder.force(["la casa Ñu", "", "verde " * 2050], [targets, ["", "a"], ["verde"]])
    assert rows[:, -3:].tolist() == [
        *([0, 0, 1], [1, 0, 1], [0, 1, 1], [0, 3, 0], [2, 3, 0]),
        *([0, 0, 0], [1, 0, 0]),
        [0, 2049, 0],
    ]
    assert rows[0, :-3] == pytest.approx(decoder.decode(["la casa Ñu"]).values[0])
    with pytest.raises(InputError, match="1 sources and 2 lists"):
        decoder.force(["la"], [[], []])


def test_ctrl_c_stops_in_the_middle_of_a_sentence(toy_model):
    decoder = Decoder(replace(read_ini(toy_model), distortion_limit=-1))
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    started = time.monotonic()
    try:
        with pytest.raises(KeyboardInterrupt):
            decoder.decode(["la casa verde " * 680], SearchSettings(stack_size=2000))
    finally:
        signal.signal(signal.SIGINT, previous)
    assert time.monotonic() - started < 20
    assert decoder.decode(["la casa"]).texts == ["a casa"]


@pytest.mark.parametrize("pops", [None, 20])
def test_scores_that_overflow_are_refused(toy_model, pops):
    arpa = toy_model.with_name("lm.arpa")
    arpa.write_text(arpa.read_text().replace("\t-0.3\n", "\t1e38\n").replace("-2\t", "-1e38\t"))
    decoder = Decoder.load(toy_model, {"LM0": [1e6]})
    with pytest.raises(InputError, match="its scores overflow"):
        decoder.decode(["la casa x y z verde"], SearchSettings(cube_pruning=pops), nbest=5)
