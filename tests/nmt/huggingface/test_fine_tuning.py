"""Fine-tuning, and pretrained models in a recipe."""

import json
import random
import shutil

import numpy as np
import pytest

import nmtsmt
from nmtsmt.nmt.huggingface.model import HuggingFaceModel
from nmtsmt.nmt.huggingface.settings import FineTuningSettings

tuning = pytest.importorskip("nmtsmt.nmt.huggingface.fine_tune")

WORDS = {"gato": "livro", "perro": "cão", "pan": "pão", "casa": "verde"}
QUICK = {"learning_rate": 0.02, "warmup": 2, "batch_tokens": 150, "max_epochs": 100}


def lines(path):
    return list(nmtsmt.read_lines(path))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Word-for-word translation. Each set's second line is blank."""
    folder, chance = tmp_path_factory.mktemp("data"), random.Random(0)
    for name, count in {"train": 100, "dev": 10, "test": 6}.items():
        sources = [chance.choices(list(WORDS), k=chance.randint(2, 4)) for _ in range(count)]
        sources[1] = []
        (folder / f"{name}.es").write_text("".join(" ".join(s) + "\n" for s in sources))
        targets = (" ".join(map(WORDS.get, source)) + "\n" for source in sources)
        (folder / f"{name}.pt").write_text("".join(targets))
    return folder


def fine_tune(model, data, out, languages=None, dev=("dev.es", "dev.pt"), **settings):
    train, dev = (data / "train.es", data / "train.pt"), [data / name for name in dev]
    settings = FineTuningSettings(**QUICK | settings)
    tuning.fine_tune(HuggingFaceModel.load(model, languages), languages, train, dev, out, settings)
    return json.loads((out / "training.json").read_text())


@pytest.mark.parametrize(
    ("kind", "languages"),
    [
        ("opus-many", "spa-por"),
        ("nllb", "spa_Latn-por_Latn"),
        ("m2m", "es-pt"),
        ("mbart", "es-pt"),
        ("madlad", "es-pt"),
    ],
)
def test_the_saved_model_is_better_and_knows_its_languages(kind, languages, tiny, data, tmp_path):
    report = fine_tune(tiny(kind), data, tmp_path, languages, max_updates=15)
    assert report["kept"]["cross_entropy"] < 0.7 * report["validation"][0]["cross_entropy"]
    sources, targets = (filter(None, lines(data / f"dev.{side}")) for side in ("es", "pt"))
    scores, counts = HuggingFaceModel.load(tmp_path).score(list(sources), [[t] for t in targets])
    assert -scores.sum() / counts.sum() == pytest.approx(report["kept"]["cross_entropy"], abs=1e-4)
    place = bytes(tiny(kind).parent)
    assert [file.name for file in tmp_path.iterdir() if place in file.read_bytes()] == []


@pytest.mark.parametrize("dev", [("dev.es", "dev.pt"), ("dev.pt", "dev.es")])
def test_an_interrupted_run_ends_in_the_same_model(dev, tiny, data, tmp_path, monkeypatch, caplog):
    """With dev the other way round, the best weights are earlier than the checkpoint's."""
    settings = {"dev": dev, "max_updates": 14, "validate_every": 4, "early_stopping": 0}
    whole = fine_tune(tiny("opus"), data, tmp_path / "whole", **settings)
    schedule = tuning.FineTuningTask.learning_rate

    def interrupted(task, state):
        if state.update == 10:
            raise KeyboardInterrupt
        return schedule(task, state)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(tuning.FineTuningTask, "learning_rate", interrupted)
        fine_tune(tiny("opus"), data, tmp_path / "resumed", **settings)
    for name in ("other", "damaged"):
        shutil.copytree(tmp_path / "resumed", tmp_path / name)
    with caplog.at_level("INFO", "nmtsmt"):
        assert fine_tune(tiny("opus"), data, tmp_path / "resumed", **settings) == whole
    assert "Continuing from update 8" in caplog.text
    weights = [(tmp_path / n / "model.safetensors").read_bytes() for n in ("whole", "resumed")]
    assert weights[0] == weights[1]
    assert not (tmp_path / "resumed" / tuning.CHECKPOINT_FILE).exists()

    (tmp_path / "damaged" / tuning.CHECKPOINT_FILE).write_bytes(b"half a file")
    for name, message in (("other", "other data or settings"), ("damaged", "is damaged")):
        assert fine_tune(tiny("opus"), data, tmp_path / name, max_updates=1)["updates"] == 1
        assert message in caplog.text


