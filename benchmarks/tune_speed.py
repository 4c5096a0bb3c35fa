"""Time `nmtsmt tune` beside Moses' extractor and kbmira, each as whole processes.

A short list is repeated under new ids until it has the number of hypotheses asked for.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from nmtsmt.core.lines import read_lines
from nmtsmt.core.nbest_io import read_nbest, write_nbest
from nmtsmt.core.output import write_lines
from nmtsmt.core.weights import Weights, read_weights
from nmtsmt.metrics import Bleu
from nmtsmt.selection.rerank import best_rows


def timed(folder: Path, *commands: list[object]) -> tuple[float, float]:
    """The wall and processor seconds of the commands together."""
    start, before = time.perf_counter(), os.times()
    for command in commands:
        subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True)
    after = os.times()
    processor = after.children_user + after.children_system
    return time.perf_counter() - start, processor - before.children_user - before.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moses-bin", type=Path, required=True, help="holds extractor and kbmira")
    parser.add_argument("--nbest", type=Path, required=True, help="a tokenised Moses list")
    parser.add_argument("--ref", type=Path, required=True)
    parser.add_argument("--hypotheses", type=int, default=500_000)
    arguments = parser.parse_args()

    nbest, references = read_nbest(arguments.nbest), list(read_lines(arguments.ref))
    copies = -(-arguments.hypotheses // len(nbest.texts))
    programs = arguments.moses_bin.resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        blocks = (replace(nbest, first_id=copy * len(nbest)) for copy in range(copies))
        write_nbest(folder / "nbest", blocks)
        write_lines(folder / "ref", references * copies)
        zeros = (f"{name}= 0" for name, width in nbest.features.items() for _ in range(width))
        write_lines(folder / "start", zeros)

        data = ["--scfile", "scores", "--ffile", "features"]
        extract = ["--sctype", "BLEU", "--scconfig", "case:true", "--nbest", "nbest", "-r", "ref"]
        theirs = timed(
            folder,
            [programs / "extractor", *extract, *data],
            [programs / "kbmira", "--dense-init", "start", "-r", 1, "-o", "theirs", *data],
        )
        vector = np.zeros(nbest.values.shape[1])
        for label, value in map(str.split, read_lines(folder / "theirs")):
            vector[int(label.removeprefix("F"))] = float(value)
        results = {"extractor + kbmira": (theirs, Weights.from_vector(nbest.features, vector))}
        tune = ["tune", "--nbest", "nbest", "--ref", "ref", "--tokenize", "none", "--out", "ours"]
        for options in ([], ["--no-checks"]):
            ours = timed(folder, [sys.executable, "-m", "nmtsmt", *tune, *options])
            results[" ".join(["tune", *options])] = (ours, read_weights(folder / "ours"))
            (folder / "ours").unlink()

    bleu = Bleu("none")
    statistics = bleu.statistics(nbest, [references])
    print(f"{copies * len(nbest.texts):,} hypotheses, {len(vector)} features")
    for label, ((wall, processor), weights) in results.items():
        score = bleu.score(statistics[best_rows(nbest, weights)].sum(axis=0))
        print(f"{label:20} {wall:6.1f} s wall {processor:6.1f} s processor  BLEU {score:.2f}")
        print(f"{'':20} ratio {theirs[0] / wall:.1f} wall, {theirs[1] / processor:.1f} processor")


if __name__ == "__main__":
    main()
