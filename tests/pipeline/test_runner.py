import json
import logging
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import nmtsmt
from nmtsmt.core.errors import InputError, ProgramError
from nmtsmt.core.lines import set_user_encoding
from nmtsmt.pipeline import hashing
from nmtsmt.pipeline.clean import clean_work
from nmtsmt.pipeline.display import Display
from nmtsmt.pipeline.executor import LocalExecutor
from nmtsmt.pipeline.lock import work_lock
from nmtsmt.pipeline.resources import Resources
from nmtsmt.pipeline.runner import plan_steps, run_steps
from nmtsmt.pipeline.step import Step


def ran(run):
    return [name for name, record in run.records.items() if not record.cached]


@pytest.fixture
def chain(toy, text):
    def build(suffix="", **options):
        first = Step("upper", toy.upper, {"text": text}, {"suffix": suffix}, **options)
        return Step("join", toy.join, {"parts": [first / "text", first / "text"]})

    return build


def test_a_rerun_does_nothing_and_keeps_the_costs(chain, work):
    first = run_steps([chain()], work)
    again = run_steps([chain(threads=2, priority=3, memory_gib=2) / "text"], work)
    assert (ran(first), ran(again)) == (["upper", "join"], [])
    assert again.path(chain() / "text").read_text() == "ONE\nONE\n"
    assert again.records["join"] == replace(first.records["join"], cached=True)
    assert again.records["join"].seconds > 0 and again.records["join"].cpu_seconds > 0


def test_only_what_changed_runs_again(chain, work, text):
    run_steps([chain()], work)
    text.write_text("one\n")
    assert ran(run_steps([chain()], work)) == []
    text.write_text("One\n")
    assert ran(run_steps([chain()], work)) == ["upper"]
    assert ran(run_steps([chain(version=2)], work)) == ["upper"]
    assert ran(run_steps([chain("!")], work)) == ["upper", "join"]


def test_the_work_folder_can_move(chain, work, tmp_path):
    run_steps([chain()], work)
    shutil.move(work, tmp_path / "moved")
    assert ran(run_steps([chain()], tmp_path / "moved")) == []
    for record in (tmp_path / "moved/cache").glob("*.json"):
        assert str(tmp_path) not in record.read_text()


def test_a_damaged_entry_is_made_again(chain, work):
    output = run_steps([chain()], work).path(chain() / "text")
    for damaged in (output, output.parent.with_suffix(".json")):
        damaged.write_text("{")
        assert ran(run_steps([chain()], work)) == ["join"]
        assert output.read_text() == "ONE\nONE\n"
    record = output.parent.with_suffix(".json")
    record.write_text(record.read_text().replace('"seconds"', '"secs"'))
    assert ran(run_steps([chain()], work)) == ["join"]


def test_folders_are_hashed_by_content(toy, work, tmp_path, text):
    def plan(suffix):
        first = Step("upper", toy.upper, {"text": text}, {"suffix": suffix})
        parts = {"whole": first / ".", "sub": first / "sub", "own": tmp_path / "own"}
        return [Step(name, toy.describe, {"x": item}) for name, item in parts.items()]

    (tmp_path / "own").mkdir()
    run_steps(plan(""), work)
    text.write_text("two\n")
    assert ran(run_steps(plan(""), work)) == ["upper", "whole"]
    (tmp_path / "own/new").touch()
    assert [step.name for step, cached in plan_steps(plan(""), work) if not cached] == ["own"]


