"""Time `lm train` beside lmplz, and `smt train` beside mgiza with Moses' scripts.

    python benchmarks/smt_train_speed.py --moses DIR --train train.es train.pt --mono mono.pt \\
        --dev dev.es dev.pt --test test.es test.pt

All text is plain, tokenised and escaped, and the training pairs are cleaned. With --dev and --test
both sets of tables are tuned and decoded alike, by the built-in decoder with one language model,
so that only the tables differ. That BLEU is on tokens.
"""

import argparse
import os
import sys
import tempfile
import time
from itertools import chain
from pathlib import Path

from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_lines
from nmtsmt.core.process import run_program
from nmtsmt.metrics import Bleu
from nmtsmt.moses_wrappers.installation import find_moses
from nmtsmt.moses_wrappers.lmplz import run_lmplz
from nmtsmt.moses_wrappers.training import run_training
from nmtsmt.smt.compile import compile_model
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.ini import default_ini, write_ini
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.tune import tune_smt
from nmtsmt.smt.tune_settings import TuningSettings

ORDER = 4


def timed(function, *arguments, **options):
    """The result, and the wall and processor seconds, those of child processes included."""
    start, before = time.perf_counter(), sum(os.times()[:4])
    result = function(*arguments, **options)
    return result, (time.perf_counter() - start, sum(os.times()[:4]) - before)


def nmtsmt(threads, *arguments):
    return timed(run_program, [sys.executable, "-m", "nmtsmt", *arguments, "--threads", threads])[1]


def report(title, peer, theirs, ours):
    print(title)
    for name, (wall, processor) in {peer: theirs, "nmtsmt": ours}.items():
        print(f"  {name:18}{wall:8.1f} s wall {processor:8.1f} s processor")
    print(
        f"  ratio {theirs[0] / ours[0]:.2f} wall, {theirs[1] / ours[1]:.2f} processor", flush=True
    )


def tuned_bleu(ini, options):
    compiled = compile_model(ini, ini.parent / "compiled", threads=options.threads)
    settings = TuningSettings(
        iterations=options.iterations, search=SearchSettings(cube_pruning=400)
    )
    weights = tune_smt(compiled, *options.dev, ini.parent, settings, threads=options.threads)
    sources, references = (list(read_lines(path)) for path in options.test)
    search = SearchSettings(cube_pruning=1000)
    best = Decoder.load(compiled, weights).decode(sources, search, threads=options.threads)
    bleu = Bleu("none")
    return bleu.score(bleu.statistics(best, [references]).sum(axis=0))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--moses", type=Path, required=True, help="as install_moses.sh lays it out")
    for name in ("train", "dev", "test"):
        pair = {"type": Path, "nargs": 2, "metavar": ("SOURCE", "TARGET")}
        parser.add_argument(f"--{name}", required=name == "train", **pair)
    parser.add_argument("--mono", type=Path, nargs="*", default=[], help="more target text")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--iterations", type=int, default=8, help="of tuning")
    options = parser.parse_args()
    if bool(options.dev) != bool(options.test):
        parser.error("give both --dev and --test, or neither")

    moses, threads, (source, target) = (
        find_moses(home=options.moses),
        options.threads,
        options.train,
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        text, lm = folder / "text", folder / "lm.arpa"
        write_lines(text, chain.from_iterable(map(read_lines, [target, *options.mono])))
        _, theirs = timed(run_lmplz, moses, text, folder / "lmplz.arpa", ORDER)
        ours = nmtsmt(threads, "lm", "train", "--text", text, "--order", ORDER, "--out", lm)
        report("Language model", "lmplz", theirs, ours)

        peer, own = folder / "theirs", folder / "ours"
        tables, theirs = timed(run_training, moses, source, target, None, peer, threads=threads)
        files = ["--source", source, "--target", target, "--lm", lm, "--out", own]
        ours = nmtsmt(threads, "smt", "train", *files)
        report("Clean text to tables", "mgiza and scripts", theirs, ours)

        if options.dev:
            ini = default_ini(tables.phrases, tables.reordering, [lm], ORDER)
            write_ini(peer / "moses.ini", ini)
            theirs, ours = (tuned_bleu(model / "moses.ini", options) for model in (peer, own))
            print(f"Test BLEU: {theirs:.2f} theirs, {ours:.2f} ours ({ours - theirs:+.2f})")


if __name__ == "__main__":
    main()
