"""Time `nmtsmt mbr` beside fastchrf and mbrs, each as a whole process on the same cores.

    python benchmarks/mbr_speed.py OUTPUTS [--mbrs-python PEERS/bin/python]

OUTPUTS is a folder of several systems' translations of one test set, in a spaced language.
Distinct candidates are spliced from them. fastchrf must be installed beside nmtsmt.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path
from time import perf_counter

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.lines import read_parallel
from nmtsmt.core.output import write_lines

PEER = Path(__file__).with_name("mbr_speed_peer.py")


def splice(outputs: list[list[str]], count: int, rng: random.Random) -> list[str]:
    """Distinct candidates: one output's start, another's end, and a tenth of the words changed."""
    words = [word for output in outputs for word in output]
    candidates: dict[str, None] = {}
    while len(candidates) < count:
        first, second, cut = rng.choice(outputs), rng.choice(outputs), rng.random()
        joined = first[: int(cut * len(first))] + second[int(cut * len(second)) :]
        candidates[" ".join(rng.choice(words) if rng.random() < 0.1 else w for w in joined)] = None
    return list(candidates)


def make_lists(folder: Path, segments: int, candidates: int) -> list[list[str]]:
    rng = random.Random(1)
    rows = ([text.split() for text in row] for row in read_parallel(*sorted(folder.iterdir())))
    # Very short sentences do not have enough distinct variants.
    usable = list(islice((row for row in rows if min(map(len, row)) >= 6), segments))
    if len(usable) < segments:
        sys.exit(f"{folder} has only {len(usable)} usable segments")
    return [splice(row, candidates, rng) for row in usable]


def timed(command: list[object], threads: int) -> tuple[float, str]:
    environment = {**os.environ, "RAYON_NUM_THREADS": str(threads), "OMP_NUM_THREADS": str(threads)}
    start = perf_counter()
    result = subprocess.run(list(map(str, command)), capture_output=True, env=environment)
    if result.returncode:
        sys.exit(result.stderr.decode())
    return perf_counter() - start, result.stdout.decode()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("outputs", type=Path)
    parser.add_argument("--segments", type=int, default=400)
    parser.add_argument("--candidates", type=int, default=256)
    parser.add_argument("--fastchrf-segments", type=int, default=20)
    parser.add_argument("--mbrs-python", help="the Python of an environment that has mbrs")
    parser.add_argument("--mbrs-segments", type=int, default=1)
    parser.add_argument("--threads", type=int, default=available_cpus())
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    lists = make_lists(args.outputs, args.segments, args.candidates)
    length = statistics.mean(len(text) for texts in lists for text in texts)
    print(
        f"{args.segments} segments, {args.candidates} distinct candidates each, "
        f"{length:.0f} characters on average, {args.threads} threads"
    )
    peers = [("fastchrf", "chrf", sys.executable, args.fastchrf_segments)]
    if args.mbrs_python:
        peers += [
            ("mbrs-fastchrf", "chrf", args.mbrs_python, args.fastchrf_segments),
            ("mbrs-chrf", "chrf", args.mbrs_python, args.mbrs_segments),
            ("mbrs-bleu", "bleu", args.mbrs_python, args.mbrs_segments),
        ]
    with tempfile.TemporaryDirectory() as folder:
        nbest, sample = Path(folder, "candidates.nbest"), Path(folder, "sample.json")
        write_lines(
            nbest, (f"{n} ||| {t} ||| F0= 0 ||| 0" for n, texts in enumerate(lists) for t in texts)
        )
        seconds, chosen = {}, {}
        for utility in ("chrf", "bleu"):
            command = [sys.executable, "-m", "nmtsmt", "mbr", "--nbest", nbest]
            command += ["--utility", utility, "--threads", args.threads]
            checked = statistics.median(timed(command, args.threads)[0] for _ in range(3))
            # The peers have no checks, and those can change the choice.
            runs = [timed([*command, "--no-checks"], args.threads) for _ in range(3)]
            seconds[utility] = statistics.median(wall for wall, _ in runs)
            chosen[utility] = runs[0][1].split("\n")
            print(
                f"nmtsmt {utility}: {seconds[utility]:.2f} s for all segments, and "
                f"{checked:.2f} s with the checks (medians of 3)"
            )

        for name, utility, python, count in peers:
            picked = representative(lists, min(count, len(lists)))
            sample.write_text(json.dumps([lists[n] for n in picked]))
            wall, output = timed([python, PEER, name, sample, args.threads], args.threads)
            result = json.loads(output)
            share = sum(size(lists[n]) for n in picked) / sum(map(size, lists))
            total = wall - result["seconds"] + result["seconds"] / share
            same = sum(
                lists[n][best] == chosen[utility][n]
                for n, best in zip(picked, result["best"], strict=True)
            )
            scaled = f", so about {total:.0f} s for all (scaled by characters, start-up once)"
            print(
                f"{name}: {wall:.1f} s for {len(picked)} of the {len(lists)} segments"
                f"{scaled if len(picked) < len(lists) else ''}; nmtsmt is "
                f"{total / seconds[utility]:.0f} times as fast; "
                f"same choice in {same} of {len(picked)}"
            )


def size(texts: list[str]) -> int:
    return sum(map(len, texts))


def representative(lists: list[list[str]], count: int) -> list[int]:
    """Segments at even steps from short to long."""
    by_size = sorted(range(len(lists)), key=lambda n: size(lists[n]))
    return sorted(by_size[(2 * step + 1) * len(lists) // (2 * count)] for step in range(count))


if __name__ == "__main__":
    main()
