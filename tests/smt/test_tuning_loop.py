import json

import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.core.weights import read_weights
from nmtsmt.metrics import Bleu
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.tune import tune_smt
from nmtsmt.smt.tune_settings import TuningSettings

SOURCES = ["la casa verde la casa", "", "verde la casa verde casa", "casa verde la casa la"]
# The default weights prefer "a casa".
REFERENCES = [line.replace("la", "o").replace("casa", "lar") for line in SOURCES]


@pytest.fixture
def files(toy_model, tmp_path):
    texts = {"source": SOURCES, "reference": REFERENCES, "other": ["x y z w v"] * len(SOURCES)}
    for name, lines in texts.items():
        (tmp_path / name).write_text("\n".join(lines * 5) + "\n")
    return toy_model, tmp_path / "source", [tmp_path / "other", tmp_path / "reference"]


@pytest.mark.parametrize(
    ("optimizer", "metric"), [("kbmira", "bleu"), ("mert", "chrf"), ("pro", "bleu")]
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
        if len(calls) == 3:
            raise KeyboardInterrupt
        return Decoder(ini).decode(sentences, nbest=100)

    settings = TuningSettings(iterations=3)
    with pytest.raises(KeyboardInterrupt):
        tune_smt(*files, tmp_path / "out", settings, decode=decode)
    assert not (tmp_path / "out" / "weights").exists()
    tune_smt(*files, tmp_path / "out", settings, decode=decode)
    assert calls[3:] == [calls[2]]
    tune_smt(*files, tmp_path / "whole", settings, threads=2)
    for name in ("weights", "tuning.json"):
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_bad_development_sets(files, tmp_path):
    ini, source, (other, reference) = files
    reference.write_text("one\n")
    with pytest.raises(InputError, match=r"source has 20, .*reference has 1"):
        tune_smt(ini, source, reference, tmp_path / "out")
    other.write_text("")
    with pytest.raises(InputError, match="no text to tune on"):
        tune_smt(ini, other, other, tmp_path / "out")
    with pytest.raises(InputError, match="kbmira, mert, pro"):
        tune_smt(ini, source, source, tmp_path / "out", TuningSettings(optimizer="adam"))
