"""Fuzz a target, or all of them in turn, with atheris: python tests/fuzz/run.py TARGET SECONDS

What it learns is kept in build/fuzz/TARGET/ for the next run. An input that crashes a parser is
saved as build/fuzz/TARGET-crash-*; give that file in place of SECONDS to run it again.
"""

import logging
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from importlib.machinery import PathFinder
from itertools import count
from pathlib import Path

import atheris
import sanitized
from parsers import FRAGMENTS, NATIVE, TARGETS

_INSIDE = "--inside"
_SECONDS_FOR_ONE_INPUT = 10


class PlainSources:
    """Finds our Python files before an editable install does: atheris skips that one's loader."""

    @staticmethod
    def find_spec(name, path, target=None):
        spec = PathFinder.find_spec(name, path) if name.startswith("nmtsmt.") else None
        return spec if spec and str(spec.origin).endswith(".py") else None


def fuzz(target, seconds):
    """The first byte of an input chooses among the target's forms of input."""
    corpus, parsers = sanitized.BUILD / target, TARGETS[target]
    corpus.mkdir(exist_ok=True)
    logging.disable()
    sys.meta_path.insert(0, PlainSources)
    sanitized.load(NATIVE.get(target, ()))
    with atheris.instrument_imports(include=["nmtsmt"], enable_loader_override=False):
        from nmtsmt.core.errors import NmtsmtError

        loader = type(sys.modules[NmtsmtError.__module__].__loader__)
        assert loader.__module__.startswith("atheris"), "the Python code is not instrumented"
        for number, parser in enumerate(parsers):
            parser.parse(sample := parser.sample_bytes())
            (corpus / f"sample{number}").write_bytes(bytes([number]) + sample)

    # Processor time is counted, so that a busy machine fuzzes as much as an idle one.
    end, inputs = time.process_time() + (int(seconds) if seconds.isdigit() else math.inf), count()
    signal.signal(signal.SIGVTALRM, give_up)

    def parse(data):
        done = next(inputs)
        if time.process_time() > end:
            print(f"{target}: {done:,} inputs in {seconds} seconds, no finding", flush=True)
            os._exit(0)
        signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS_FOR_ONE_INPUT)
        with suppress(NmtsmtError, OSError):
            parsers[sum(data[:1]) % len(parsers)].parse(data[1:])

    words = ("".join(f"\\x{byte:02x}" for byte in part[:64]) for part in FRAGMENTS)
    Path("fragments").write_text("".join(f'"{word}"\n' for word in words))
    options = ["-dict=fragments", "-verbosity=0", "-print_funcs=0", "-report_slow_units=1200"]
    options += ["-detect_leaks=0", f"-artifact_prefix={corpus}-"]
    atheris.Setup([sys.argv[0], *options, str(corpus) if seconds.isdigit() else seconds], parse)
    atheris.Fuzz()


def give_up(*_):
    raise AssertionError(f"one input took more than {_SECONDS_FOR_ONE_INPUT} seconds")


def start(target, seconds):
    """Run one target in a process and a folder of its own; say whether it found nothing."""
    print(f"== {target}", file=sys.stderr, flush=True)
    sanitized.BUILD.mkdir(parents=True, exist_ok=True)
    environment = sanitized.build(NATIVE[target]) if target in NATIVE else os.environ
    amount = seconds if seconds.isdigit() else Path(seconds).resolve()
    # Parsers write and sync many small files, which is quickest in memory.
    with tempfile.TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as here:
        command = [sys.executable, Path(__file__).resolve(), _INSIDE, target, amount]
        settings = {**environment, "XDG_CACHE_HOME": here, "OMP_NUM_THREADS": "1"}
        return subprocess.run(command, cwd=here, env=settings).returncode == 0


if __name__ == "__main__":
    match sys.argv[1:]:
        case [flag, target, seconds] if flag == _INSIDE:
            fuzz(target, seconds)
        case [target, seconds] if target == "all" or target in TARGETS:
            names = TARGETS if target == "all" else [target]
            if failed := [name for name in names if not start(name, seconds)]:
                sys.exit(f"Findings in: {', '.join(failed)}")
        case _:
            sys.exit(f"{__doc__}\nThe targets are: all, {', '.join(TARGETS)}")
