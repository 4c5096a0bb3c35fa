"""Time `lm train` beside lmplz, or `smt train` beside mgiza with Moses' scripts.

    python benchmarks/smt_train_speed.py --moses DIR --work DIR lm train.pt mono.pt
    python benchmarks/smt_train_speed.py --moses DIR --work DIR tables train.es train.pt
    python benchmarks/smt_train_speed.py --moses DIR --work DIR bleu dev.es dev.pt test.es test.pt
    python benchmarks/smt_train_speed.py --moses DIR --work DIR models train.es train.pt links

Run the first three in this order, with one work folder. All text is plain, tokenised and escaped,
and the training pairs are cleaned. `bleu` tunes and decodes both sets of tables alike, by the
built-in decoder with one language model, so that only the tables differ. That BLEU is on tokens.
`models` times both engines from an alignment to hierarchical reordering and operation sequences.
"""

import argparse
import os
import random
import sys
import time
from itertools import chain
from pathlib import Path

from nmtsmt.core.lines import read_lines, read_parallel
from nmtsmt.core.output import write_lines
from nmtsmt.core.process import run_program
from nmtsmt.metrics import Bleu
from nmtsmt.moses_wrappers.installation import find_moses
from nmtsmt.moses_wrappers.lmplz import run_lmplz
from nmtsmt.moses_wrappers.training import run_training
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.engine import engine_named
from nmtsmt.smt.ini import default_ini, write_ini
from nmtsmt.smt.moses_engine import MosesEngine
from nmtsmt.smt.phrases.tables import PHRASE_TABLE, REORDERING_TABLE
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.settings import TrainingSettings
from nmtsmt.smt.tune import tune_smt
from nmtsmt.smt.tune_settings import TuningSettings

ORDER = 4
LM = "lm.arpa"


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
    print(f"  ratio {theirs[0] / ours[0]:.2f} wall, {theirs[1] / ours[1]:.2f} processor")


def time_lm(moses, work, options):
    text = work / "text"
    lines = write_lines(text, chain.from_iterable(map(read_lines, options.texts)))
    _, theirs = timed(run_lmplz, moses, text, work / "lmplz.arpa", ORDER)
    (work / "lmplz.arpa").unlink()
    arguments = ["--text", text, "--order", ORDER, "--out", work / LM]
    ours = nmtsmt(options.threads, "lm", "train", *arguments)
    report(f"Language model of {lines:,} lines", "lmplz", theirs, ours)


def time_tables(moses, work, options):
    pairs = list(read_parallel(options.source, options.target))
    if options.pairs:
        pairs = [
            pairs[i] for i in sorted(random.Random(1).sample(range(len(pairs)), options.pairs))
        ]
    sides = (work / "source", work / "target")
    for side, lines in zip(sides, zip(*pairs, strict=True), strict=True):
        write_lines(side, lines)
    files = ["--source", sides[0], "--target", sides[1], "--lm", work / LM, "--out", work / "ours"]
    ours = nmtsmt(options.threads, "smt", "train", *files)
    peer = work / "theirs"
    _, theirs = timed(run_training, moses, *sides, None, peer, threads=options.threads)
    ini = default_ini(peer / PHRASE_TABLE, peer / REORDERING_TABLE, [work / LM], ORDER)
    write_ini(peer / "moses.ini", ini)
    report(f"Clean text to tables, {len(pairs):,} pairs", "mgiza and scripts", theirs, ours)


def time_models(moses, work, options):
    settings, seconds = TrainingSettings(reordering="hier", osm_order=5), []
    for name, engine in {"moses": MosesEngine(moses), "builtin": engine_named("builtin")}.items():
        (folder := work / f"models-{name}").mkdir(exist_ok=True)
        jobs = {engine.write_tables: folder, engine.train_osm: folder / "osm.arpa"}
        seconds.append(
            [timed(job, *options.files, jobs[job], settings, options.threads)[1] for job in jobs]
        )
    titles = ("Tables with hierarchical reordering", "Operation sequence model")
    for title, theirs, ours in zip(titles, *seconds, strict=True):
        report(title, "Moses", theirs, ours)


def tuned_bleu(ini, options):
    settings = TuningSettings(
        iterations=options.iterations, search=SearchSettings(cube_pruning=400)
    )
    weights = tune_smt(ini, *options.sets[:2], ini.parent, settings, threads=options.threads)
    sources, references = (list(read_lines(path)) for path in options.sets[2:])
    search = SearchSettings(cube_pruning=1000)
    best = Decoder.load(ini, weights).decode(sources, search, threads=options.threads)
    bleu = Bleu("none")
    return bleu.score(bleu.statistics(best, [references]).sum(axis=0))


def compare_bleu(moses, work, options):
    theirs, ours = (tuned_bleu(work / name / "moses.ini", options) for name in ("theirs", "ours"))
    print(f"Test BLEU: {theirs:.2f} theirs, {ours:.2f} ours ({ours - theirs:+.2f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--moses", type=Path, required=True, help="as install_moses.sh lays it out")
    parser.add_argument("--work", type=Path, required=True, help="keeps the models")
    parser.add_argument("--threads", type=int, default=2)
    parts = parser.add_subparsers(required=True)
    lm, tables, bleu, models = map(parts.add_parser, ("lm", "tables", "bleu", "models"))
    lm.add_argument("texts", type=Path, nargs="+")
    lm.set_defaults(run=time_lm)
    tables.add_argument("source", type=Path)
    tables.add_argument("target", type=Path)
    tables.add_argument("--pairs", type=int, help="train on a seeded sample of this many")
    tables.set_defaults(run=time_tables)
    bleu.add_argument("sets", type=Path, nargs=4, help="source and reference of dev, then of test")
    bleu.add_argument("--iterations", type=int, default=5, help="of tuning")
    bleu.set_defaults(run=compare_bleu)
    models.add_argument("files", type=Path, nargs=3, help="source, target and alignment")
    models.set_defaults(run=time_models)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    options.run(find_moses([], options.moses), options.work.resolve(), options)


if __name__ == "__main__":
    main()
