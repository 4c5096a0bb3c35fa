import os
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from nmtsmt.core.errors import InputError, MissingDependencyError, ProgramError
from nmtsmt.pipeline.clean import clean_work
from nmtsmt.pipeline.lock import work_lock
from nmtsmt.pipeline.runner import run_steps
from nmtsmt.pipeline.step import Step

# The real command line, with a command that runs one toy step.
COMMAND = """
import json, signal, typer
from nmtsmt.cli import clean, main
from nmtsmt.pipeline.runner import run_steps
from nmtsmt.pipeline.step import Step

@clean.app.command()
def toy(name: str, settings: str):
    run_steps([Step(name, f"toy_steps:{name}", {}, json.loads(settings))], "work")

signal.signal(signal.SIGINT, signal.default_int_handler)
main.main()
"""


@pytest.fixture
def start(tmp_path):
    started = []

    def run(name, settings="{}", **options):
        path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
        started.append(
            subprocess.Popen(
                [sys.executable, "-c", COMMAND, "toy", name, settings],
                cwd=tmp_path,
                env={**os.environ, "PYTHONPATH": path},
                stderr=subprocess.PIPE,
                text=True,
                **options,
            )
        )
        return started[-1]

    yield run
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def hanging(start, toy, tmp_path):
    """A run whose step hangs, and the processes under it."""
    run = start("hang_once", '{"pids": "pids"}')
    toy.wait_for((tmp_path / "pids").exists)
    return run, [psutil.Process(int(pid)) for pid in (tmp_path / "pids").read_text().split()]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def published(work):
    return [path for path in work.glob("cache/*") if path.is_dir() and not path.suffix]


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_run_leaves_no_process_and_resumes(hanging, toy, work, stop, status):
    run, processes = hanging
    run.send_signal(stop)
    assert run.wait(5) == status
    toy.wait_for(lambda: not any(map(alive, processes)), 5)
    assert "Traceback" not in run.stderr.read()
    assert not published(work)

    step = Step("hang_once", toy.hang_once, {}, {"pids": "pids"})
    again = run_steps([step], work)
    assert sorted(file.name for file in again.path(step / ".").iterdir()) == ["checkpoint", "text"]
    assert again.records["hang_once"].resumed


def test_a_second_run_is_refused_naming_the_first(hanging, work):
    for second in (lambda: run_steps([], work), lambda: clean_work(work)):
        with pytest.raises(
            InputError, match=f"another run .* process {hanging[0].pid} .*hang_once"
        ):
            second()


def test_the_lock_is_reentrant_and_freed(work):
    with work_lock(work) as outer, work_lock(work / "../work") as inner:
        assert outer == inner
    with work_lock(work) as later:
        assert later != outer


@pytest.mark.parametrize(
    ("how", "kind", "message"),
    [
        ("input", InputError, r"^a.txt, line 3: bad byte. Mend it.$"),
        ("dependency", MissingDependencyError, "^no MeCab$"),
        (
            "program",
            ProgramError,
            r"^step bad failed: mgiza exited with 1\n.*bad.log:\n  last words$",
        ),
        ("bug", ProgramError, r"(?s)step bad failed: KeyError: 'bug'.*toy_steps.py"),
        ("exit", ProgramError, "(?s)status 0 before its end.*last words"),
        ("killed", ProgramError, "(?s)killed, perhaps for want of memory.*last words"),
    ],
)
def test_nothing_runs_after_a_failure(toy, work, how, kind, message):
    bad = Step("bad", toy.fail, {}, {"how": how}, priority=1)
    later = [Step("next", toy.upper, {"text": bad / "half"}), Step("other", toy.chatter)]
    with pytest.raises(kind, match=message):
        run_steps(later, work, threads=1)
    assert [log.name for log in (work / "logs").iterdir()] == ["bad.log"]
    assert not published(work)


def test_a_failure_stops_the_steps_beside_it(toy, work, tmp_path):
    steps = [
        Step("hang", toy.hang_once, {}, {"pids": str(tmp_path / "pids")}, memory_gib=0.1),
        Step("bad", toy.fail, {}, {"how": "bug"}, memory_gib=0.1),
    ]
    before = psutil.Process().children()
    with pytest.raises(ProgramError):
        run_steps(steps, work, threads=2)
    assert psutil.Process().children() == before
    assert not published(work)


def test_a_users_mistake_in_a_step_exits_2(start):
    run = start("fail", '{"how": "input"}')
    assert run.communicate()[1] == "fail: started\nerror: a.txt, line 3: bad byte. Mend it.\n"
    assert run.returncode == 2


def test_a_full_disk_publishes_nothing(start, toy, work):
    run = start(
        "fill", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99999, 99999))
    )
    assert "step fill failed: the disk is full" in run.communicate()[1]
    assert run.returncode == 1
    assert not published(work) and not list(work.rglob("*big"))
    step = Step("fill", toy.fill)
    assert run_steps([step], work).path(step / "big").stat().st_size == 1_001_000


def test_an_input_edited_during_a_step_is_noticed(toy, work, text):
    with pytest.raises(InputError, match=r"input\.txt: changed during the run"):
        run_steps([Step("edit", toy.edit, {"text": text})], work)
    assert [path.name for path in (work / "cache").iterdir()] == ["index.json"]
