"""Quality and time beside another version of nmtsmt, in alternate runs of both.

    python benchmarks/beside_release.py OTHER_NMTSMT demo
    python benchmarks/beside_release.py OTHER_NMTSMT combine DATA

OTHER_NMTSMT is that version's command. demo runs the demo with three seeds. combine fits on the odd
lines of each set in DATA (see combine_quality.py), for BLEU and with the memory, and scores the
even lines.
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_lines
from nmtsmt.metrics.report import corpus_scores


def call(folder, *arguments):
    result = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, check=True)
    return result.stdout


def demo_trials():
    for seed in (1, 2, 3):

        def trial(command, folder, seed=seed):
            call(folder, *command, "run", "demo", "--work", "work", "--set", f"seed={seed}")
            systems = json.loads((folder / "work/results.json").read_bytes())["systems"]
            return lambda: systems["combined"]["test"]["bleu"]

        yield f"seed {seed}", trial


def combine_trials(data, scratch):
    for wmt in sorted(Path(data).iterdir()):
        pair = wmt.name.partition(".")[2]
        odd, even = (scratch / wmt.name / half for half in ("odd", "even"))
        for file in (wmt / "source.txt.xz", wmt / "ref.A.txt.xz", *wmt.glob("systems/*")):
            lines = list(read_lines(file))
            for first, half in enumerate((odd, even)):
                write_lines(half / file.relative_to(wmt).with_suffix(""), lines[first::2])

        def given(half):
            return ["--systems", *sorted(half.glob("systems/*")), "--source", half / "source.txt"]

        for mode in ([], ["--fuse"]):

            def trial(command, folder, odd=odd, even=even, pair=pair, mode=mode):
                # Before 0.2, the memory was always on, and the objective was BLEU.
                offered = "--remember" in call(folder, *command, "combine", "fit", "--help")
                options = ["--remember", "--objective", "bleu"] if offered else []
                options += [*mode, "--lang", pair]
                options += ["--ref", odd / "ref.A.txt", "--out", "model"]
                call(folder, *command, "combine", "fit", *given(odd), *options)
                output = call(
                    folder, *command, "combine", "apply", *given(even), "--model", "model"
                )
                texts, references = output.split("\n")[:-1], [list(read_lines(even / "ref.A.txt"))]
                return lambda: corpus_scores(texts, references, pair.partition("-")[2])["bleu"]

            yield f"{wmt.name} {' '.join(mode)}", trial


def clocks():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([time.monotonic(), usage.ru_utime + usage.ru_stime])


def main():
    if sys.argv[2:3] not in (["demo"], ["combine"]):
        sys.exit(__doc__)
    commands = {"other": [Path(sys.argv[1]).absolute()], "this": [sys.executable, "-m", "nmtsmt"]}
    found = {name: [] for name in commands}
    with TemporaryDirectory() as name:
        scratch = Path(name)
        trials = demo_trials() if sys.argv[2] == "demo" else combine_trials(sys.argv[3], scratch)
        for number, (label, trial) in enumerate(trials):
            for version in sorted(commands, reverse=bool(number % 2)):
                (folder := scratch / f"{version}{number}").mkdir()
                start = clocks()
                score = trial(commands[version], folder)
                seconds = clocks() - start
                found[version].append(row := [score(), *seconds])
                figures = "BLEU {:.2f}, {:.0f} s, CPU {:.0f} s".format(*row)
                print(f"{label:<20} {version:<6} {figures}", flush=True)
    other, this = (np.mean(found[version], axis=0) for version in commands)
    print(f"Mean BLEU {this[0]:.2f} beside {other[0]:.2f}")
    print(
        f"{this[1] / other[1]:.3f} times the time, and {this[2] / other[2]:.3f} times the CPU time"
    )


if __name__ == "__main__":
    main()
