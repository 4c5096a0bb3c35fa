"""Steps on a real Dask scheduler, whose workers are processes on the loopback interface."""

import logging
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

import psutil
import pytest

from nmtsmt.core.errors import InputError, MissingDependencyError, ProgramError
from nmtsmt.pipeline.cluster import ClusterExecutor, at_address
from nmtsmt.pipeline.runner import run_steps
from nmtsmt.pipeline.step import Step, on_device

distributed = pytest.importorskip("distributed")

ENVIRONMENT = {**os.environ, "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])}
ENVIRONMENT["CUDA_VISIBLE_DEVICES"] = ""


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **options) as scheduler:
        scheduler.processes = []
        yield scheduler
        for process in scheduler.processes:
            process.kill()
            process.wait()


@pytest.fixture
def address(cluster, toy, tmp_path_factory):
    """The scheduler's, once it has two workers."""
    cluster.processes[:] = [process for process in cluster.processes if process.poll() is None]
    command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address]
    command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
    while len(cluster.processes) < 2:
        folder = tmp_path_factory.mktemp("worker")
        cluster.processes.append(subprocess.Popen(command, env=ENVIRONMENT, cwd=folder))
    pids = {process.pid for process in cluster.processes}
    toy.wait_for(lambda: {w.pid for w in list(cluster.scheduler.workers.values())} == pids, 120)
    return cluster.scheduler_address


def run_on(address, steps, work):
    return run_steps(steps, work, executor=ClusterExecutor(at_address(address), work))


def first_process(toy, folder):
    toy.wait_for(lambda: any(folder.iterdir()), 60)
    return psutil.Process(int(next(folder.iterdir()).name))


@pytest.fixture
def signs(tmp_path):
    (tmp_path / "signs").mkdir()
    yield tmp_path / "signs"
    (tmp_path / "signs/stop").touch()


def test_steps_run_side_by_side_and_are_heard(address, toy, work, tmp_path, caplog):
    steps = [
        Step(me, toy.meet, {}, {"folder": str(tmp_path), "me": me, "other": other})
        for me, other in ("ab", "ba")
    ]
    with caplog.at_level(logging.INFO, "nmtsmt"):
        run = run_on(address, [*steps, Step("chatter", toy.chatter)], work)
    assert "chatter: line 2 was cropped" in caplog.messages
    assert "chatter: nothing was gained" in caplog.messages
    assert run.records["a"].peak_memory_gib > 0.09
    assert "printed" in (work / "logs/chatter.log").read_text()


@pytest.mark.parametrize(
    ("how", "kind", "message"),
    [("input", InputError, "a.txt, line 3: bad byte"), ("program", ProgramError, "last words")],
)
def test_a_failure_is_told_as_it_is_locally(address, toy, work, how, kind, message):
    with pytest.raises(kind, match=message):
        run_on(address, [Step("fail", toy.fail, {}, {"how": how})], work)


@pytest.mark.parametrize("fate", ["killed", "cut off"])
def test_a_lost_workers_step_resumes_and_only_one_attempt_writes(
    cluster, address, toy, work, signs, fate
):
    step = Step("write", toy.write_until_told, {}, {"folder": str(signs)})
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_on, address, [step], work)
        try:
            first = first_process(toy, signs)
            [worker] = [p for p in cluster.processes if p.pid == first.parent().ppid()]
            if fate == "killed":
                worker.kill()
            else:  # Its step goes on writing, and nothing can reach it through Dask.
                worker.send_signal(signal.SIGSTOP)
                [name] = [n for n, w in cluster.scheduler.workers.items() if w.pid == worker.pid]
                cluster.sync(cluster.scheduler.remove_worker, name, stimulus_id="cut off")
            toy.wait_for(lambda: len(list(signs.iterdir())) == 2, 60)
        finally:
            (signs / "stop").touch()
        run = running.result(60)
    worker.kill()
    worker.wait()
    writers = [int(pid) for pid, _ in groupby(run.path(step / "writers").read_text().split())]
    assert len(writers) == 2 and writers[0] == first.pid
    assert run.records["write"].resumed


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_step_does_not_outlive_its_run(address, toy, work, signs, stop):
    program = f"""
import signal
from pathlib import Path
from nmtsmt.pipeline.cluster import ClusterExecutor, at_address
from nmtsmt.pipeline.runner import run_steps
from nmtsmt.pipeline.step import Step
signal.signal(signal.SIGINT, signal.default_int_handler)
step = Step("write", "toy_steps:write_until_told", {{}}, {{"folder": {str(signs)!r}}})
work = Path({str(work)!r})
run_steps([step], work, executor=ClusterExecutor(at_address({address!r}), work))
"""
    with subprocess.Popen([sys.executable, "-c", program], env=ENVIRONMENT) as run:
        try:
            step = first_process(toy, signs)
        finally:
            run.send_signal(stop)
    toy.wait_for(lambda: not step.is_running() or step.status() == psutil.STATUS_ZOMBIE)


def test_a_device_is_checked_on_the_worker(address, toy, work, text):
    step = Step("train", toy.upper, {"text": text}, **on_device("cuda"))
    with pytest.raises(MissingDependencyError, match=r"the worker tcp://\S+ has no GPU"):
        run_on(address, [step], work)


def test_a_cached_run_needs_no_scheduler(toy, work, text):
    step = Step("upper", toy.upper, {"text": text})
    with pytest.raises(InputError, match="no Dask scheduler answers at nonsense://"):
        run_on("nonsense://", [step], work)
    run_steps([step], work)
    assert run_on("nonsense://", [step], work).records["upper"].cached
