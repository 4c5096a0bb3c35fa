"""Recipes on the Moses engine, and with a user's own model and truecaser."""

import shutil
from pkgutil import resolve_name

import pytest

import nmtsmt
from nmtsmt.core.errors import InputError, MissingDependencyError
from nmtsmt.core.lines import read_lines
from nmtsmt.pipeline.runner import run_steps
from nmtsmt.pipeline.step import ordered_steps
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.parts.given_smt import copy_model
from nmtsmt.recipes.parts.text_steps import copy_truecaser
from nmtsmt.recipes.plan import plan
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.engine import load_decoder
from nmtsmt.smt.ini import OPERATION_SEQUENCE, REORDERING, read_ini
from nmtsmt.smt.moses_decoder import MosesDecoder

TINY = """
base: wmt19
source: es
target: en
report: false
text: {bpe_merges: 60}
smt: {training: {buffer_mib: 16}, tuning: {iterations: 2, nbest: 5}, nbest: 5}
nmt:
  left_to_right: 1
  right_to_left: 0
  beams: [1]
  model: {width: 16, feed_forward: 32, heads: 2, encoder_layers: 1, decoder_layers: 1}
  training: {max_updates: 2, warmup: 1, batch_tokens: 300, accumulate: 1, validation_beam: 0}
rerank: {features: [LEX, LM, SMT]}
data: {tests: [dev]}
"""


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "tiny.yaml").write_text(TINY)
    return tmp_path / "tiny.yaml"


@pytest.fixture
def steps(recipe, corpus):
    def planned(settings):
        targets = plan(load_recipe(recipe, {"data.dir": corpus, **settings})).targets
        return {step.name: step for step in ordered_steps(targets)}

    return planned


def test_a_missing_moses_stops_before_any_work(cli, recipe, corpus, tmp_path, monkeypatch):
    monkeypatch.delenv("MOSES_HOME", raising=False)
    settings = ["--set", f"data.dir={corpus}", "--set", "smt.engine=moses"]
    result = cli("run", recipe, "--work", "work", *settings)
    assert result.returncode == 2 and "MOSES_HOME is not set" in result.stderr
    assert not (tmp_path / "work").exists()


def test_steps_are_keyed_by_the_engine_and_its_build(steps, fake_moses, monkeypatch):
    monkeypatch.setenv("MOSES_HOME", str(fake_moses().home))
    builtin, first = steps({}), steps({"smt.engine": "moses"})
    fake_moses({"bin/moses": "a newer build"})
    second = steps({"smt.engine": "moses"})
    for name in ("smt.align", "smt.lm", "smt.tables", "smt.tune"):
        assert builtin[name].settings["engine"] == "builtin"
        assert first[name].settings["engine"] == "moses"
        assert len({plan[name].version for plan in (builtin, first, second)}) == 3
    with pytest.raises(InputError, match="unigram"):
        steps({"smt.engine": "moses", "smt.lm_order": 1})


HIER_AND_OSM = {"smt.training.reordering": "hier", "smt.training.osm_order": 5}


def test_the_operation_sequence_model_is_a_step_of_its_own(steps, our_model):
    plain, osm, both = (steps(keys) for keys in ({}, {"smt.training.osm_order": 5}, HIER_AND_OSM))
    assert "smt.osm" not in plain
    assert plain["smt.tables"].settings == osm["smt.tables"].settings != both["smt.tables"].settings
    assert osm["smt.osm"].settings == both["smt.osm"].settings
    assert both["smt.compile"].settings["reordering_type"].startswith("hier-")
    for key, value in HIER_AND_OSM.items():
        with pytest.raises(InputError, match=f"{key} has no effect"):
            steps({"smt.model": our_model, "backtranslation.lines": 0, key: value})


def test_moses_needs_only_the_programs_that_a_recipe_runs(
    steps, our_model, fake_moses, monkeypatch
):
    monkeypatch.setenv("MOSES_HOME", str(home := fake_moses().home))
    (home / "bin/generateSequences").unlink()
    assert "smt.tables" in steps({"smt.engine": "moses"})
    with pytest.raises(MissingDependencyError, match="lacks bin/generateSequences"):
        steps({"smt.engine": "moses", **HIER_AND_OSM})
    (home / "training-tools/mgiza").unlink()
    assert "smt.model" in steps({"smt.engine": "moses", "smt.model": our_model})
    with pytest.raises(MissingDependencyError, match="lacks training-tools/mgiza"):
        steps({"smt.engine": "moses"})


def test_a_given_model_takes_the_place_of_training(steps, corpus, our_model, tmp_path):
    given = shutil.copytree(our_model.parent, tmp_path / "given")
    planned = steps({"smt.model": given})
    assert {name for name in planned if name.startswith("smt.")} == {"smt.model", "smt.lex"}
    assert given / "lm.arpa" in planned["smt.model"].user_paths
    model = run_steps([planned["smt.model"]], tmp_path / "work").path(
        planned["smt.model"] / "model"
    )

    (given / "lex.e2f").unlink()
    assert "smt.tables" in steps({"smt.model": given / "moses.ini"})

    shutil.rmtree(given)
    translations = load_decoder(model).decode(list(read_lines(corpus / "dev.es"))).texts
    assert translations == list(read_lines(corpus / "dev.en"))


