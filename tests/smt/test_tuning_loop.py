import json
from dataclasses import replace

import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.core.weights import read_weights
from nmtsmt.metrics import Bleu
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.ini import read_ini, write_ini
from nmtsmt.smt.tune import tune_smt
from nmtsmt.smt.tune_settings import TuningSettings
from nmtsmt.tuning.kbmira import KbMira
from nmtsmt.tuning.step_size import step_size

SOURCES = ["la casa verde la casa", "", "verde la casa verde casa", "casa verde la casa la"]
# The default weights prefer "a casa".
REFERENCES = [line.replace("la", "o").replace("casa", "lar") for line in SOURCES]


@pytest.fixture
def files(toy_model, tmp_path):
    texts = {"source": SOURCES, "reference": REFERENCES}
    for name, lines in texts.items():
        (tmp_path / name).write_text("\n".join(lines * 5) + "\n")
    return toy_model, tmp_path / "source", tmp_path / "reference"


@pytest.mark.parametrize(
    ("optimizer", "metric"),
    [("kbmira", "bleu"), ("mert", "chrf"), ("pro", "bleu"), ("risk", "bleu")],
)
def test_keeps_the_iteration_that_decoded_best(files, tmp_path, optimizer, metric):
    out = tmp_path / "out"
    settings = TuningSettings(iterations=4, optimizer=optimizer, metric=metric)
    weights = tune_smt(*files, out, settings)
    assert sorted(file.name for file in out.iterdir()) == ["tuning.json", "weights"]
    assert read_weights(out / "weights") == weights
    assert weights["UnknownWordPenalty0"] == [1]
    history = json.loads((out / "tuning.json").read_text())
    best = history["iterations"][history["best"] - 1]
    scores = [iteration[metric] for iteration in history["iterations"]]
    assert best[metric] == max(scores) > scores[0] + 20
    statistics = Bleu("none").statistics(
        Decoder.load(files[0], weights).decode(SOURCES), [REFERENCES]
    )
    assert Bleu("none").score(5 * statistics.sum(axis=0)) == pytest.approx(best["bleu"])


def test_resumes_to_the_same_weights(files, tmp_path):
    calls = []

    def decode(ini, sentences):
        calls.append(ini)
        if len(calls) == 4:  # The trial of the third iteration's step.
            raise KeyboardInterrupt
        return Decoder(ini).decode(sentences, nbest=100)

    settings = TuningSettings(iterations=3)
    with pytest.raises(KeyboardInterrupt):
        tune_smt(*files, tmp_path / "out", settings, decode=decode)
    assert not (tmp_path / "out" / "weights").exists()
    tune_smt(*files, tmp_path / "out", settings, decode=decode)
    assert calls[4:] == [calls[3]] * 2
    tune_smt(*files, tmp_path / "whole", settings, threads=2)
    for name in ("weights", "tuning.json"):
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ({1: 30}, 1),
        ({1: 19.5}, 1),
        ({1: 3, 1 / 2: 2, 1 / 4: 19.5, 1 / 8: 22, 1 / 16: 21}, 1 / 8),
        ({1 / 2**n: 0 for n in range(6)}, 1 / 32),
    ],
)
def test_only_a_step_that_overshoots_is_shortened(scores, expected):
    assert step_size(scores.__getitem__, current=20) == expected


@pytest.fixture
def already_right(files, monkeypatch):
    """The model's own output is the reference, and the optimiser reverses every weight."""
    ini, source, reference = files
    lists = Decoder.load(ini).decode(source.read_text().splitlines()).lists()
    reference.write_text("".join(f"{texts[0]}\n" for texts in lists))
    monkeypatch.setattr(KbMira, "optimize", lambda self, problem, start, **_: 0.001 - start)
    return ini, source, reference


def read_history(out):
    return json.loads((out / "tuning.json").read_text())


def test_a_ruinous_step_is_not_taken(already_right, tmp_path):
    tune_smt(*already_right, tmp_path, TuningSettings(iterations=2))
    first, second = read_history(tmp_path)["iterations"]
    assert second["step"] < 1
    assert second["bleu"] == first["bleu"] == pytest.approx(100)


def test_a_collapse_is_a_warning_and_the_start_is_kept(
    already_right, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr("nmtsmt.smt.tune.step_size", lambda *_: 1.0)
    tune_smt(*already_right, tmp_path, TuningSettings(iterations=2))
    assert read_history(tmp_path)["best"] == 1
    warnings = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert any("fell from bleu 100.00" in warning for warning in warnings)


def test_the_start_keeps_its_scale_beside_a_fixed_weight(files, tmp_path):
    ini = read_ini(files[0])
    features = tuple(replace(f, tuneable=False) if f.name == "LM0" else f for f in ini.features)
    write_ini(files[0], replace(ini, features=features))
    weights = tune_smt(*files, tmp_path / "out", TuningSettings(iterations=1))
    for name, row in ini.weights.items():
        assert weights[name] == pytest.approx(row)


def test_bad_development_sets(files, tmp_path):
    ini, source, reference = files
    reference.write_text("one\n")
    with pytest.raises(InputError, match=r"source has 20, .*reference has 1"):
        tune_smt(ini, source, reference, tmp_path / "out")
    reference.write_text("")
    with pytest.raises(InputError, match="no text to tune on"):
        tune_smt(ini, reference, reference, tmp_path / "out")
    with pytest.raises(InputError, match="kbmira, mert, pro"):
        tune_smt(ini, source, source, tmp_path / "out", TuningSettings(optimizer="adam"))