@pytest.mark.parametrize("rate", [30, 1e30])
def test_harmful_training_stops_early_and_keeps_the_original(rate, tiny, data, tmp_path, caplog):
    report = fine_tune(tiny("opus"), data, tmp_path, learning_rate=rate, validate_every=1)
    assert report["updates"] <= 3 and report["kept"]["update"] == 0
    assert "stays as it was" in caplog.text
    before, after = (HuggingFaceModel.load(folder) for folder in (tiny("opus"), tmp_path))
    assert before.score(["gato"], [["cão"]])[0] == after.score(["gato"], [["cão"]])[0]


def test_time_and_epochs_limit_training(tiny, data, tmp_path):
    assert fine_tune(tiny("opus"), data, tmp_path, max_minutes=1e-9)["updates"] == 1
    report = fine_tune(tiny("opus"), data, tmp_path, max_epochs=2, precision="bfloat16")
    assert report["epochs"] == 2 and report["kept"]["update"]


def test_text_that_the_model_cannot_spell_is_refused(tiny, data, tmp_path):
    (tmp_path / "dev.ja").write_text("東京 です\n" * 10)
    with pytest.raises(nmtsmt.InputError, match=r"no dev pair .* can spell"):
        fine_tune(tiny("opus"), data, tmp_path, dev=("dev.es", tmp_path / "dev.ja"))


def test_a_recipe_of_pretrained_models_and_smt(tiny, data, tmp_path, run_inline, monkeypatch):
    settings = {
        "data.dir": data,
        "data.accept": "overlap",
        "nmt.left_to_right": 0,
        "nmt.right_to_left": 0,
        "smt.training.alignment.model": "fast_align",
        "smt.training.buffer_mib": 16,
        "smt.tuning.iterations": 1,
        "smt.nbest": 3,
        "rerank.ablation_seeds": 0,
        "pretrained.opus": {"path": tiny("opus"), "beams": "1,2"},
        "pretrained.opus.fine_tune": QUICK | {"max_updates": 60},
        "pretrained.m2m": {"path": tiny("m2m"), "beams": "2", "score": "false"},
        "pretrained.judge": {"path": tiny("nllb"), "generate": "false"},
        "pretrained.judge.languages": "spa_Latn-por_Latn",
    }
    systems = run_inline("wmt19-small", tmp_path / "work", settings)["systems"]
    assert list(systems) == ["smt", "nmt", "m2m", "combined"]
    assert systems["nmt"]["test"]["chrf"] > systems["m2m"]["test"]["chrf"]

    model = shutil.copytree(tmp_path / "work/model", tmp_path / "model")
    assert json.loads((model / "pretrained/opus/training.json").read_text())["kept"]["update"] == 60
    suffixes = {file.suffix for file in (model / "pretrained").glob("*/*")}
    assert suffixes <= {".json", ".safetensors", ".spm", ".model"}
    translator, sources = nmtsmt.Translator(model, threads=1), lines(data / "test.es")
    for name in systems:
        output = list(translator.translate(sources, name))
        assert output == lines(tmp_path / f"work/outputs/{name}.test.txt") and output[1] == ""

    # The stored features are those of the printed text.
    stored = nmtsmt.read_nbest(tmp_path / "work/nbest/test.nbest.gz")
    assert {"OPUS", "JUDGE"} <= stored.features.keys() and "M2M" not in stored.features
    scorer = nmtsmt.Scorer.load(model, threads=1)
    for name in ("smt", "nmt"):
        own = nmtsmt.NBest.from_lists([[t] for t in translator.translate(sources, name)])
        rows = stored.best_rows((stored.origins == stored.origin_names.index(name)).astype(int))
        scores = scorer.score(own, sources).feature("OPUS")
        np.testing.assert_allclose(scores, stored.feature("OPUS")[rows], atol=1e-3)

    # A part that is missing is not looked for on the Hub, though its path reads like a name there.
    shutil.rmtree(model / "pretrained")
    monkeypatch.chdir(model)
    with pytest.raises(nmtsmt.InputError, match=r"config\.json: is missing"):
        list(nmtsmt.Translator(".").translate(["gato"], "nmt"))
