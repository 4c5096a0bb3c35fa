"""Whole runs on two invented languages."""

import os
import random
import re
import shutil

import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.pipeline.step import ordered_steps
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.plan import plan
from nmtsmt.recipes.summary import print_summary
from nmtsmt.system.generators.model_folder import ModelGenerator
from nmtsmt.system.translator import Translator


def lines(path):
    return path.read_text().splitlines()


def bleu(results, system):
    return results["systems"][system]["test"]["bleu"]


@pytest.fixture(scope="module")
def small(run_tiny):
    return run_tiny("usmt-small")


def test_it_learns_to_translate_even_unseen_words(small):
    results, _ = small
    assert list(results["systems"]) == ["copy", "word-by-word", "round0", "round1", "usmt"]
    assert bleu(results, "copy") < 15 < bleu(results, "word-by-word") < 85 < bleu(results, "usmt")
    assert results["mapping"]["agreement"] > 0.8


def test_the_round_that_is_best_on_dev_is_kept(small):
    results, _ = small
    assert {name: len(rounds) for name, rounds in results["rounds"].items()} == {
        "gl-pt": 2,
        "pt-gl": 2,
    }
    best = max(scores["bleu"] for scores in results["rounds"]["gl-pt"])
    assert results["systems"]["usmt"]["dev"]["bleu"] == best


def test_the_report_compares_with_the_dictionary_and_plots_the_rounds(small):
    _, work = small
    assert "against word-by-word" in (work / "report.html").read_text()
    assert (work / "plots/refinement.pdf").is_file()


def test_a_moved_model_gives_the_scored_output(small, corpus, tmp_path):
    _, work = small
    translator = Translator(shutil.copytree(work / "model", tmp_path / "my model"))
    expected = lines(work / "outputs/usmt.test.txt")
    assert list(translator.translate(lines(corpus / "test.gl"))) == expected
    assert list(translator.translate([""])) == [""]
    odd = ["", "1984 ||| <s> [x] NATO 日本", " "]
    assert list(translator.translate(odd)) == odd


def test_the_reverse_model_translates_back(small, corpus):
    _, work = small
    output = Translator(work / "reverse-model").translate(lines(corpus / "test.pt"))
    assert sum(a == b for a, b in zip(output, lines(corpus / "test.gl"), strict=True)) >= 20


def test_it_brings_its_lists_to_another_run(small, corpus):
    _, work = small
    lists = ModelGenerator(work / "model", "usmt", 1).candidates(lines(corpus / "test.gl"), 0)
    assert [texts[0] for texts in lists.lists()] == lines(work / "outputs/usmt.test.txt")
    assert lists.sizes.min() > 1


def test_selectors_and_outside_systems_join_it(run_tiny, corpus):
    settings = {"selectors": "kbmira,mbr", "outside.same.command": "cat", "smt.nbest": 5}
    results, work = run_tiny("usmt-small", settings | {"refinement.rounds": 0, "report": False})
    assert list(results["systems"])[-5:] == ["usmt", "same", "kbmira", "mbr", "combined"]
    assert bleu(results, "kbmira") > bleu(results, "same") + 50
    sources = lines(corpus / "test.gl")
    output = Translator(work / "model").translate(sources, "kbmira", outputs={"same": sources})
    assert list(output) == lines(work / "outputs/kbmira.test.txt")


@pytest.mark.skipif(not os.environ.get("MOSES_HOME"), reason="needs Moses: set MOSES_HOME")
def test_it_runs_on_moses(run_tiny):
    settings = {"smt.engine": "moses", "refinement.tables": "joint", "report": False}
    results, work = run_tiny("usmt-small", settings | {"smt.training.reordering": "hier"})
    assert (work / "model/usmt/moses/moses.ini").exists()
    inis = (ini.read_text() for ini in work.rglob("moses/moses.ini"))
    assert {kind for ini in inis for kind in re.findall(r"type=(\w+)", ini)} == {"hier"}
    assert min(bleu(results, "round0"), bleu(results, "round1")) > 80


