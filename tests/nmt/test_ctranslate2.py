"""The real CTranslate2 beside the built-in search."""

import sys
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest
import torch

from nmtsmt.core.errors import InputError, MissingDependencyError
from nmtsmt.nmt import search
from nmtsmt.nmt.ctranslate2.search import CTranslate2Model, beam_search, convert
from nmtsmt.nmt.ctranslate2.translator import ConvertedModel
from nmtsmt.nmt.generate import Draws, load_search
from nmtsmt.nmt.transformer import Transformer
from nmtsmt.pipeline.step import ordered_steps
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.plan import plan
from nmtsmt.recipes.run import dry_run
from nmtsmt.system.generators.neural import BeamGenerator

ctranslate2 = pytest.importorskip("ctranslate2")

SOURCES = ["a b c", "", "e", "d a 猫 b e e", "c c"]
ENGINE = "nmt.engine=ctranslate2"


def converted(model, **changes):
    network = Transformer(replace(model.network.architecture, **changes), model.network.weights)
    return CTranslate2Model(network, model.source, model.target)


@pytest.fixture
def taken_over(monkeypatch):
    """The sources that the built-in search is given."""
    inner, seen = search._search, []

    def noted(models, inputs, *rest):
        seen.extend(inputs[0])
        return inner(models, inputs, *rest)

    monkeypatch.setattr(search, "_search", noted)
    return seen


@pytest.mark.parametrize(
    ("settings", "changes", "normalize"),
    [
        ({"tying": "target"}, {}, 1),
        ({"tying": "none", "activation": "relu"}, {"position_shift": 0, "norm_epsilon": 0.1}, 0),
        ({"tying": "source", "norm": "pre"}, {"top_norm": False}, 0.6),
        ({"tying": "all", "norm": "pre", "right_to_left": True}, {}, 1),
    ],
)
def test_rows_have_the_models_own_scores(random_model, taken_over, settings, changes, normalize):
    model = converted(random_model(words="abcdefghijklmn", **settings), **changes)
    model.network.output_layer[1][0, 0] += 2.5
    nbest = beam_search([model], SOURCES, 6, 6, normalize, threads=2, first_id=3)
    scores, counts = model.score(SOURCES, nbest.lists())
    assert not taken_over and nbest.first_id == 3 and len(nbest.texts) > 8
    assert nbest.lists()[1] == [""] and nbest.texts.count("") == 1
    assert "<unk>" not in " ".join(nbest.texts)
    scores[nbest.offsets[1]] = 0
    assert nbest.values[:, 0] == pytest.approx(scores, abs=1e-3)
    assert nbest.totals == pytest.approx(scores / counts**normalize, abs=1e-3)


@pytest.mark.parametrize(("token", "bias"), [(0, 20), (0, -20), (1, 20)])
def test_a_blank_endless_or_unknown_translation_is_searched_again(random_model, token, bias):
    model = converted(random_model())
    model.network.output_layer[1][0, token] = bias
    ours, theirs = search.beam_search([model], SOURCES, 1), beam_search([model], SOURCES, 1)
    assert theirs.texts == ours.texts
    assert theirs.totals == pytest.approx(ours.totals, abs=1e-3)


def test_ensembles_and_very_wide_beams_go_to_the_built_in_search(random_model):
    models = [converted(random_model(seed)) for seed in range(2)]
    for some, beam in ((models, 2), (models[:1], 50)):
        expected = search.beam_search(some, SOURCES, beam, beam)
        assert beam_search(some, SOURCES, beam, beam).texts == expected.texts


@pytest.mark.parametrize("beam", [1, 3])
def test_a_trained_model_translates_alike(toy, trained, taken_over, beam):
    sources = (toy.folder / "train.es").read_text().splitlines()[:200]
    theirs = load_search([trained], beam, 1, engine="ctranslate2")[1](sources)
    assert not taken_over
    ours = load_search([trained], beam, 1)[1](sources)
    assert sum(map(str.__eq__, ours.texts, theirs.texts)) >= (200 if beam == 1 else 190)


def test_the_longest_source_is_cropped(random_model, caplog):
    model = converted(random_model())
    model.network.output_layer[1][0, 0] = 20
    assert beam_search([model], ["a", "b " * 2000], 2).sizes.tolist() == [1, 1]
    assert caplog.text.count("Line 2 has 2000 subwords") == 1


def test_what_it_cannot_do_is_refused(trained):
    for paths, method in (([trained] * 2, 4), ([trained], Draws(top_p=0.5))):
        with pytest.raises(InputError, match="Leave out --engine"):
            load_search(paths, method, 1, engine="ctranslate2")


def test_a_recipe_generates_with_it_and_trains_as_with_torch(trained, tmp_path, taken_over):
    for name in ("train.es", "train.pt", "dev.es", "dev.pt", "test.es", "test.pt", "mono.pt"):
        (tmp_path / name).write_text("a\n")
    recipes = (load_recipe("wmt19", [*key, f"data.dir={tmp_path}"]) for key in ([], [ENGINE]))
    plain, fast = ({s.name: s.settings for s in ordered_steps(plan(r).targets)} for r in recipes)
    assert all(fast[name] == plain[name] for name in ("nmt.l2r1", "score.dev.R2L1"))
    generator = BeamGenerator(
        [trained], **fast["backtranslate.1"]["spec"].settings | {"beams": [2]}
    )
    assert generator.best(["el perro come"], 0).texts == ["o cão come"]
    assert not taken_over


@pytest.mark.parametrize(("gpus", "fault"), [(0, "finds none"), (1, "libcublas.so.12"), (1, None)])
def test_a_gpu_of_torch_is_used_only_if_it_can_use_it(
    gpus, fault, random_model, monkeypatch, caplog
):
    real, devices = ctranslate2.Translator, []

    def without_cublas(*_, **__):
        raise RuntimeError("Library libcublas.so.12 is not found or cannot be loaded")

    def translator(folder, device, **options):
        devices.append(device)
        if device == "cuda" and fault:
            return SimpleNamespace(translate_batch=without_cublas)
        return real(folder, "cpu", **options)

    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: gpus)
    monkeypatch.setattr(ctranslate2, "Translator", translator)
    make = partial(ConvertedModel, partial(convert, random_model()), torch.device("cuda"))
    assert dict(make().search({0: ["a", "</s>"]}, 2, 9, 1))[0].hypotheses
    if fault:
        assert devices[-1] == "cpu" and fault in caplog.text
        with pytest.raises(MissingDependencyError, match=f"{fault}.*engine torch"):
            make("cuda")
    else:
        assert devices == ["cuda"] and not caplog.text


def test_its_absence_stops_a_run_before_it_starts(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    with pytest.raises(MissingDependencyError, match=r"\.\[ctranslate2\]"):
        dry_run("demo", tmp_path / "work", [ENGINE])