def test_a_given_truecaser_is_found_from_the_recipe_and_checked(recipe, corpus, tmp_path):
    recipe.write_text(TINY.replace("{bpe_merges: 60}", "{truecasers: {en: casing}}"))
    (casing := tmp_path / "casing").write_text("Cat (3/4) cat (1)\n")
    targets = plan(load_recipe(recipe, {"data.dir": corpus})).targets
    (step,) = (step for step in ordered_steps(targets) if step.name == "truecaser.en")
    assert (resolve_name(step.function), step.user_paths) == (copy_truecaser, [casing])
    copy_truecaser(tmp_path, casing)
    assert (tmp_path / "model").read_text() == casing.read_text()
    with pytest.raises(InputError, match="line 1: not a line of a truecasing model"):
        copy_truecaser(tmp_path, corpus / "dev.en")
    with pytest.raises(InputError, match=r"truecasers\.fr is for neither"):
        load_recipe(recipe, {"text.truecasers.fr": casing})


def test_given_bpe_codes_spell_the_vocabulary(steps, corpus, tmp_path):
    (codes := tmp_path / "codes").write_text("#version: 0.2\ng a\nga t\n")
    step = steps({"text.bpe_codes": codes})["subwords"]
    assert step.user_paths == [codes]
    resolve_name(step.function)(tmp_path, [corpus / "train.es"], codes=codes, **step.settings)
    assert (tmp_path / "bpe.codes").read_text() == codes.read_text()
    assert "gat@@" in (tmp_path / "vocab.yml").read_text()
    with pytest.raises(InputError, match=r"dev\.es, line 1: not a merge"):
        resolve_name(step.function)(
            tmp_path, [corpus / "train.es"], codes=corpus / "dev.es", **step.settings
        )


def test_a_given_model_goes_to_moses_also_with_a_binary_lm(moses, our_model, tmp_path, monkeypatch):
    first, second = tmp_path / "first", tmp_path / "second"
    copy_model(first, our_model, [], 16, "moses")
    copy_model(second, first / "model/moses/moses.ini", [], 16, "moses")
    for folder in (first, second):
        decoder = load_decoder(folder / "model")
        assert isinstance(decoder, MosesDecoder)
        assert decoder.decode(["el gato rojo ve un perro"]).texts == ["the red cat sees a dog"]
    assert read_ini(second / "model/moses.ini").of_kind("KENLM")[0].file.is_file()
    monkeypatch.delenv("MOSES_HOME")
    for folder in (first, second):
        decoder = load_decoder(folder / "model")
        assert isinstance(decoder, Decoder)
        assert decoder.decode(["el gato rojo ve un perro"]).texts == ["the red cat sees a dog"]


@pytest.mark.parametrize("engine", ["builtin", "moses"])
def test_hierarchy_and_operations_are_trained_tuned_and_reused(
    engine, request, recipe, corpus, run_inline, tmp_path
):
    if engine == "moses":
        request.getfixturevalue("all_programs")
    settings = {"data.dir": corpus, "smt.engine": engine, "nmt.enabled": False}
    aligner = {"smt.training.alignment.model": "hmm"} if engine == "builtin" else {}
    results = run_inline(recipe, tmp_path / "work", settings | aligner | HIER_AND_OSM)
    assert len(results["smt_tuning"]["iterations"][0]["weights"]["OpSequenceModel0"]) == 5
    model = shutil.move(tmp_path / "work/model", tmp_path / "moved")
    shutil.rmtree(tmp_path / "work")
    folder = model / "smt" / ("moses" if engine == "moses" else ".")
    ini = read_ini(folder / "moses.ini")
    assert [feature.hierarchical for feature in ini.of_kind(REORDERING)] == [True]
    (osm,) = ini.of_kind(OPERATION_SEQUENCE)
    assert osm.file.name in (model / "model.files.json").read_text()
    run_inline(recipe, tmp_path / "again", settings | aligner | {"smt.model": folder})
    sources, references = (list(read_lines(corpus / f"test.{side}")) for side in ("es", "en"))
    for path in (model, tmp_path / "again/model"):
        assert list(nmtsmt.Translator(path).translate(sources)) == references


def test_a_whole_run_on_moses(moses, all_programs, recipe, corpus, tmp_path, monkeypatch, caplog):
    work = tmp_path / "a run"
    results = nmtsmt.run(recipe, work, {"data.dir": corpus, "smt.engine": "moses"})
    assert results["systems"]["smt"]["dev"]["chrf"] > 90
    logs = "".join(log.read_text() for log in (work / "logs").iterdir())
    for program in ("mgiza", "lmplz", "train-model.perl", "kbmira", "bin/moses"):
        assert f"/{program}" in logs
    moved = shutil.move(work / "model", tmp_path / "moved")
    sources, expected = (
        list(read_lines(p)) for p in (corpus / "dev.es", work / "outputs/smt.dev.txt")
    )
    assert list(nmtsmt.Translator(moved).translate(sources, "smt")) == expected
    monkeypatch.delenv("MOSES_HOME")
    assert list(nmtsmt.Translator(moved).translate(sources, "smt")) == expected
    assert "was made for Moses" in caplog.text
