import csv
import itertools
import json
import runpy
import statistics
from pathlib import Path

import numpy as np
import pytest
import sacrebleu

import nmtsmt
from nmtsmt.analysis.candidates import Candidates
from nmtsmt.analysis.choices import explain_choices, influence
from nmtsmt.analysis.groups import feature_groups
from nmtsmt.analysis.oracle import oracle_curves
from nmtsmt.selection.splice import splices

ARGUMENTS = ["ablate", "--lang", "es-pt", "--threads", 1, "--optimizer", "mert", "--no-checks"]
for name in ("dev", "test"):
    ARGUMENTS += [f"--{name}-nbest", f"{name}.marian", f"{name}.moses"]
    ARGUMENTS += [f"--{name}-ref", f"{name}.ref"]


@pytest.fixture(autouse=True)
def short_tuning(monkeypatch):
    monkeypatch.setattr("nmtsmt.tuning.mert._MOST_ROUNDS", 1)
    monkeypatch.setattr("nmtsmt.selection.rerank._MIRA_EPOCHS", (15, 15))


def read(folder, systems=("marian", "moses")):
    sets = ("dev", "test")
    return (
        {
            s: nmtsmt.merge({n: nmtsmt.read_nbest(folder / f"{s}.{n}") for n in systems})
            for s in sets
        },
        {s: [list(nmtsmt.read_lines(folder / f"{s}.ref"))] for s in sets},
    )


def test_leaving_out_finds_what_matters(lists, command):
    found = json.loads(command(*ARGUMENTS, "--seeds", 2, "--json"))["ablations"]
    test = {label: sets["test"] for label, sets in found.items()}
    assert list(test) == [
        *("all", "-marian.F", "-marian.total", "-moses.LM", "-moses.Distortion"),
        *("-moses.WordPenalty", "-moses.total", "-marian", "-moses"),
    ]
    assert test["all"]["bleu"] == pytest.approx(100)
    assert (test["-moses.Distortion"]["bleu_change"], test["-moses.Distortion"]["bleu_p"]) == (0, 1)
    # The total repeats LM0, and so has to go with it.
    for label in ("-moses.LM", "-marian", "-moses"):
        assert test[label]["bleu_change"] < -3
        assert test[label]["bleu_p"] < test[label]["bleu_p_holm"] < 0.05
    assert "bleu_p" not in found["-moses"]["dev"]


def test_each_run_is_what_tune_and_rerank_give(lists):
    nbest, references = read(lists, ["moses"])
    found = nmtsmt.ablate(nbest, references, "pt", seeds=3, seed=4, optimizer="mert", metric="chrf")
    bare = {
        name: nmtsmt.NBest.from_lists(
            rows.lists(), features={"D": 1}, values=rows.feature("Distortion0")
        )
        for name, rows in nbest.items()
    }
    runs = []
    for seed in (4, 5, 6):
        options = {"optimizer": "mert", "metric": "chrf", "seed": seed}
        weights = nmtsmt.tune(bare["dev"], references["dev"], checks=False, **options)
        output = nmtsmt.rerank(bare["test"], weights, checks=False)
        runs.append(sacrebleu.corpus_chrf(output, references["test"]).score)
    scores = found.ablations["-LM"]["test"]
    assert scores["chrf_runs"] == pytest.approx(runs)
    assert scores["chrf"] == pytest.approx(statistics.mean(runs))
    assert scores["chrf_sd"] == pytest.approx(statistics.stdev(runs))
    assert list(found.ablations) == ["all", "-LM", "-Distortion", "-WordPenalty"]


def test_keeping_one_and_adding_greedily(lists):
    nbest, references = read(lists, ["moses"])
    options = {"modes": ["keep-only", "greedy"], "seeds": 2}
    found = nmtsmt.ablate(nbest, references, "pt", **options, threads=1)
    test = {label: sets["test"]["bleu"] for label, sets in found.ablations.items()}
    assert list(test)[:5] == ["all", "only:LM", "only:Distortion", "only:WordPenalty", "+LM"]
    assert test["only:LM"] == test["+LM"] == test["all"] > test["only:WordPenalty"] + 5
    assert list(test.values())[-1] == test["all"]
    assert nmtsmt.ablate(nbest, references, "pt", **options, threads=8) == found


def test_groups_formats_and_plots(lists, command):
    arguments = [*ARGUMENTS, "--seeds", 1, "--group", "a_b%=marian.F0,moses.LM"]
    (lists / "plots").mkdir()
    (lists / "plots/mine.pdf").write_text("mine")
    text = command(*arguments, "--format", "csv", "--plots", "plots")
    rows = list(csv.DictReader(text.splitlines()))
    assert [(row["ablation"], row["set"]) for row in rows[2:5]] == [
        *(("'-a_b%", "dev"), ("'-a_b%", "test"), ("'-marian.F", "dev"))
    ]
    assert float(rows[3]["bleu_change"]) < -10
    assert (lists / "plots/oracle-bleu-on-test.pdf").read_bytes().startswith(b"%PDF")
    assert len(list(lists.glob("plots/*.pdf"))) == 4
    assert r"    -a\_b\% & " in command(*arguments, "--format", "latex")


def test_a_segment_that_a_generator_lacks_is_empty_without_the_others(lists, command):
    for name in ("dev", "test"):
        path = lists / f"{name}.marian"
        path.write_text("".join(path.read_text().splitlines(keepends=True)[10:]))
    found = json.loads(command(*ARGUMENTS, "--seeds", 1, "--mode", "keep-only", "--json"))
    firsts = [texts[0] for texts in nmtsmt.read_nbest(path, first_id=2).lists()]
    expected = sacrebleu.corpus_bleu(["", "", *firsts], read(lists, ["moses"])[1]["test"]).score
    assert found["ablations"]["only:marian"]["test"]["bleu"] == pytest.approx(expected)
    assert found["oracle"]["test"]["marian"][0]["bleu"] == pytest.approx(expected)


