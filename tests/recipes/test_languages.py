"""Shipped settings follow the languages, and tuning works on distant ones."""

import json
from itertools import islice

import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.core.kinship import are_close
from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_lines
from nmtsmt.pipeline.runner import run_steps
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.plan import plan
from nmtsmt.smt.ini import read_ini

from ..conftest import InlineExecutor


@pytest.fixture(autouse=True)
def inline(monkeypatch):
    monkeypatch.setattr("nmtsmt.pipeline.runner.LocalExecutor", InlineExecutor)


def load(recipe, source, target, *settings):
    return load_recipe(recipe, [f"source={source}", f"target={target}", *settings])


@pytest.mark.parametrize("pair", ["es pt", "spa PT_br", "cs pl", "sr-Latn hr", "ko ko-KP"])
def test_close_languages(pair):
    assert are_close(*pair.split())


@pytest.mark.parametrize("pair", ["en ja", "es en", "ja zh", "sr hr", "uz-Cyrl uz-Latn", "src tgt"])
def test_distant_languages(pair):
    assert not are_close(*pair.split())


@pytest.mark.parametrize("recipe", ["wmt19-small", "demo"])
@pytest.mark.parametrize(
    ("pair", "expected"),
    [("es pt", "copy"), ("en ja", "glorot"), ("ja en", "glorot"), ("de fi", "glorot")],
)
def test_only_close_languages_start_by_copying(recipe, pair, expected):
    assert load(recipe, *pair.split()).nmt.training.initialisation == expected


def test_only_close_languages_are_matched_by_spelling():
    def relied_on(recipe):
        return recipe.mapping.init, recipe.induction.edit_distance, recipe.spelling.candidates

    assert relied_on(load("usmt-small", "es", "pt")) == ("identical", True, 5)
    assert relied_on(load("usmt-small", "en", "ru")) == ("unsupervised", False, 0)


@pytest.mark.parametrize("recipe", ["wmt19", "wmt19-small", "demo", "usmt", "usmt-small"])
@pytest.mark.parametrize("pair", ["en ja", "zh-CN en"])
def test_limits_in_tokens_grow_where_a_token_is_a_character(recipe, pair):
    spaced, unspaced = load(recipe, "en", "de"), load(recipe, *pair.split())
    assert unspaced.text.max_length > spaced.text.max_length
    assert unspaced.smt.training.max_phrase_length > spaced.smt.training.max_phrase_length
    assert (spaced.smt.distortion_limit, unspaced.smt.distortion_limit) == (6, 12)


def test_rare_characters_stay_in_the_vocabulary():
    assert load("wmt19-small", "es", "pt").text.min_subword_count == 20
    assert load("wmt19-small", "en", "ja").text.min_subword_count == 1


def test_the_users_values_are_kept(tmp_path):
    (tmp_path / "my.yaml").write_text("base: demo\nsmt.lm_order: 4\n")
    recipe = load(tmp_path / "my.yaml", "en", "ja", "nmt.training.initialisation=copy")
    assert (recipe.smt.lm_order, recipe.nmt.training.initialisation) == (4, "copy")
    assert recipe.smt.distortion_limit == 12


def test_a_block_cannot_undo_its_condition(tmp_path):
    (tmp_path / "my.yaml").write_text("base: demo\nwhen: {languages=close: {target: ja}}\n")
    with pytest.raises(InputError, match="sets an engine or a language"):
        load_recipe(tmp_path / "my.yaml")


def tune(folder, source, target, *settings):
    """Run the phrase-based half of the demo; give its model and its tuning history."""
    quick = [
        "smt.training.alignment.model=fast_align",
        "smt.tuning.search.cube_pruning=50",
        "smt.training.buffer_mib=64",
    ]
    recipe = load("demo", source, target, f"data.dir={folder}", "data.tests=dev", *quick, *settings)
    history = (steps := plan(recipe)).details["smt_tuning"]
    tuned = steps.model.step.inputs["files"]["smt"]
    finished = run_steps([tuned, history], folder / "work", 1)
    model = read_ini(finished.path(tuned) / "moses.ini")
    return model, json.loads(finished.path(history).read_text())["iterations"]


def test_the_distortion_limit_reaches_the_model(data):
    model, _ = tune(data, "es", "pt", "smt.distortion_limit=2", "smt.tuning.iterations=1")
    assert model.distortion_limit == 2


def test_the_first_tuning_step_into_japanese_is_a_gain(shared, tmp_path):
    for name, count in {"train": 2000, "dev": 100}.items():
        for language in ("en", "ja"):
            lines = read_lines(shared / f"data/en-ja/{name}.{language}.xz")
            write_lines(tmp_path / f"{name}.{language}", islice(lines, count))
    _, (first, second) = tune(tmp_path, "en", "ja", "smt.tuning.iterations=2")
    assert second["step"] < 1
    assert second["bleu"] > first["bleu"]
