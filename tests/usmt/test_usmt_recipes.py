"""Whole runs on two invented languages."""

import os
import random
import re
import shutil

import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.features.phrase_based import PhraseBasedFeature
from nmtsmt.features.unsupervised import UnsupervisedFeature
from nmtsmt.pipeline.step import ordered_steps
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.parts.usmt.neural import gather_pairs
from nmtsmt.recipes.plan import plan
from nmtsmt.recipes.summary import print_summary
from nmtsmt.system.generators.model_folder import ModelGenerator
from nmtsmt.system.translator import Translator
from nmtsmt.usmt.model import UsmtDecoder


def lines(path):
    return path.read_text().splitlines()


def bleu(results, system):
    return results["systems"][system]["test"]["bleu"]


@pytest.fixture(scope="module")
def small(run_tiny):
    return run_tiny("usmt-small", {"backtranslation.lines": 300, "smt.nbest": 5}, neural=True)


def test_it_learns_to_translate_even_unseen_words(small):
    results, _ = small
    assert list(results["systems"])[:5] == ["copy", "word-by-word", "round0", "round1", "usmt"]
    assert bleu(results, "copy") < 15 < bleu(results, "word-by-word") < 85 < bleu(results, "usmt")
    assert results["mapping"]["agreement"] > 0.8
    assert "ClassLM0" in (small[1] / "steps/round1.tune.gl-pt/weights").read_text()
    assert lines(small[1] / "variants.pt.tsv") == []


def test_a_neural_model_learns_from_back_translations_and_joins_it(small):
    results, work = small
    assert list(results["systems"])[5:] == ["nmt", "kbmira", "combined"]
    scores = {name: sets["test"]["chrf"] for name, sets in results["systems"].items()}
    assert scores["nmt"] > 30 and scores["kbmira"] > scores["usmt"] - 2
    targets = lines(work / "steps/synthetic/target")
    assert len(targets) == 200 + 300
    assert set(targets) <= set(lines(work / "steps/split.pt/tokens"))


def test_forced_decoding_reaches_respelt_words(small):
    model = small[1] / "model/usmt"
    sources = lines(small[1] / "steps/encode.test.words/source")
    best = [[text] for text in UsmtDecoder(model, 5).decode(sources).texts]
    inserted, dropped = -3, -2
    assert PhraseBasedFeature(model).score(sources, best)[:, inserted].any()
    assert not UnsupervisedFeature(model, 5).score(sources, best)[:, [inserted, dropped]].any()


def test_the_round_that_is_best_on_dev_is_kept(small):
    results, _ = small
    assert {name: len(rounds) for name, rounds in results["rounds"].items()} == {
        "gl-pt": 2,
        "pt-gl": 2,
    }
    best = max(scores["bleu"] for scores in results["rounds"]["gl-pt"])
    assert results["systems"]["usmt"]["dev"]["bleu"] == best


def test_the_report_compares_with_the_best_generator_and_plots_the_rounds(small):
    _, work = small
    assert "against usmt" in (work / "report.html").read_text()
    assert (work / "plots/refinement.pdf").is_file()


def test_a_moved_model_gives_the_scored_output(small, corpus, tmp_path):
    _, work = small
    translator = Translator(shutil.copytree(work / "model", tmp_path / "my model"))
    for system in ("usmt", "kbmira"):
        expected = lines(work / f"outputs/{system}.test.txt")
        assert list(translator.translate(lines(corpus / "test.gl"), system)) == expected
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
    assert lists.sizes.mean() > 3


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
    }
    results, work = run_tiny("usmt", settings)
    assert "against word-by-word" in (work / "report.html").read_text()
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


def planned(folder, *settings, name="usmt-small"):
    recipe = load_recipe(name, [f"data.dir={folder}", "source=gl", *settings])
    return ordered_steps(plan(recipe).targets)


def test_no_parallel_training_text_is_read(corpus, tmp_path):
    folder = shutil.copytree(corpus, tmp_path / "data")
    for name in ("train.gl", "train.pt"):
        (folder / name).write_text("text\n")
    read = {path.stem for step in planned(folder) for path in step.user_paths}
    assert read == {"mono", "dev", "test"}


