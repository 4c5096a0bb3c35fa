"""The report, the ablation and the examples, on the toy run."""

import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import nmtsmt

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def few_epochs(monkeypatch):
    monkeypatch.setattr("nmtsmt.selection.rerank._MIRA_EPOCHS", (10, 10))


def test_the_report_has_every_section_and_the_runs_outputs(finished):
    html = (finished / "work/report.html").read_text()
    assert re.findall("<h2>(.*)</h2>", html) == [
        *("Scores", "Fidelity", "Ablation", "Reranker", "Training", "Time and memory", "Sentences")
    ]
    (data,) = json.loads(re.search('type="application/json">(.*)</script>', html)[1])
    assert data["systems"][:2] == ["combined", "smt"]
    assert data["groups"] == ["L2R", "R2L", "LEX", "LM", "LEN", "SMT", "CONSENSUS"]
    for number, name in enumerate(data["systems"]):
        output = list(nmtsmt.read_lines(finished / f"work/outputs/{name}.test.txt"))
        assert [row[4][row[6][number]] for row in data["rows"]] == output
    plots = json.loads((finished / "work/plots/plots.json").read_text())["plots"]
    assert "nmt.l2r2" in plots["neural-training-loss.pdf"]["series"]
    assert {"smt-tuning.pdf", "leaving-one-out-generators.pdf"} <= plots.keys()
    assert all((finished / "work/plots" / name).read_bytes()[:4] == b"%PDF" for name in plots)
    assert str(finished) not in html


def test_a_current_report_is_not_drawn_again(finished):
    code = "import sys, nmtsmt; nmtsmt.run('tiny.yaml', 'work'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=finished, text=True).split()
    assert not {"matplotlib", "jinja2", "torch"}.intersection(loaded)


def test_the_report_follows_the_recipe(finished, run_inline, tmp_path):
    work = shutil.copytree(finished / "work", tmp_path / "work")
    run_inline(finished / "tiny.yaml", work, {"rerank.ablation_seeds": 0})
    assert "Leaving one out" not in (work / "report.html").read_text()
    assert [path.name for path in work.glob("plots/[lo]*")] == ["oracle-bleu-on-test.pdf"]
    results = run_inline(finished / "tiny.yaml", work, {"report": False})
    assert "rerank.analyse" not in results["steps"]
    assert not [*work.glob("report.html"), *work.glob("plots/*.pdf")]


def test_ablating_needs_only_published_files_and_starts_from_the_run(finished, tmp_path):
    work = tmp_path / "work"
    shutil.copytree(finished / "work", work, ignore=shutil.ignore_patterns("cache", "*.npz"))
    found = nmtsmt.ablate_run(work, modes=[], seeds=1, threads=1)
    for name, scores in json.loads((work / "results.json").read_text())["systems"].items():
        first = (
            found.ablations["all"]["test"] if name == "combined" else found.oracle["test"][name][0]
        )
        assert first["bleu"] == pytest.approx(scores["test"]["bleu"])


@pytest.mark.parametrize(
    ("example", "printed"),
    [
        ("feature_ablation", r"\| -neural \| +\d.*\| -smt \| +\d.*Most missed: \w+"),
        ("custom_feature", r"without COPIED +\d+\.\d\d .*with COPIED +\d+\.\d\d "),
    ],
)
def test_an_example_runs(finished, few_epochs, monkeypatch, capsys, example, printed):
    monkeypatch.setattr("sys.argv", [example, str(finished / "work")])
    runpy.run_path(str(EXAMPLES / f"{example}.py"))
    assert re.search(printed, capsys.readouterr().out, re.DOTALL)