def test_untouched_inputs_are_not_read_again(chain, work, text, monkeypatch):
    monkeypatch.setattr(hashing, "SECONDS_TO_SETTLE", -1)
    run_steps([chain()], work)
    with monkeypatch.context() as patch:
        patch.delattr(hashing, "file_digest")
        assert ran(run_steps([chain()], work)) == []
    before = text.stat()
    text.write_text("two\n")
    os.utime(text, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [cached for _, cached in plan_steps([chain()], work)] == [False, False]


def test_a_plan_writes_nothing(chain, work):
    assert [(s.name, c) for s, c in plan_steps([chain()], work)] == [
        ("upper", False),
        ("join", False),
    ]
    assert not work.exists()
    run_steps(chain().needs, work)
    assert [cached for _, cached in plan_steps([chain()], work)] == [True, False]


def test_equal_steps_run_once(toy, work, text):
    twins = [Step(name, toy.upper, {"text": text}) for name in "ab"]
    assert ran(run_steps(twins, work, threads=2)) == ["a"]


def test_what_a_step_is_given(toy, work, text, tmp_path, monkeypatch):
    (tmp_path / "nmtsmt.py").write_text("raise SystemExit('the wrong package')")
    (tmp_path / "models").mkdir()
    (tmp_path / "models/toy_settings.py").write_text(
        "import pydantic\nclass Search(pydantic.BaseModel):\n"
        "    beams: tuple[int, ...] = (1, 2)\n    limit: float = float('inf')\n"
    )
    monkeypatch.syspath_prepend(tmp_path / "models")
    monkeypatch.chdir(tmp_path)
    from toy_settings import Search

    inputs = {"named": {"a": Path(text.name)}, "absent": None}
    settings = {"search": [Search()], "n": 3}
    step = Step("s", "toy_steps:describe", inputs, settings, threads=8, gpus=1, memory_gib=99)
    run = run_steps([step], "work", executor=LocalExecutor(Resources(3, 4, ("5", "7"))))
    facts = json.loads(run.path(step / "facts").read_text())
    assert facts["arguments"] == repr({"named": {"a": text}, "absent": None, **settings})
    assert (facts["threads"], facts["omp"], facts["gpus"]) == (3, "3", "5")
    assert facts["package"] == nmtsmt.__file__
    assert facts["out"] == f"{run.path(step / '.').name}.partial"
    assert Path(facts["temporary"]).is_relative_to(work) and not Path(facts["temporary"]).exists()


@pytest.mark.parametrize(
    ("chosen", "spins"),
    [({}, "1000"), ({"OMP_WAIT_POLICY": "ACTIVE"}, None), ({"GOMP_SPINCOUNT": "7"}, "7")],
)
def test_idle_threads_spin_briefly_unless_the_user_has_chosen(
    toy, work, monkeypatch, chosen, spins
):
    for name in ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT"):
        monkeypatch.delenv(name, raising=False)
    for name, value in chosen.items():
        monkeypatch.setenv(name, value)
    step = Step("s", toy.describe)
    facts = run_steps([step], work).path(step / "facts")
    assert json.loads(facts.read_text())["spins"] == spins


def test_the_encoding_applies_to_the_users_files_only(chain, work, text):
    text.write_bytes(b"caf\xe9\n")
    set_user_encoding("latin-1")
    try:
        run = run_steps([chain()], work)
    finally:
        set_user_encoding("utf-8")
    assert run.path(chain() / "text").read_bytes() == "CAFÉ\nCAFÉ\n".encode()
    with pytest.raises(InputError, match="not UTF-8"):
        run_steps([chain()], work)


def test_logs_warnings_and_progress(toy, work, caplog, monkeypatch):
    reports = []
    monkeypatch.setattr(Display, "report", lambda self, *report: reports.append(report))
    with caplog.at_level(logging.WARNING):
        run_steps([Step("talk", toy.chatter)], work)
    assert caplog.messages == ["talk: line 2 was cropped"]
    log = (work / "logs/talk.log").read_text()
    assert all(word in log for word in ("printed", "informed", "cropped"))
    assert reports[-1] == ("Counting", 3, 3, "talk")


def test_steps_run_side_by_side_and_their_memory_adds_up(toy, work, tmp_path):
    steps = [
        Step(me, toy.meet, {}, {"folder": str(tmp_path), "me": me, "other": other}, memory_gib=0.2)
        for me, other in ("ab", "ba")
    ]
    run = run_steps(steps, work, threads=2)
    assert all(0.097 < record.peak_memory_gib < 0.19 for record in run.records.values())
    assert run.peak_memory_gib > 0.2
    assert run_steps(steps, work).peak_memory_gib == run.peak_memory_gib


def test_priority_decides_the_order(toy, work, caplog):
    steps = [Step(f"p{n}", toy.describe, {}, {"n": n}, priority=n) for n in (0, 2, 1)]
    with caplog.at_level(logging.INFO, "nmtsmt"):
        run_steps(steps, work, threads=1)
    assert [message[:2] for message in caplog.messages] == ["p2", "p2", "p1", "p1", "p0", "p0"]


def test_a_missing_input_stops_before_any_work(toy, chain, work, tmp_path):
    late = Step("late", toy.join, {"parts": [chain() / "text", tmp_path / "absent"]})
    with pytest.raises(InputError, match="absent: cannot be read"):
        run_steps([late], work)
    assert not (work / "logs").exists()
    os.mkfifo(tmp_path / "absent")
    with pytest.raises(InputError, match="not an ordinary file"):
        run_steps([late], work)


def test_mistakes_in_a_graph(toy, work, text):
    first = Step("a", toy.upper, {"text": text})
    with pytest.raises(ValueError, match="two steps are called a"):
        run_steps([first, Step("a", toy.join)], work)
    with pytest.raises(ValueError, match="top level"):
        run_steps([Step("a", lambda out: None)], work)
    with pytest.raises(TypeError, match="paths are inputs"):
        run_steps([Step("a", toy.upper, {}, {"text": text})], work)
    with pytest.raises(TypeError, match="an input is a Path"):
        run_steps([Step("a", toy.upper, {"text": "input.txt"})], work)
    with pytest.raises(ValueError, match="outside"):
        first / "../b"
    with pytest.raises(ProgramError, match="a did not write tex; it wrote sub/suffix, text"):
        run_steps([Step("b", toy.upper, {"text": first / "tex"})], work)


def test_a_newer_work_folder_is_refused(chain, work):
    work.mkdir()
    (work / "work.json").write_text('{"format": "nmtsmt-work", "version": 99}')
    for operation in (run_steps, plan_steps):
        with pytest.raises(InputError, match="format version 99"):
            operation([chain()], work)


def test_clean_keeps_what_the_latest_run_uses(chain, work, cli):
    old = run_steps([chain("!" * 300_000)], work)
    run_steps([chain()], work)
    leftover, foreign = work / ".tmp-0123abcd-results.json", work / "cache/notes.txt"
    leftover.touch()
    foreign.touch()
    result = cli("clean", "--work", work)
    assert (result.returncode, result.stdout) == (0, "Freed 1.1 MiB.\n")
    assert not any(folder.exists() for folder in [*old.folders.values(), leftover])
    assert foreign.exists()
    assert ran(run_steps([chain()], work)) == []


def test_clean_keeps_what_a_failed_run_may_need(toy, chain, work):
    with work_lock(work):
        run_steps([chain()], work)
        run_steps([Step("other", toy.chatter)], work)
    with pytest.raises(ProgramError):
        run_steps([Step("bad", toy.fail, {}, {"how": "bug"})], work)
    assert clean_work(work) == 0
    assert list(work.glob("cache/*.partial/half"))
    run_steps([chain()], work)
    assert clean_work(work) > 0
    assert not list(work.glob("cache/*.partial"))


def test_clean_refuses_other_folders(cli, tmp_path):
    result = cli("clean", "--work", tmp_path)
    assert result.returncode == 2 and "not a work folder" in result.stderr
    assert not list(tmp_path.iterdir())
