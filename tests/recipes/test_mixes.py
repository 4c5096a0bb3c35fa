"""Recipes with fewer parts, more references, a tuning set and several seeds."""

import json
import statistics

import pytest
import sacrebleu

import nmtsmt
from nmtsmt.core.output import write_lines
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.run import dry_run

from .conftest import TINY

QUICK = {
    "nmt.left_to_right": 1,
    "nmt.right_to_left": 0,
    "backtranslation.lines": 0,
    "report": False,
}


def lines(path):
    return list(nmtsmt.read_lines(path))


@pytest.fixture
def tiny(data):
    (data.parent / "tiny.yaml").write_text(TINY)
    return data.parent / "tiny.yaml"


@pytest.fixture
def outputs(data):
    """Two systems, each of which drops a word from every other line. Only dev and test are left."""
    settings = {"data.dir": data}
    for file in (*data.glob("train.*"), *data.glob("mono.*")):
        file.unlink()
    for name in ("dev", "test"):
        for side, system in enumerate("ab"):
            rows = enumerate(lines(data / f"{name}.pt"))
            path = settings[f"outside.{system}.outputs.{name}"] = data.parent / f"{system}.{name}"
            write_lines(
                path, (row.replace(" um ", " ") if n % 2 == side else row for n, row in rows)
            )
    return settings


@pytest.mark.parametrize(("part", "other"), [("smt", "nmt"), ("nmt", "smt")])
def test_either_half_runs_alone(tiny, run_inline, part, other):
    features = {"smt": "LEX,LM,LEN", "nmt": "L2R,LEN"}[part]
    settings = QUICK | {f"{other}.enabled": False, "rerank.features": features}
    results = run_inline(tiny, work := tiny.parent / "work", settings)
    assert list(results["systems"]) == [part, "combined"]
    assert not [step for step in results["steps"] if other in step]
    output = nmtsmt.Translator(work / "model").translate(
        lines(work / "sets/source.test.txt"), "combined"
    )
    assert list(output) == lines(work / "outputs/combined.test.txt")


@pytest.mark.parametrize("recipe", ["demo", "wmt19", "wmt19-small"])
def test_a_shipped_recipe_without_smt_trains_none(recipe, data):
    steps = dry_run(recipe, data / "w", {"data.dir": data, "smt.enabled": False})
    assert not [step.name for step, _ in steps if step.name.startswith(("smt", "reverse"))]


def test_a_language_model_can_join_nmt_alone(tiny):
    steps = dry_run(
        tiny, tiny.parent / "w", QUICK | {"smt.enabled": False, "rerank.features": "LM"}
    )
    assert [step.name for step, _ in steps if step.name.startswith("smt")] == ["smt.lm"]


def test_the_recipe_outside_needs_only_dev_and_test(outputs, run_inline, data):
    results = run_inline("outside", work := data.parent / "work", outputs)
    systems = results["systems"]
    assert list(systems) == ["a", "b", "kbmira", "mbr", "learned", "combined"]
    assert systems["a"]["test"]["bleu"] < 90 and systems["combined"]["test"]["bleu"] > 99
    given = {name: lines(outputs[f"outside.{name}.outputs.test"]) for name in "ab"}
    output = nmtsmt.Translator(work / "model").translate(lines(data / "test.es"), outputs=given)
    assert list(output) == lines(work / "outputs/combined.test.txt")


def test_every_reference_counts(outputs, run_inline, data):
    second = outputs["outside.a.outputs.test"]
    results = run_inline(
        "outside", work := data.parent / "work", outputs | {"data.references.test": second}
    )
    references = [lines(data / "test.pt"), lines(second)]
    for name in ("a", "b"):
        wanted = sacrebleu.corpus_bleu(lines(work / f"outputs/{name}.test.txt"), references).score
        assert results["systems"][name]["test"]["bleu"] == wanted
    assert results["systems"]["a"]["test"]["bleu"] == pytest.approx(100)
    assert "nrefs:var" in results["signatures"]["bleu"] and str(data.parent) not in str(results)
    assert nmtsmt.ablate_run(work, modes=[], seeds=1).oracle["test"]["a"][0][
        "bleu"
    ] == pytest.approx(100)
    write_lines(short := data.parent / "short", lines(second)[1:])
    with pytest.raises(nmtsmt.InputError, match="short has 11"):
        run_inline("outside", work, outputs | {"data.references.test": short})


