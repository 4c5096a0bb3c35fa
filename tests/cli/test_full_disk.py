"""A full disk gives one message, and leaves what was there before."""

import resource
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def no_space():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_an_earlier_result_stays_whole(desk, trainer):
    words = desk.run(trainer).args
    assert desk.call(*words).returncode == 0
    before = files()
    with no_space():
        result = desk.call(*words)
    assert result.returncode == 1 and "error: the disk is full" in result.stderr
    assert files() == before


def test_compiling_leaves_nothing_in_the_cache(desk, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    with no_space():
        result = desk.run("smt-decode")
    assert result.returncode and not result.made and not list(Path("cache").rglob("*.bin"))
    assert desk.output("smt-decode") == desk.lines("ref")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's /dev/full")
def test_standard_output(desk):
    with Path("/dev/full").open("wb") as full:
        command = [sys.executable, "-m", "nmtsmt", "merge", "--nbest", "x.nbest"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("error: the disk is full") and result.stderr.count("\n") == 1
