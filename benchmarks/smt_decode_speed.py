"""Time the built-in decoder beside Moses, and beside Moses2 on its own binary table.

    python benchmarks/smt_decode_speed.py --moses DIR --work DIR --ini moses.ini --source test.es

The model has text tables, and the source is tokenised. The peers get tables that are filtered for
the source, and their time on empty input is subtracted as loading. Ours has the whole tables, and
starts each search with empty caches. A later run on the same input reuses the work folder's models.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from nmtsmt.core.lines import read_lines
from nmtsmt.core.nbest_io import read_nbest, write_nbest
from nmtsmt.core.output import write_lines
from nmtsmt.core.process import run_program
from nmtsmt.moses_wrappers.installation import BUILD_BINARY, DECODER, find_moses
from nmtsmt.smt.compile import compile_model
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.engine import MOSES_FOLDER
from nmtsmt.smt.ini import PHRASE_TABLE, REORDERING, read_ini, write_ini
from nmtsmt.smt.moses_decoder import filter_model, search_sections
from nmtsmt.smt.moses_engine import MosesEngine
from nmtsmt.smt.search_settings import SearchSettings

MOSES2, CREATE_TABLE = "bin/moses2", "bin/CreateProbingPT"
SAME_SCORE = 0.01  # The peers print six digits.


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def run_ours(sentences, search, nbest, options):
    decoder, loading = timed(Decoder.load, options.work / "compiled/moses.ini")
    print(f"The compiled model loads in {loading:.3f} s")
    start = time.perf_counter()
    lists = decoder.decode(sentences, search, nbest, threads=options.threads)
    write_nbest(options.work / "ours.nbest", [lists])
    return lists, time.perf_counter() - start


def run_peer(program, ini, sentences, nbest, options):
    """For one translation the peer is asked for no list, which would slow its search."""
    lists = ini.with_suffix(".nbest")
    command = [program, "-f", ini.name, "-threads", options.threads, "-v", 0]
    command += ["-n-best-list", lists.name, nbest, "distinct"] * (nbest > 1)

    def seconds(lines):
        files = {"stdin": lines, "stdout": ini.with_suffix(".best"), "cwd": ini.parent}
        return timed(run_program, command, expect_lines=len(lines), **files)[1]

    loading = min(seconds([]), seconds([]))  # The first run brings the files into memory.
    spent = seconds(sentences) - loading
    return read_nbest(lists, expected=len(sentences)) if nbest > 1 else None, spent


def write_moses2_model(moses, ini, folder):
    """Moses2's binary table holds the reordering scores too, as a property of each pair."""
    (phrases,), (reordering,) = ini.of_kind(PHRASE_TABLE), ini.of_kind(REORDERING)

    def rows(feature):
        lines = read_lines(feature.file, "utf-8")
        return ([field.strip() for field in line.split("|||")] for line in lines)

    scores = {(row[0], row[1]): row[2] for row in rows(reordering)}
    neutral = " ".join(["1"] * reordering.width)
    joined = (
        [*[*row, "", ""][:5], "", f"{{{{LexRO {scores.get((row[0], row[1]), neutral)}}}}}"]
        for row in rows(phrases)
    )
    write_lines(folder / "joined", sorted(map(" ||| ".join, joined)))
    command = [moses.program(CREATE_TABLE), "--input-pt", "joined", "--output-dir", "probing"]
    command += ["--num-scores", phrases.width, "--num-lex-scores", reordering.width, "--log-prob"]
    run_program(command, cwd=folder)
    write_ini(path := folder / "moses2.ini", ini)
    text = path.read_text().replace(PHRASE_TABLE, "ProbingPT")
    text = text.replace(f"path={phrases.file.name} ", "path=probing ")
    path.write_text(text.replace(f"path={reordering.file.name} ", "property-index=0 "))


def prepare(moses, sentences, stack, cube, options):
    folder = options.work
    compile_model(options.ini, folder / "compiled", threads=options.threads)
    MosesEngine(moses).export(read_ini(options.ini), folder)
    exported = read_ini(folder / MOSES_FOLDER / "moses.ini")
    filtered = filter_model(exported, sentences, stack.max_phrase_length, folder)
    write_ini(folder / "moses.ini", replace(filtered, search=search_sections(stack)))
    write_moses2_model(moses, replace(filtered, search=search_sections(cube)), folder)


def report(title, peer, theirs, ours):
    (their_lists, their_seconds), (our_lists, our_seconds) = theirs, ours
    print(title)
    for name, (lists, seconds) in {peer: theirs, "nmtsmt": ours}.items():
        size = lists.sizes.mean() if lists else 1
        print(f"  {name:8}{seconds:8.2f} s, {size:.1f} entries a sentence")
    print(f"  ratio {their_seconds / our_seconds:.2f}", flush=True)
    if their_lists is None:
        return
    gain = our_lists.totals[our_lists.offsets[:-1]] - their_lists.totals[their_lists.offsets[:-1]]
    print(
        f"  our best score is no worse on "
        f"{np.mean(gain > -SAME_SCORE):.1%} of sentences, and {gain.mean():+.4f} on average"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--moses", type=Path, required=True, help="the folder that holds bin")
    parser.add_argument("--work", type=Path, required=True, help="for one model, source and --pops")
    parser.add_argument("--ini", type=Path, required=True)
    parser.add_argument("--source", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--nbest", type=int, default=100)
    parser.add_argument("--pops", type=int, default=1000, help="of cube pruning")
    options = parser.parse_args()

    moses = find_moses([DECODER, BUILD_BINARY, MOSES2, CREATE_TABLE], options.moses)
    sentences = [line for line in read_lines(options.source) if line.strip()]
    stack, cube = SearchSettings(), SearchSettings(cube_pruning=options.pops)
    print(f"{len(sentences)} sentences, {options.threads} threads")
    if not (options.work / "moses2.ini").exists():
        prepare(moses, sentences, stack, cube, options)
    for peer, program, search, nbest in [
        ("Moses", DECODER, stack, options.nbest),
        ("Moses2", MOSES2, cube, options.nbest),
        ("Moses2", MOSES2, cube, 1),
    ]:
        ini = options.work / f"{peer.lower()}.ini"
        theirs = run_peer(moses.program(program), ini, sentences, nbest, options)
        title = f"Cube pruning, {options.pops} pops" if search is cube else "Stack search"
        report(f"{title}, {nbest}-best", peer, theirs, run_ours(sentences, search, nbest, options))


if __name__ == "__main__":
    main()