def test_the_oracle_rises_to_the_best_of_all_choices():
    generator = np.random.default_rng(1)
    references = [" ".join(generator.choice(list("abcd"), 9)) for _ in range(4)]
    texts = [
        [" ".join(generator.choice(list("abcd"), generator.integers(5, 12))) for _ in range(3)]
        for _ in references
    ]
    (points,) = oracle_curves(
        Candidates(nmtsmt.NBest.from_lists(texts), [references], "none")
    ).values()
    assert [point["size"] for point in points] == [1, 2, 3]
    for point in points:
        choices = itertools.product(*(row[: point["size"]] for row in texts))
        best = max(sacrebleu.corpus_bleu(choice, [references]).score for choice in choices)
        assert point["bleu"] == pytest.approx(best)


def test_a_generator_takes_its_splices_and_its_consensus_along():
    rows = {"smt": ["a b c"], "one": ["x b y"], "two": ["a z y"]}
    rows["splice"] = splices("a b c", ["x b y", "a z y"], 9)
    # With totals they are not plain outputs, whose origins would get weights.
    lists = {name: nmtsmt.NBest.from_lists([t], totals=[-1] * len(t)) for name, t in rows.items()}
    nbest = nmtsmt.merge(lists)
    candidates = Candidates(nbest, [["a b y"]], "none", spliced="splice")
    kept = np.flatnonzero(candidates.rows_of({"smt", "one", "splice"}))
    assert set(candidates.texts(kept)) == {"a b c", "x b y", "x b c", "a b y"}
    assert candidates.usable({"one", "two", "splice"}) == {"one", "two"}
    assert candidates.usable({"smt", "splice"}) == {"smt"}

    nbest = nbest.with_feature(
        "CONSENSUS_two", np.array([t == "a b y" for t in nbest.texts], float)
    )
    sets = {"dev": nbest, "test": nbest}
    found = nmtsmt.ablate(sets, {name: [["a b y"]] for name in sets}, "pt", seeds=1, metric="chrf")
    chrf = {label: scores["test"]["chrf"] for label, scores in found.ablations.items()}
    assert chrf["all"] == chrf["-one"] == 100 > chrf["-two"]


def test_groups_of_features():
    names = ["L2R1", "L2R2", "LEX", "CONSENSUS_r2l1", "CONSENSUS_smt", "7"]
    nbest = nmtsmt.NBest.from_lists([], features=dict.fromkeys(names, 1))
    groups = {"L2R": names[:2], "LEX": ["LEX"], "CONSENSUS": names[3:5], "7": ["7"]}
    assert feature_groups(nbest) == groups
    assert feature_groups(nbest, {"L2R": ["L2R1"]})["other L2R"] == ["L2R2"]


def test_the_margins_add_up_to_the_lead_over_the_rival():
    def scored(texts, values):
        return nmtsmt.NBest.from_lists(texts, features={"A": 1, "B1": 1, "B2": 1}, values=values)

    nbest = nmtsmt.merge(
        {
            "x": scored([["p"], ["r", "s"], ["u"]], [[0, 1, 0], [5, 0, 0], [1, 1, 1], [0, 0, 0]]),
            "y": scored([["q"], ["r"], ["u"]], [[3, 0, 1], [5, 0, 0], [0, 0, 0]]),
        }
    )
    weights = nmtsmt.Weights({"A": 1, "B1": 2, "B2": 0.5})
    found = explain_choices(Candidates(nbest, [list("qru")], "none"), weights, "x")
    assert found["groups"] == ["A", "B"]
    assert [list(segment.values()) for segment in found["segments"]] == [
        [["y"], "p", "x", [3, -1.5]],
        [["x", "y"], "s", "runner-up", [4, -2.5]],
        [["x", "y"], None, "runner-up", [0, 0]],
    ]
    assert influence(nbest, nmtsmt.Weights({"A": 1, "B1": 0, "B2": 0})) == {"A": 100, "B": 0}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--work", "."], "either a run or your own lists"),
        (["--mode", "all"], "no mode called 'all'"),
        (["--group", "x"], "not a group of features"),
        (["--group", "x=LEX"], "names 'LEX', which the lists lack"),
        (["--test-nbest", "third=dev.moses"], "test has marian, moses, third"),
        (["--plots", "dev.ref"], "is a file"),
        (["--optimizer", "adam"], "adam"),
    ],
)
def test_mistakes_are_named(lists, command, arguments, message):
    with pytest.raises(nmtsmt.InputError, match=message):
        command(*ARGUMENTS, *arguments)


def test_other_features_and_other_folders_are_refused(lists, command):
    (lists / "test.moses").write_text((lists / "test.moses").read_text().replace("LM0", "LM1"))
    with pytest.raises(nmtsmt.InputError, match=r"differ in the feature moses\.LM0"):
        command(*ARGUMENTS)
    with pytest.raises(nmtsmt.InputError, match="not a finished run"):
        command("ablate", "--work", ".")
    results = {"format": "nmtsmt-results", "version": 1, "recipe": {}, "systems": {"usmt": {}}}
    (lists / "results.json").write_text(json.dumps(results))
    with pytest.raises(nmtsmt.InputError, match="no scored lists"):
        command("ablate", "--work", ".")


def test_the_example_reranks_marian_and_moses_together(lists, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["example", str(lists), "pt"])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/marian_and_moses.py"))
    assert (lists / "test.combined").read_text() == (lists / "test.ref").read_text()
    assert "combined  100.00" in capsys.readouterr().out
