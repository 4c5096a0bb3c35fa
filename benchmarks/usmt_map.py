"""Run `nmtsmt usmt map` beside the original VecMap on the same vectors, as whole processes.

Precision at 1 is by CSLS over the whole target vocabulary, for the dictionary's source words that
have a vector and a translation with one. Any listed translation counts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import torch

from nmtsmt.core.lines import read_lines
from nmtsmt.usmt.neighbours import unit
from nmtsmt.usmt.space import best_translations
from nmtsmt.usmt.vector_files import Vectors, read_vectors, write_vectors


def timed(command: list[object]) -> tuple[float, float]:
    """The wall and processor seconds of a command."""
    start, before = time.perf_counter(), os.times()
    subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True)
    after = os.times()
    processor = after.children_user + after.children_system
    return time.perf_counter() - start, processor - before.children_user - before.children_system


def precisions(folder: Path, dictionary: Path) -> str:
    """Precision at 1 on all pairs, and on those spelt differently."""
    read = (read_vectors(folder / name) for name in ("source.vec", "target.vec"))
    source, target = (Vectors(v.words, unit(torch.from_numpy(v.matrix)).numpy()) for v in read)
    chosen, targets = best_translations(source, target, torch.device("cpu")), set(target.words)
    pairs = [line.split("\t") for line in read_lines(dictionary)]
    report = []
    for label, subset in (("all", pairs), ("different", [(a, b) for a, b in pairs if a != b])):
        gold = defaultdict(set)
        for word, translation in subset:
            if word in chosen and translation in targets:
                gold[word].add(translation)
        right = sum(chosen[word] in translations for word, translations in gold.items())
        report.append(f"{label} {100 * right / len(gold):.2f} of {len(gold)}")
    return ", ".join(report)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vecmap", type=Path, required=True, help="holds map_embeddings.py")
    parser.add_argument("--source", type=Path, required=True, help="a .vec file")
    parser.add_argument("--target", type=Path, required=True)
    parser.add_argument("--dictionary", type=Path, required=True, help="source TAB target")
    parser.add_argument("--init", choices=["unsupervised", "identical"], default="unsupervised")
    parser.add_argument("--words", type=int, default=20_000, help="that self-learning matches")
    parser.add_argument("--limit", type=int, help="words to take from each file; default all")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        source, target, theirs, ours = (Path(name, n) for n in ("s", "t", "theirs", "ours"))
        write_vectors(source, read_vectors(arguments.source, arguments.limit))
        write_vectors(target, read_vectors(arguments.target, arguments.limit))
        theirs.mkdir()
        original = [arguments.vecmap / "map_embeddings.py", f"--{arguments.init}"]
        original += ["--vocabulary_cutoff", arguments.words]
        original += [source, target, theirs / "source.vec", theirs / "target.vec"]
        own = ["-m", "nmtsmt", "usmt", "map", "--init", arguments.init, "--device", "cpu"]
        own += ["--words", arguments.words, "--source", source, "--target", target, "--out", ours]
        times = []
        for label, command, folder in (("nmtsmt", own, ours), ("VecMap", original, theirs)):
            times.append(timed(command))
            scores = precisions(folder, arguments.dictionary)
            print(
                f"{label}: {times[-1][0]:.1f} s wall, {times[-1][1]:.1f} s processor; {scores}",
                flush=True,
            )
    print(
        "ratio: {:.1f} wall, {:.1f} processor".format(*(b / a for a, b in zip(*times, strict=True)))
    )


if __name__ == "__main__":
    main()
