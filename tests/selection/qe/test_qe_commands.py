"""QE in a recipe, in ``score`` and in ``combine``."""

import random
import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import nmtsmt
from nmtsmt import InputError
from nmtsmt.pipeline.step import ordered_steps
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.plan import plan
from nmtsmt.selection.qe.base import QeModel

from ...recipes.conftest import ADJECTIVES, NOUNS

OUTSIDE = {"source": "es", "target": "pt", "data.dir": ".", "report": False}
OUTSIDE |= {f"outside.{name}.outputs.{s}": name for name in "ab" for s in ("dev", "test")}
OUTSIDE |= {"selectors": ["kbmira"], "rerank.features": ["QE"], "data.accept": ["overlap"]}


def lines(path):
    return list(nmtsmt.read_lines(path))


@pytest.fixture
def texts(comet, tmp_path, monkeypatch):
    """Two systems, of which the references prefer on each line the one that the model does."""
    monkeypatch.chdir(tmp_path)
    plain, chance, rows = comet("kiwi"), random.Random(0), []
    for noun, (adjective, translated) in ((n, a) for n in NOUNS for a in ADJECTIVES.items()):
        source = f"El {noun} es muy {adjective}."
        outputs = [f"O {NOUNS[noun]} {verb} muito {translated}." for verb in ("era", "foi")]
        chance.shuffle(outputs)
        best = max(outputs, key=lambda text: plain.score(source, text))
        rows.append((source, source, best, best, *outputs))
    names = ("dev.es", "test.es", "dev.pt", "test.pt", "a", "b")
    for name, column in zip(names, zip(*rows, strict=True), strict=True):
        Path(name).write_text("".join(f"{line}\n" for line in column))
    return plain


def test_a_recipes_model_folder_needs_neither_the_hub_nor_the_original(texts, hub, run_inline):
    texts.settings["pretrained_model"] = "a/encoder"
    texts.save()
    hub.models |= {"a/kiwi": texts.folder, "a/encoder": texts.xlmr.folder}
    run_inline("outside", "work", OUTSIDE | {"qe.hub": "a/kiwi"})
    assert lines("work/outputs/kbmira.test.txt") == lines("test.pt")
    assert "model.safetensors" not in hub.sent
    hub.models.clear()
    for folder in ("hub", texts.folder):
        shutil.rmtree(folder)
    moved = shutil.move("work/model", "moved")
    nbest = nmtsmt.Scorer.load(moved, threads=1).score(nmtsmt.NBest.from_lists([["a b"]]), ["c"])
    assert_allclose(nbest.feature("QE"), [[texts.score("c", "a b")]], atol=2e-5)


def test_a_recipe_takes_metricx_from_a_folder(texts, metricx, run_inline):
    (metricx.folder / "notes.txt").touch()
    run_inline("outside", "work", OUTSIDE | {"qe.model": metricx.folder})
    copied = {file.name for file in Path("work/model/qe").iterdir()}
    assert copied == {"config.json", "pytorch_model.bin", "spiece.model"}
    assert str(metricx.folder) not in Path("work/results.json").read_text()


def test_a_larger_model_is_estimated_to_cost_more(texts):
    def scoring(name):
        targets = plan(load_recipe("outside", OUTSIDE | {"qe.hub": name}), measure=True).targets
        return next(step for step in ordered_steps(targets) if step.name == "score.dev.QE")

    names = ["Unbabel/wmt22-cometkiwi-da", None, "google/metricx-24-hybrid-xl-v2p6"]
    steps = [scoring(name) for name in (*names, "Unbabel/wmt23-cometkiwi-da-xxl")]
    assert [round(step.memory_gib) for step in steps] == [3, 5, 14, 46]
    seconds = [step.cost.neural for step in steps]
    assert 0 < seconds[0] < seconds[1] < seconds[2] < seconds[3]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"qe.model": "a/absent"}, "no such folder.*qe.hub"),
        ({"qe.hub": "./comet"}, "Give a folder as qe.model"),
        ({"qe.hub": "a/b", "qe.model": "comet"}, "not both"),
    ],
)
def test_a_recipes_wrong_keys_are_refused(texts, keys, message):
    with pytest.raises(InputError, match=message):
        plan(load_recipe("outside", OUTSIDE | keys))


def test_a_model_without_the_feature_is_refused():
    with pytest.raises(InputError, match=r"qe\.hub has no effect.*List the feature QE"):
        load_recipe("demo", {"qe.hub": "a/b"})


def test_score_adds_the_column(texts, call):
    Path("list").write_text("0 ||| O gato. ||| ||| 0\n0 ||| Um gato! ||| ||| 0\n")
    Path("source").write_text("El gato.\n")
    command = ["score", "--nbest", "list", "--source", "source", "--device", "cpu", "--feature"]
    Path("scored").write_text(call(*command, "QE,model=comet").stdout)
    expected = [[texts.score("El gato.", text)] for text in ("O gato.", "Um gato!")]
    assert_allclose(nmtsmt.read_nbest("scored").feature("QE"), expected, atol=2e-5)
    assert "as hub=" in call(*command, "QE,model=Unbabel/wmt22-cometkiwi-da").stderr


def test_a_combiner_keeps_the_model_and_runs_it_on_the_device(texts, call, monkeypatch):
    monkeypatch.setattr("nmtsmt.nmt.runtime._usable_gpus", lambda: pytest.fail("it was lost"))
    given = ["--systems", "a", "b", "--source", "dev.es", "--threads", "1", "--device", "cpu"]
    fitting = ["--ref", "dev.pt", "--lang", "es-pt", "--out", "combiner", "--no-report"]
    result = call("combine", "fit", *given, *fitting, "--feature", "QE,model=comet")
    assert result.returncode == 0, result.stderr
    shutil.rmtree(texts.folder)
    computed, score = [], QeModel.score
    monkeypatch.setattr(
        QeModel, "score", lambda *a, **k: computed.append(score(*a, **k)) or computed[-1]
    )
    chosen = call("combine", "apply", *given, "--model", "combiner").stdout.splitlines()
    rows = list(zip(chosen, lines("dev.es"), lines("a"), lines("b"), strict=True))
    assert all(text in outputs for text, _, *outputs in rows)
    expected = [texts.score(source, text) for _, source, *outputs in rows for text in outputs]
    assert_allclose(computed, [expected], atol=2e-5)


def test_a_combiner_without_a_neural_feature_has_no_use_for_a_gpu(texts, call, monkeypatch):
    monkeypatch.setattr("nmtsmt.nmt.runtime._usable_gpus", lambda: 1)
    given = "--systems a b --source dev.es --ref dev.pt --lang es-pt --out combiner --device cuda"
    result = call("combine", "fit", *given.split(), "--feature", "LEN")
    assert "--device cuda has no effect without a neural feature" in result.stderr
