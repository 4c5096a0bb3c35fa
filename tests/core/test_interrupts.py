"""Ctrl-C inside the C++ modules and inside libraries, and kill -9 outside a recipe."""

import os
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import psutil
import pytest

from nmtsmt.metrics import Bleu, _pairwise, _reference_counts, _ter
from nmtsmt.selection.combine import _fusion
from nmtsmt.smt.lm import _estimate
from nmtsmt.smt.phrases import _phrases
from nmtsmt.tuning.kbmira import KbMira
from nmtsmt.tuning.mert import Mert
from nmtsmt.tuning.problem import Problem

RANDOM = np.random.default_rng(0)


def sentences(count, words):
    return [" ".join(map(str, row)) for row in RANDOM.integers(999, size=(count, words)).tolist()]


def pairwise():
    rows, length = 20_000, 20
    letters = RANDOM.integers(97, 123, rows * length, np.uint32)
    lists = _pairwise.Lists(letters, np.arange(rows + 1) * length, np.array([0, rows]))
    arrays = (np.ones(rows) for _ in range(3))
    return partial(_pairwise.Chrf.sums, lists, *arrays, 1, _pairwise.Instructions.portable)


def reference_counts():
    texts = tuple(sentences(1, 5000)) * 20_000
    return partial(_reference_counts.chrf_statistics, texts, np.arange(len(texts) + 1), texts, 1)


def ter():
    words, pairs = RANDOM.integers(9, size=200, dtype=np.int32), np.tile([0, 1], (20_000, 1))
    return partial(_ter.edits, words, np.array([0, 100, 200]), pairs, 1)


def fusion():
    segments, systems, length = 100, 8, 900
    words = RANDOM.integers(50, size=segments * systems * length, dtype=np.int32)
    tokens = words, 0 * words, np.zeros(len(words), np.int8), np.ones((len(words), 4), np.float32)
    lists = np.arange(segments * systems + 1) * length, np.zeros(segments, np.int64)
    return partial(_fusion.fuse, *tokens, *lists, 4, 2, 1, 0.0, 0.0, 1)


def language_model():
    model = _estimate.KneserNey(5, 1 << 26, 1, b".")
    for line in sentences(200, 1000):
        model.add_sentence(line)
    return model.adjust_counts


def phrases():
    trainer = _phrases.PhraseTrainer(7, 1 << 26, 1, b".")
    for line in sentences(400, 100):
        trainer.add_pair(line, line, " ".join(f"{n}-{n}" for n in range(100)))
    return trainer.score


def tuning(optimizer):
    statistics = RANDOM.integers(1, 20, (2000, 10))
    problem = Problem(np.arange(0, 2001, 20), RANDOM.normal(size=(2000, 5)), statistics, Bleu())
    return partial(optimizer.optimize, problem)


def mira():
    return tuning(KbMira(epochs=20_000))


def mert():
    return tuning(Mert(rounds=500))


@pytest.mark.parametrize(
    "work", [pairwise, reference_counts, ter, fusion, language_model, phrases, mira, mert]
)
def test_ctrl_c_ends_a_long_native_call(work, monkeypatch, tmp_path):
    """The decoder has its own test. The other modules return to Python after each block."""
    monkeypatch.chdir(tmp_path)
    # The timer counts processor time, so that a busy machine changes nothing.
    calls, results = map(partial.__call__, [partial(work())]), []
    previous = signal.signal(signal.SIGPROF, signal.default_int_handler)
    started = time.process_time()
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_PROF, 0.002)
            results.extend(calls)  # This would keep a result before Python looked for signals.
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
    assert not results and time.process_time() - started < 5


# The real command line, with a command that waits for a program on a thread, and so is deaf.
COMMAND = """
import signal
from concurrent.futures import ThreadPoolExecutor
from nmtsmt.cli import clean, main
from nmtsmt.core.process import run_program

@clean.app.command()
def deaf():
    with ThreadPoolExecutor() as pool:
        program = ["sh", "-c", "echo $$; exec sleep 600"]
        pool.submit(run_program, program, on_message=lambda pid: print(pid, flush=True)).result()

signal.signal(signal.SIGINT, signal.default_int_handler)
main.main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a child with its parent")
@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_any_command_stops_and_takes_its_programs_along(stop, status):
    with subprocess.Popen([sys.executable, "-c", COMMAND, "deaf"], stdout=subprocess.PIPE) as run:
        program = psutil.Process(int(run.stdout.readline()))
        os.kill(run.pid, stop)
        assert run.wait(60) == status
    for _ in range(600):
        try:
            if program.status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.05)
    program.kill()
    pytest.fail("the program outlived the command")