def test_the_papers_recipe_refines_on_pooled_text(run_tiny):
    settings = {
        "vectors.threads": 1,
        "phrases.threshold": 20,
        "mapping.init": "identical",
        # With so few words and so little patience, dropping nine tenths loses the seed.
        "mapping.keep": 0.5,
        "mapping.patience": 3,
        "induction.context_dimensions": 0,
        "smt.training.alignment.model": "fast_align",
        "smt.search.stack_size": 10,
        "smt.tuning.search.stack_size": 10,
        "refinement.search.cube_pruning": 20,
        "refinement.lines": 400,
        "report": False,
    }
    results, work = run_tiny("usmt", settings)
    assert bleu(results, "round1") > 50
    assert "Induced0" not in (work / "steps/round1.tune.gl-pt/model/moses.ini").read_text()


def test_round_trip_tuning_needs_no_parallel_text(run_tiny, corpus, tmp_path, capsys):
    for name in ("mono.gl", "mono.pt"):
        shutil.copy(corpus / name, tmp_path)
    settings = {
        "data.dir": str(tmp_path),
        "tune_on": "round-trip",
        "round_trip.lines": 30,
        "refinement.tables": "joint",
    }
    results, work = run_tiny("usmt-small", settings)
    output = Translator(work / "model").translate(lines(corpus / "test.gl"))
    assert sum(a == b for a, b in zip(output, lines(corpus / "test.pt"), strict=True)) >= 20
    print_summary(results, work)
    assert "nmtsmt translate --model" in capsys.readouterr().out


def planned(folder, *settings):
    recipe = load_recipe("usmt-small", [f"data.dir={folder}", "source=gl", *settings])
    return ordered_steps(plan(recipe).targets)


def test_no_parallel_training_text_is_read(corpus, tmp_path):
    folder = shutil.copytree(corpus, tmp_path / "data")
    for name in ("train.gl", "train.pt"):
        (folder / name).write_text("text\n")
    read = {path.stem for step in planned(folder) for path in step.user_paths}
    assert read == {"mono", "dev", "test"}


def test_adding_lex_leaves_lm_and_smt_to_the_unsupervised_model(corpus):
    train = [f"data.files.train.{code}={corpus}/dev.{code}" for code in ("gl", "pt")]
    found = planned(corpus, *train, "selectors=kbmira", "rerank.features=LEX,LM,SMT")
    steps = {step.name: step for step in found}
    assert {name for name in steps if name.startswith("smt.")} == {"smt.align", "smt.tables"}
    for name in ("LM", "SMT"):
        assert steps[f"score.dev.{name}"].settings["spec"].places == ["usmt"]


def test_round_trip_models_do_not_depend_on_dev(corpus):
    recipe = load_recipe("usmt-small", [f"data.dir={corpus}", "source=gl", "tune_on=round-trip"])
    names = [step.name for step in ordered_steps([plan(recipe).model])]
    assert not [name for name in names if "dev" in name or "focus" in name]


@pytest.mark.parametrize(
    ("removed", "settings", "message"),
    [
        (["dev.gl", "dev.pt"], [], "--set tune_on=round-trip"),
        (["dev.pt"], ["tune_on=round-trip"], "there is no dev.pt"),
        (["mono.gl"], [], "there is no mono.gl"),
        ([], ["data.tests=news"], "there is no news.gl"),
        ([], ["vectors.shortest=7"], "shortest is above longest"),
    ],
)
def test_mistakes_stop_before_any_step(corpus, tmp_path, removed, settings, message):
    folder = shutil.copytree(corpus, tmp_path / "data", ignore=lambda *_: removed)
    with pytest.raises(InputError, match=message):
        planned(folder, *settings)


def test_a_failed_mapping_stops_the_run_and_says_what_to_try(run_tiny, corpus, tmp_path):
    shuffled = " ".join(lines(corpus / "mono.pt")).split()
    random.Random(0).shuffle(shuffled)
    text = (" ".join(shuffled[start : start + 8]) + "\n" for start in range(0, len(shuffled), 8))
    (tmp_path / "noise").write_text("".join(text))
    # With so few words, chance agreement is higher than in a real run.
    settings = {"data.files.mono.pt": str(tmp_path / "noise"), "mapping.min_agreement": 0.8}
    with pytest.raises(InputError, match=r"probably failed.*Try mapping\.init=unsupervised"):
        run_tiny("usmt-small", settings)