@pytest.mark.parametrize("tune_on", ["dev", "round-trip"])
def test_the_papers_recipe_can_teach_neural_models(corpus, tune_on):
    keys = ["nmt.enabled=true", "nmt.train_on=synthetic", f"tune_on={tune_on}"]
    steps = {step.name: step for step in planned(corpus, *keys, name="usmt")}
    assert len(steps["synthetic"].inputs["shards"]) == 4 * 6 + 20
    earlier = [step.name for step in ordered_steps([steps["nmt.r2l1"] / "."])]
    assert any("dev" in name for name in earlier) == (tune_on == "dev")


def test_without_synthetic_text_no_neural_model_is_trained(corpus, caplog):
    steps = planned(corpus, "refinement.rounds=0")
    assert not [step.name for step in steps if "nmt" in step.name]
    assert "no neural model is trained" in caplog.text


def test_pairs_to_validate_on_are_kept_from_training(tmp_path):
    shards = [[tmp_path / f"{side}{number}" for side in "st"] for number in range(2)]
    for path in (path for shard in shards for path in shard):
        path.write_text("".join(f"{path.name} {line}\n" for line in range(30)))
    gather_pairs(tmp_path, shards, hold_out=True)
    for side, name in enumerate(["source", "target"]):
        held, kept = lines(tmp_path / f"held.{name}"), lines(tmp_path / name)
        assert len(held) == 3
        assert held + kept == [line for shard in shards for line in lines(shard[side])]


def test_adding_lex_leaves_lm_and_smt_to_the_unsupervised_model(corpus):
    train = [f"data.files.train.{code}={corpus}/dev.{code}" for code in ("gl", "pt")]
    found = planned(corpus, *train, "selectors=kbmira", "rerank.features=LEX,LM,SMT")
    steps = {step.name: step for step in found}
    assert {name for name in steps if name.startswith("smt.")} == {"smt.align", "smt.tables"}
    for name in ("LM", "SMT"):
        assert steps[f"score.dev.{name}"].settings["spec"].places == ["usmt"]


def test_every_model_reads_the_respelt_text(corpus):
    steps = planned(corpus)
    readers = {step.name for step in steps if any(n.name == "split.pt" for n in step.needs)}
    assert readers == {"focus.pt", "variants.pt", "respell.pt"}


def test_round_trip_models_do_not_depend_on_dev(corpus):
    recipe = load_recipe("usmt-small", [f"data.dir={corpus}", "source=gl", "tune_on=round-trip"])
    names = [step.name for step in ordered_steps([plan(recipe).model])]
    assert not [name for name in names if re.search("dev|focus|variants", name)]


@pytest.mark.parametrize(
    ("removed", "settings", "message"),
    [
        (["dev.gl", "dev.pt"], [], "--set tune_on=round-trip"),
        (["dev.pt"], ["tune_on=round-trip"], "there is no dev.pt"),
        (["mono.gl"], [], "there is no mono.gl"),
        ([], ["data.tests=news"], "there is no news.gl"),
        ([], ["vectors.shortest=7"], "shortest is above longest"),
        ([], ["text.subwords=pieces"], "and text.subwords=bpe"),
        ([], ["backtranslation.beam=2"], "Set nmt.train_on=parallel"),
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


def test_input_is_read_with_the_punctuation_of_devs_target(run_tiny, corpus, tmp_path):
    data = shutil.copytree(corpus, tmp_path / "data")
    for language, pattern in (("gl", "¿{} «{}»?\n"), ("pt", '{} "{}"?\n')):
        lines = (path := data / f"dev.{language}").read_text().splitlines()
        path.write_text("".join(pattern.format(*line[:-1].rsplit(" ", 1)) for line in lines))
    _, work = run_tiny("usmt-small", {"data.dir": str(data), "refinement.rounds": 0})
    source = (data / "dev.gl").read_text().splitlines()
    found = list(Translator(work / "model", threads=1).translate(source))
    assert found == (work / "outputs/usmt.dev.txt").read_text().splitlines()
    assert all(line.count('"') == 2 and not set(line) & set("¿«»") for line in found)