def test_another_tuning_set_retrains_nothing(tiny, data, run_inline):
    run_inline(tiny, work := tiny.parent / "work", QUICK)
    known = {*work.glob("cache/*.json")}
    for language in ("es", "pt"):
        write_lines(data / f"tune.{language}", lines(data / f"test.{language}")[:8])
    results = run_inline(tiny, work, QUICK | {"data.tuning": "tune", "report": True})
    assert list(results["systems"]["combined"]) == ["dev", "tune", "test"]
    ran = {json.loads(path.read_text())["step"] for path in {*work.glob("cache/*.json")} - known}
    assert "fit.combined" in ran and not ran & {"smt.tune", "nmt.l2r1", "generate.dev.smt"}
    assert "Tuned on tune" in nmtsmt.ablate_run(work, modes=[], seeds=1).format("text")


def test_several_seeds_give_a_mean_and_a_spread(tiny, run_inline):
    settings = QUICK | {"smt.enabled": False, "rerank.features": "L2R,LEN"}
    results = run_inline(
        tiny, work := tiny.parent / "work", settings | {"seeds": 2, "report": True}
    )
    assert "Means of 2 seeds" in (work / "report.html").read_text()
    assert (
        "seed2.nmt.l2r1" in results["steps"] and "seed2.tokenize.train.es" not in results["steps"]
    )
    second = run_inline(tiny, work, settings | {"seed": 2})
    runs = [run["systems"]["nmt"]["test"]["chrf"] for run in (results, second)]
    found = results["seeds"]["systems"]["nmt"]["test"]
    assert results["seeds"]["values"] == [1, 2] and found["chrf_runs"] == runs != runs[::-1]
    assert (found["chrf"], found["chrf_sd"]) == (statistics.mean(runs), statistics.stdev(runs))


@pytest.mark.parametrize(
    ("recipe", "setting", "remedy"),
    [
        ("demo", "knn.weights=0.5", "knn.enabled=true"),
        ("demo", "drnmt.epochs=1", "List the feature DRNMT"),
        ("demo", "rerank.utility=bleu", "List the feature MBR"),
        ("demo", "candidates.top_p=0.5", "candidates.samples"),
        ("demo", "text.pieces=100", "text.subwords=pieces"),
        ("demo", "refinement.rounds=1", "kind usmt"),
        ("wmt23", "smt.nbest=5", "smt.enabled=true"),
        ("wmt23", "nmt.left_to_right=2", "nmt.variants=null"),
        ("wmt23", "nmt.beams=2", "candidates.beam=null"),
        ("wmt23", "rerank.optimizer=pro", "selector linear"),
        ("wmt23", "backtranslation.beam=2", "Set backtranslation.lines"),
        ("wmt23", "rerank.lex.floor=0.1", "List the feature LEX"),
        ("usmt", "knn.enabled=true", "needs a left-to-right model"),
        ("usmt", "rerank.splices=2", "Name some selectors"),
        ("outside", "candidates.samples=2", "nmt.enabled=true"),
        ("outside", "text.max_length=9", "for training"),
    ],
)
def test_a_key_without_effect_is_refused(recipe, setting, remedy):
    key = setting.partition("=")[0]
    with pytest.raises(nmtsmt.InputError, match=f"{key} has no effect.*{remedy}"):
        load_recipe(recipe, [setting])


def test_a_part_that_is_turned_off_may_keep_its_keys():
    assert not load_recipe("wmt23", ["knn.weights=0.5", "knn.enabled=false"]).uses_knn
