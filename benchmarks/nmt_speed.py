"""Time n-best decoding and rescoring beside Marian and CTranslate2, on one model.

    python benchmarks/nmt_speed.py --model DIR --source test.es --nbest smt.nbest

The model is post-norm, and the source and the SMT system's list are tokenised. The lists to rescore
are SMT's merged with those of each beam. Every engine gets each distinct hypothesis once, and goes
from tokens to results with its model loaded: Marian's time on one word is subtracted.
"""

import argparse
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import ctranslate2
import numpy as np

from nmtsmt.core.lines import read_lines
from nmtsmt.core.nbest_io import read_nbest
from nmtsmt.nmt.ctranslate2 import search as ctranslate2_search
from nmtsmt.nmt.marian import search as marian_search
from nmtsmt.nmt.marian.model import MarianModel
from nmtsmt.nmt.model import NmtModel
from nmtsmt.nmt.search import beam_search
from nmtsmt.nmt.vocabulary import END


def clocks():
    return np.array([time.perf_counter(), sum(os.times()[:4])])


def timed(function, arguments, trivial):
    """The result, and the wall and CPU seconds beyond those for trivial arguments."""
    function(*trivial)
    start = clocks()
    function(*trivial)
    middle = clocks()
    result = function(*arguments)
    return result, (clocks() - middle) - (middle - start)


def compare(title, engines, arguments, trivial, agreement):
    """Print each engine's time and its ratio to ours, which runs first; return our result."""
    print(title)
    ours = None
    for name, function in engines.items():
        result, (wall, cpu) = timed(function, arguments, trivial)
        line = f"  {name:12}{wall:7.2f} s ({cpu:6.2f} CPU)"
        if ours is None:
            ours, our_wall = result, wall
        else:
            line += f"  ratio {wall / our_wall:5.2f}; {agreement(ours, result)}"
        print(line, flush=True)
    return ours


def same_best(ours, theirs):
    same = np.mean([a[0] == b[0] for a, b in zip(ours, theirs, strict=True)])
    return f"the same best output for {same:.1%}"


def same_scores(ours, theirs):
    return f"scores differ by at most {np.abs(ours - theirs).max():.0e}"


def score_with_ctranslate2(peer, model, sources, lists):
    def subwords(side, line):
        return [side.vocabulary.tokens[index] for index in model.ordered(side.encode(line))]

    lines = [[*subwords(model.source, line), END] for line in sources]
    results = peer.score_batch(
        [line for line, texts in zip(lines, lists, strict=True) for _ in texts],
        [subwords(model.target, text) for texts in lists for text in texts],
        max_batch_size=1000,
        batch_type="tokens",
    )
    return np.array([sum(result.log_probs) for result in results])


def engines_for(model, folder, threads):
    """Functions that search, and functions that score, by engine."""
    marian, converted = (
        MarianModel(model, "cpu"),
        ctranslate2_search.CTranslate2Model(**vars(model)),
    )
    ctranslate2_search.convert(model, folder)
    peer = ctranslate2.Translator(str(folder), inter_threads=threads, intra_threads=1)

    def lists(search, model, sources, beam):
        return search([model], sources, beam, beam, threads=threads).lists()

    searches = {
        "torch": partial(lists, beam_search, model),
        "Marian": partial(lists, marian_search.beam_search, marian),
        "CTranslate2": partial(lists, ctranslate2_search.beam_search, converted),
    }
    scorers = {
        "torch": lambda *pairs: model.score(*pairs, threads=threads)[0],
        "Marian": lambda *pairs: marian.score(*pairs, threads=threads)[0],
        "CTranslate2": partial(score_with_ctranslate2, peer, model),
    }
    return searches, scorers


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--source", type=Path, required=True)
    parser.add_argument("--nbest", type=Path, required=True, help="SMT's list for the source")
    parser.add_argument("--beams", type=int, nargs="*", default=[1, 12, 100])
    parser.add_argument("--rows", type=int, default=4800, help="lines times beam, in search")
    parser.add_argument("--lists", type=int, default=25, help="lists to rescore")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()

    model = NmtModel.load(options.model, "cpu")
    lines = list(read_lines(options.source))
    smt = read_nbest(options.nbest, expected=len(lines)).lists()
    order = [i for i in np.random.default_rng(1).permutation(len(lines)) if lines[i].strip()]
    lines, smt = [lines[i] for i in order], [smt[i] for i in order]
    word = lines[0].split()[0][0]
    with tempfile.TemporaryDirectory() as folder:
        searches, scorers = engines_for(model, folder, options.threads)
    print(f"{model.network.architecture.settings}; {options.threads} threads")

    for beam in options.beams:
        sources = lines[: max(options.rows // beam, options.threads)]
        model.source_ids(sources)  # The engines share a cache of split words.
        title = f"{beam}-best lists of {len(sources)} lines"
        compare(title, searches, (sources, beam), ([word], 1), same_best)

    if sources := lines[: options.lists]:
        neural = [beam_search([model], sources, beam, beam).lists() for beam in (12, 100)]
        merged = zip(smt[: len(sources)], *neural, strict=True)
        lists = [list(dict.fromkeys(text for part in parts for text in part)) for parts in merged]
        model.target.encode(" ".join(text for texts in lists for text in texts))
        title = f"Rescoring {len(lists)} merged lists, {sum(map(len, lists))} distinct hypotheses"
        compare(title, scorers, (sources, lists), ([word], [[word]]), same_scores)


if __name__ == "__main__":
    main()
