"""Recipes with nmt.engine=marian, and blocks of settings for one engine."""

import pytest

from nmtsmt.core.errors import InputError, MissingDependencyError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_lines
from nmtsmt.pipeline.step import ordered_steps
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.parts.backtranslation import back_translate
from nmtsmt.recipes.plan import plan
from nmtsmt.recipes.run import dry_run
from nmtsmt.system.description import GeneratorSpec
from nmtsmt.system.folder import parse_description

MARIAN = "nmt.engine=marian"


@pytest.mark.parametrize("name", ["demo", "wmt19", "wmt19-small"])
def test_the_shipped_recipes_suit_marian(name):
    assert load_recipe(name, [MARIAN]).nmt.training.optimizer == "adam"


@pytest.mark.parametrize(
    "setting",
    [
        "model.norm=pre",
        "training.optimizer=soap",
        "training.schedule=linear",
        "training.weight_decay=0.1",
        "training.max_minutes=2.5",
        "training.max_epochs=1.5",
        "training.precision=bfloat16",
    ],
)
def test_what_marian_lacks_is_refused_on_reading(setting):
    with pytest.raises(InputError, match=f"Marian cannot honour nmt.{setting}"):
        load_recipe("demo", [f"nmt.{setting}", MARIAN])


def test_a_missing_marian_stops_a_run_before_it_starts(tmp_path, monkeypatch):
    monkeypatch.setenv("MARIAN_HOME", str(tmp_path))
    with pytest.raises(MissingDependencyError, match="MARIAN_HOME"):
        dry_run("demo", tmp_path / "work", [MARIAN])


def test_a_block_changes_its_own_file_and_yields_to_later_settings(tmp_path):
    (tmp_path / "base.yaml").write_text(
        "when:\n  nmt.engine=marian: {seed: 2, smt.nbest: 2, smt.lm_order: 2}\n"
        "  nmt.engine=torch: {seed: 7}\nbase: wmt19\nseed: 1\n"
    )
    (tmp_path / "my.yaml").write_text("base: base.yaml\nsmt.nbest: 3\nnmt.engine: marian\n")
    recipe = load_recipe(tmp_path / "my.yaml", ["smt.lm_order=5"])
    assert (recipe.seed, recipe.smt.nbest, recipe.smt.lm_order) == (2, 3, 5)
    recipe = load_recipe(tmp_path / "base.yaml")
    assert (recipe.seed, recipe.smt.nbest) == (7, 100)


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("marian", "line 2.*conditions are"),
        ("[a]", "conditions are"),
        ("{nmt.engine=marain: {seed: 2}}", "nmt.engine=marian"),
        ("{nmt.engine=torch: 2}", "block of settings"),
        ("{nmt.engine=torch: {sead: 2}}", "line 2.*Did you mean seed"),
        ("{nmt.engine=torch: {nmt.engine: marian}}", "sets an engine"),
    ],
)
def test_a_wrong_block_is_explained(block, message, tmp_path):
    (tmp_path / "my.yaml").write_text(f"base: wmt19\nwhen: {block}\n")
    with pytest.raises(InputError, match=message):
        load_recipe(tmp_path / "my.yaml")


def test_every_neural_step_goes_to_marian(marian, tmp_path):
    for name in ("train.es", "train.pt", "dev.es", "dev.pt", "test.es", "test.pt", "mono.pt"):
        write_lines(tmp_path / name, ["a"])
    recipe = load_recipe("wmt19", [MARIAN, f"data.dir={tmp_path}"])
    steps = {step.name: step.settings for step in ordered_steps(plan(recipe).targets)}
    assert [steps[f"nmt.{name}"]["engine"] for name in ("l2r4", "r2l1", "reverse")] == [
        "marian"
    ] * 3
    for name in ("backtranslate.1", "generate.dev.nmt", "generate.test.r2l1", "score.dev.R2L1"):
        assert steps[name]["spec"].settings["engine"] == "marian"
    steps["model"]["description"].save(tmp_path)
    assert parse_description(tmp_path) == steps["model"]["description"]


def test_marian_back_translates(marian, toy, tmp_path, caplog):
    write_lines(tmp_path / "mono", ["el gato", "", "perro no"])
    settings = {"beams": [2], "engine": "marian"}
    spec = GeneratorSpec(kind="beam", name="reverse", files={"models": ["m"]}, settings=settings)
    parts = {"files": {"m": toy.model("marian-l2r")}, "tuned": None, "texts": {}}
    back_translate(tmp_path, tmp_path / "mono", 0, 3, 80, 1, spec=spec, context={}, parts=parts)
    assert list(read_lines(tmp_path / "source")) == ["o gato", "", "cão não"]
    assert "decode --models" in caplog.text
