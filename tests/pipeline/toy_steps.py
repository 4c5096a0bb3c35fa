"""Step functions for the tests. They live here as a step's process must be able to import them."""

import ctypes
import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nmtsmt
from nmtsmt.core.errors import InputError, MissingDependencyError, ProgramError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import atomic_path, write_lines
from nmtsmt.core.progress import track


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def upper(out, text, suffix=""):
    write_lines(out / "text", (line.upper() + suffix for line in read_lines(text)))
    write_lines(out / "sub/suffix", [suffix])


def join(out, parts):
    write_lines(out / "text", (line for part in parts for line in read_lines(part)))


def describe(out, threads, **arguments):
    facts = {
        "threads": threads,
        "arguments": repr(arguments),
        "omp": os.environ["OMP_NUM_THREADS"],
        "spins": os.environ.get("GOMP_SPINCOUNT"),
        "gpus": os.environ["CUDA_VISIBLE_DEVICES"],
        "package": nmtsmt.__file__,
        "temporary": tempfile.mkdtemp(),
        "out": out.name,
    }
    (out / "facts").write_text(json.dumps(facts))


def chatter(out):
    print("printed")
    logging.getLogger("nmtsmt.toy").info("informed")
    logging.getLogger("nmtsmt.toy").info("nothing was gained", extra={"news": True})
    logging.getLogger("nmtsmt.toy").warning("line %d was cropped", 2)
    list(track(range(3), "Counting", 3))


def meet(out, folder, me, other):
    """Hold 100 MiB, and finish only if the other step runs at the same time."""
    held = b"x" * (100 << 20)
    Path(folder, me).touch()
    wait_for(Path(folder, other).exists)
    time.sleep(1.2)
    return held


def fail(out, how):
    print("last words")
    (out / "half").write_text("half")
    if how == "input":
        raise InputError("bad byte", path="a.txt", line=3, remedy="Mend it.")
    if how == "dependency":
        raise MissingDependencyError("no MeCab")
    if how == "program":
        raise ProgramError("mgiza exited with 1")
    if how == "exit":
        sys.exit(0)
    if how == "killed":
        if os.fork() == 0:  # A child that keeps the worker's pipe open.
            time.sleep(60)
        os.kill(os.getpid(), signal.SIGKILL)
    raise KeyError("bug")


def edit(out, text):
    (out / "text").write_text(text.read_text())
    text.write_text("edited\n")


def fill(out):
    write_lines(out / "big", ["x" * 1000] * 1000)


def hang_once(out, pids):
    """Save a checkpoint, start other programs and hang in C; on a second attempt, finish."""
    if (out / "checkpoint").exists():
        (out / "text").write_text("resumed\n")
        return
    (out / "checkpoint").touch()
    children = [subprocess.Popen(["sleep", "60"], start_new_session=new) for new in (False, True)]
    with atomic_path(out / "unfinished") as temporary:
        temporary.touch()
        write_lines(pids, map(str, [os.getppid(), os.getpid(), *(child.pid for child in children)]))
        ctypes.PyDLL(None).sleep(60)  # Keeps the interpreter lock.


def write_until_told(out, folder):
    """Keep appending this process's id to a file, until ``folder`` holds a file called stop."""
    with (out / "writers").open("a", buffering=1) as writers:
        while True:
            print(os.getpid(), file=writers)
            Path(folder, str(os.getpid())).touch()
            if Path(folder, "stop").exists():
                return
            time.sleep(0.02)
