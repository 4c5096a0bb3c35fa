"""A run leaves the user's files alone, and its model folder knows its own."""

import shutil
from pathlib import Path

import pytest

import nmtsmt

from ..conftest import InlineExecutor

MINE = "my own notes\n"


def snapshot(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def run(finished, call, monkeypatch):
    """Runs in a copy of the finished run's folder."""
    shutil.copytree(finished, ".", dirs_exist_ok=True)
    monkeypatch.setattr("nmtsmt.pipeline.runner.LocalExecutor", InlineExecutor)
    return lambda *options, work="work": call("run", "tiny.yaml", "--work", work, *options)


def stops(run, name, *options, **where):
    before = snapshot()
    for dry in ([], ["--dry-run"]):
        result = run(*options, *dry, **where)
        assert (result.returncode, result.stdout) == (2, ""), result.stderr
        assert result.stderr.startswith("error: ") and name in result.stderr
        assert snapshot() == before


def test_additions_stay_and_a_cached_run_touches_nothing(run):
    for folder in ("", "model", "model/nmt/l2r1", "outputs", "plots", "nbest"):
        for name in ("README.md", "mine.txt", "mine.pdf"):
            Path("work", folder, name).write_text(MINE)
    before = snapshot()
    assert run().returncode == 0
    assert {path.name for path, _ in before.items() ^ snapshot().items()} <= {"index.json"}
    assert nmtsmt.Translator("work/model").best


@pytest.mark.parametrize(
    "name",
    [
        "model/weights.txt",
        "model/smt/moses.ini",
        "results.json",
        "outputs/smt.test.txt",
        "sets/reference.dev.txt",
        "report.html",
        "plots/the-slowest-steps.pdf",
    ],
)
def test_an_edit_stops_the_run_unless_it_is_forced(run, name):
    path = Path("work", name)
    original = path.read_bytes()
    path.write_bytes(original + b"\n")
    stops(run, name)
    assert run("--force").returncode == 0
    assert path.read_bytes() == original


@pytest.mark.parametrize(
    "name",
    [
        "results.json",
        "outputs/smt.test.txt",
        "report.html",
        "plots/the-slowest-steps.pdf",
        "model/pytorch_model.bin",
        "nbest/dev.nbest.gz",
        "work.json",
        ".lock",
        "logs/data.log",
        "cache/index.json",
    ],
)
def test_a_project_s_own_file_stops_the_run(run, name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(MINE)
    stops(run, name, work=".")


def test_switching_the_report_off_removes_only_our_own(run):
    Path("work/report.html").write_text(MINE)
    assert run("--set", "report=false").returncode == 0
    assert Path("work/report.html").read_text() == MINE and not Path("work/plots").exists()


def test_the_other_direction_needs_its_own_folder(run):
    stops(run, "for es-pt, not pt-es", "--set", "source=pt", "--set", "target=es")


def test_a_result_that_is_an_input_is_never_replaced(run):
    own = "data.files.dev.pt=work/sets/reference.dev.txt"
    stops(run, "is an input", "--set", own, "--force")
    stops(run, "is an input", "--set", "outside.old.model=work/model", "--force")


def test_the_results_of_an_earlier_recipe_go_and_a_lost_one_comes_back(run):
    Path("work/model/weights.txt").unlink()
    assert run("--set", "data.tests=[]", "--set", "report=false").returncode == 0
    assert not list(Path("work").glob("[nos]*/*test*")) and Path("work/model/weights.txt").exists()


def test_a_large_file_that_was_written_to_through_its_link_is_made_again(run, monkeypatch):
    monkeypatch.setattr("nmtsmt.recipes.files._LINK_FROM_BYTES", 0)
    path = Path("work/sets/source.test.txt")
    original = path.read_bytes()
    path.unlink()
    assert run().returncode == 0 and path.stat().st_nlink > 1
    path.write_bytes(original.swapcase())
    assert run("--force").returncode == 0
    assert path.read_bytes() == original


def test_each_lost_or_damaged_file_of_a_model_is_named(run):
    files = snapshot("work/model")
    for path, original in files.items():
        if path.name == "model.files.json":
            continue
        path.unlink()
        with pytest.raises(nmtsmt.InputError, match=f"{path}: is missing"):
            nmtsmt.Translator("work/model")
        if path.name not in ("weights.txt", "moses.ini", "system.json"):
            path.write_bytes(original[:-1] + bytes([original[-1] ^ 1]))
            with pytest.raises(nmtsmt.InputError, match=f"{path}: is damaged"):
                nmtsmt.Translator("work/model")
        path.write_bytes(original)
    assert len(files) > 20


def test_a_part_that_is_used_alone_knows_its_files_too(run, call):
    shutil.copytree("work/model/nmt/l2r1", "alone")
    shutil.rmtree("alone/text")
    Path("work/model/smt/lm0.bin").write_bytes(b"")
    for command, name in {
        "nmt generate --model alone": "alone/text/text.json: is missing",
        "smt decode --ini work/model/smt/moses.ini": "lm0.bin: is damaged",
    }.items():
        result = call(*command.split(), stdin="El gato.\n")
        assert result.returncode == 2 and name in result.stderr


def test_weights_that_were_edited_by_hand_are_used(run):
    path, sources = Path("work/model/weights.txt"), list(nmtsmt.read_lines("data/test.es"))
    before = list(nmtsmt.Translator("work/model").translate(sources, "combined"))
    worst = {name: 0 * row - (name == "LM") for name, row in nmtsmt.read_weights(path).items()}
    path.write_text("\n".join(nmtsmt.Weights(worst).lines()))
    assert list(nmtsmt.Translator("work/model").translate(sources, "combined")) != before
