"""How many times as long as a first system some others take, on one thread and without loading.

    python benchmarks/translate_speed.py test.es MODEL:smt MODEL:combined OTHER_MODEL:combined
    python benchmarks/translate_speed.py test.es MODEL:smt:OTHER_PYTHON MODEL:smt

Each system is FOLDER:NAME, and perhaps the Python of another version of nmtsmt. It runs in a
process of its own. The last lines of the file load it, and are not timed. The systems take turns,
block by block, so that a machine whose speed drifts treats all alike.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

BLOCK, WARMING = 250, 100


def answer(folder, system):
    """For each list of lines on standard input, print the CPU seconds that it takes."""
    from nmtsmt import Translator

    translator = Translator(folder, threads=1)
    for request in sys.stdin:
        start = time.process_time()
        list(translator.translate(json.loads(request), system))
        print(time.process_time() - start, flush=True)


def ask(process, lines):
    print(json.dumps(lines), file=process.stdin, flush=True)
    return float(process.stdout.readline() or sys.exit("A system failed."))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("source", type=Path)
    parser.add_argument("systems", nargs="+")
    parser.add_argument("--lines", type=int, default=1000, help="lines to time")
    options = parser.parse_args()
    text = options.source.read_text("utf-8").splitlines()
    lines = text[:-WARMING][: options.lines]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with ExitStack() as stack:
        processes = []
        for folder, system, *python in (name.split(":") for name in options.systems):
            command = [*(python or [sys.executable]), __file__, "--answer", folder, system]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            processes += [stack.enter_context(subprocess.Popen(command, env=environment, **pipes))]
            ask(processes[-1], text[-WARMING:])
        blocks = (lines[start : start + BLOCK] for start in range(0, len(lines), BLOCK))
        turns = [[ask(process, block) for process in processes] for block in blocks]
    seconds, words = list(map(sum, zip(*turns, strict=True))), len(" ".join(lines).split())
    print(f"{len(lines)} lines, {words} words")
    for name, own in zip(options.systems, seconds, strict=True):
        print(f"{name}: {words / own:.0f} words a second, {own / seconds[0]:.2f} times as long")


if __name__ == "__main__":
    answer(*sys.argv[2:]) if sys.argv[1:2] == ["--answer"] else main()
