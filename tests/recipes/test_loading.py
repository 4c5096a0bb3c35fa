from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.recipes.loading import load_recipe, shipped_recipes
from nmtsmt.recipes.schema import Recipe


def load(tmp_path, text, *overrides):
    (tmp_path / "my.yaml").write_bytes(text.encode())
    return load_recipe(tmp_path / "my.yaml", overrides)


def test_the_shipped_recipes_load():
    assert {"demo", "wmt19", "wmt19-small"} <= set(shipped_recipes())
    assert all(load_recipe(name).source for name in shipped_recipes())


def test_the_defaults_are_the_papers():
    assert load_recipe("wmt19") == Recipe(source="es", target="pt")


def test_a_file_changes_its_base_and_overrides_change_the_file(tmp_path):
    recipe = load(
        tmp_path,
        "base: wmt19-small\nseed: 5\nnmt:\n  model: {encoder_layers: 7}\nsmt.nbest: 9\n",
        "seed=6",
        "nmt.training.learning_rate=1e-3",
    )
    assert (recipe.seed, recipe.smt.nbest, recipe.nmt.training.learning_rate) == (6, 9, 0.001)
    assert recipe.nmt.model.encoder_layers == 7
    assert recipe.nmt.model.width == load_recipe("wmt19-small").nmt.model.width


def test_norwegian_is_not_false(tmp_path):
    assert load(tmp_path, "source: no\ntarget: on\n").source == "no"


def test_a_windows_file_reads_the_same(tmp_path):
    text = "source: de\ntarget: en\ntext:\n  max_length: 9\n"
    assert load(tmp_path, "\ufeff" + text.replace("\n", "\r\n")) == load(tmp_path, text)


@pytest.mark.parametrize("value", ["[test,news]", "[test, news]", "test,news", '["test","news"]'])
def test_lists_can_be_typed_in_several_ways(value):
    assert load_recipe("wmt19", [f"data.tests={value}"]).data.tests == ("test", "news")


def test_paths_start_from_the_file_that_names_them(tmp_path):
    recipe = load(tmp_path, "base: wmt19\ndata: {dir: text}\n", "data.files.dev.es=a #1: b.txt")
    assert recipe.data.dir == tmp_path / "text"
    assert recipe.data.files == {"dev": {"es": Path("a #1: b.txt")}}


def test_null_lifts_a_limit():
    assert load_recipe("demo", ["smt.search.cube_pruning=null"]).smt.search.cube_pruning is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("base: wmt19\nnmt:\n  modle:\n    width: 8", r"line 3: .* nmt\.modle\. .* nmt\.model\?"),
        (
            "base: wmt19\nzzz: 1",
            "line 2: there is no recipe key zzz. The keys there are: version, kind, source",
        ),
        ("base: wmt19\nseed: many", "line 2: seed cannot be 'many'"),
        ("base: wmt19\nnmt: 3", "line 2: nmt cannot be '3'. It is a group"),
        ("base: wmt19\nseed: 1\nseed: 2", "line 3: seed is set twice"),
        ("base: wmt19\nnmt:\n\tbeams: 1", "line 3: not valid YAML"),
        ("base: wmt19\nnmt.model.heads: 7", "nmt.model: 7 heads do not divide"),
        ("base: wmt19\ntarget: es", "source and target are both es"),
        ("base: wmt19\nsource: ../x", "line 2: source cannot be"),
        ("kind: wmt31\nversion: 2", "line 2: it has format version 2"),
        ("base: my.yaml", "is its own base"),
        ("base: wmt91", "no recipe file or shipped recipe called 'wmt91'"),
        ("source: es", "the recipe needs target"),
        ("base: wmt19\nsource:", "line 2: source has no value"),
        ("base: wmt19\ndata.dir: ~no-such-user/text", "line 2: .* home of an unknown user"),
        ("", "is not a recipe"),
        ("a: &a [*a]", "levels deep"),
        ("a: &a {b: *a}", "levels deep"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_a_misspelt_override_is_named():
    with pytest.raises(InputError, match=r"--set smt\.nbset=3: .* Did you mean smt\.nbest\?"):
        load_recipe("demo", ["smt.nbset=3"])


PIECES = [
    "nmt",
    "model",
    "data",
    "files",
    "dir",
    "base",
    "seed",
    "1",
    "~",
    *":-[]{},&*.\n\t ",
    ": ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join), st.integers(0, 2**31 - 1))
def test_any_text_gives_a_recipe_or_a_message(tmp_path, text, seed):
    with suppress(InputError):
        assert load(tmp_path, f"base: demo\n{text}", f"seed={seed}").seed == seed


@pytest.mark.parametrize("key", ["llm.a.ulr", "llm.a.samples", "llm.a"])
def test_a_mistake_does_not_repeat_a_password(key):
    with pytest.raises(InputError) as caught:
        load_recipe("demo", ["llm.a.model=m", f"{key}=https://ann:p@ssword@localhost/v1"])
    assert "ssword" not in str(caught.value)
