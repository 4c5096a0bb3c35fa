"""How much `combine` gains on WMT submissions: fitted on odd lines, scored on even lines.

    python benchmarks/combine_quality.py DATA [gains] [dominant] [few] [small] [characters]
        [--remember] [--objective bleu|chrf|quality]

DATA holds a folder YEAR.SRC-TGT for each set, with source.txt.xz, ref.A.txt.xz and
systems/NAME.txt.xz.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nmtsmt.core.lines import read_lines
from nmtsmt.core.system_names import name_systems
from nmtsmt.metrics.report import corpus_scores
from nmtsmt.metrics.statistics import Bleu, Chrf
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.system.combiner import fit_combiner

MODES = {"selection": False, "fusion": True}
SMALL_SEGMENTS, SMALL_DRAWS = 100, 3


@dataclass(frozen=True)
class Part:
    """Some lines of one set."""

    language: str
    systems: dict[str, list[str]]
    sources: list[str]
    references: list[str]
    options: dict

    def lines(self, indices):
        def take(texts):
            return [texts[index] for index in indices]

        systems = {name: take(texts) for name, texts in self.systems.items()}
        return Part(self.language, systems, take(self.sources), take(self.references), self.options)

    def only(self, names):
        return replace(self, systems={name: self.systems[name] for name in names})

    def fit(self, fuse):
        texts = self.systems, self.sources, [self.references]
        fuse = fuse and self.options["objective"] != "quality"
        return fit_combiner(*texts, self.language, fuse=fuse, threads=1, **self.options)

    def scores(self, texts, tokenizer=None):
        """BLEU and chrF by our kernels, which equal sacreBLEU and are faster."""
        lists = [[text] for text in texts]
        metrics = Bleu(tokenizer or tokenizer_for(self.language)), Chrf()
        return np.array([m.score(m.statistics(lists, [self.references]).sum(0)) for m in metrics])


class WmtSet:
    def __init__(self, folder, options):
        self.folder = folder
        files = name_systems(sorted((folder / "systems").iterdir()))
        self.whole = Part(
            folder.name.split("-")[-1],
            {name: list(read_lines(path)) for name, path in files.items()},
            list(read_lines(folder / "source.txt.xz")),
            list(read_lines(folder / "ref.A.txt.xz")),
            options,
        )
        count = len(self.whole.sources)
        self.fitted, self.scored = (self.whole.lines(range(first, count, 2)) for first in (0, 1))
        bleu = Bleu(tokenizer_for(self.whole.language))
        lists = list(zip(*self.fitted.systems.values(), strict=True))
        rows = bleu.statistics(lists, [self.fitted.references]).reshape(len(lists), len(files), -1)
        self.ranked = [list(files)[index] for index in np.argsort(-bleu.scores(rows.sum(0)))]
        self.best_texts = self.scored.systems[self.ranked[0]]

    def gain(self, combiner, tokenizer=None):
        """BLEU and chrF on the scored half, less those of the fitted half's best system."""
        texts = combiner.apply(self.scored.only(combiner.systems).systems, self.scored.sources)
        return self.scored.scores(texts, tokenizer) - self.scored.scores(self.best_texts, tokenizer)


def show(label, gain, note=""):
    print(f"  {label:<42} BLEU {gain[0]:+.2f}  chrF {gain[1]:+.2f}  {note}", flush=True)


def gains(sets):
    """All systems and all fitted lines; scored by sacreBLEU itself."""
    found = defaultdict(list)
    for wmt in sets:
        scored = wmt.scored

        def sacrebleu(texts, scored=scored):
            scores = corpus_scores(texts, [scored.references], scored.language)
            return np.array([scores["bleu"], scores["chrf"]])

        best = sacrebleu(wmt.best_texts)
        print(f"  {wmt.folder.name}: {wmt.ranked[0]} has BLEU {best[0]:.2f}, chrF {best[1]:.2f}")
        for mode, fuse in MODES.items():
            combiner = wmt.fitted.fit(fuse)
            results = combiner.explain(scored.systems, scored.sources)
            scores = sacrebleu([result.text for result in results])
            found[mode].append(scores - best)
            edited = np.mean(
                [len({name for name, _ in r.pieces} - {r.system}) > 0 for r in results]
            )
            estimate = combiner.report.methods[mode].bleu
            note = (
                f"= {scores[0]:.2f} / {scores[1]:.2f}; uses {combiner.report.mode}; edited "
                f"{edited:.0%}; fit said {estimate.gain:+.2f} "
                f"[{estimate.low:+.2f}, {estimate.high:+.2f}]"
            )
            show(f"{wmt.folder.name} {mode}", scores - best, note)
    for mode, values in found.items():
        show(f"mean {mode}", np.mean(values, axis=0))


def small(sets):
    """Random draws of 100 fitted lines, against the best system of the whole fitted half."""
    for mode, fuse in MODES.items():
        found = []
        for wmt in sets:
            order = np.random.default_rng(0).permutation(len(wmt.fitted.sources))
            for draw in order[: SMALL_DRAWS * SMALL_SEGMENTS].reshape(SMALL_DRAWS, -1):
                combiner = wmt.fitted.lines(np.sort(draw)).fit(fuse)
                found.append(wmt.gain(combiner))
                show(f"{wmt.folder.name} {mode}", found[-1], f"uses {combiner.report.mode}")
        show(f"mean {mode}", np.mean(found, axis=0))


def subsets(sets, label, choose):
    for wmt in sets:
        combiner = wmt.fitted.only(choose(wmt.ranked)).fit(fuse=True)
        runner_up = sorted(system.bleu.gain for system in combiner.report.systems.values())[-2]
        note = f"uses {combiner.report.mode}; the best leads by {-runner_up:.1f}"
        show(f"{wmt.folder.name} {label}", wmt.gain(combiner), note)


def dominant(sets):
    """The best system among much weaker ones, with --fuse."""
    subsets(sets, "best and weakest 3", lambda ranked: [ranked[0], *ranked[-3:]])
    subsets(sets, "best and weaker half", lambda ranked: [ranked[0], *ranked[-len(ranked) // 2 :]])


def few(sets):
    """Few systems, with --fuse."""
    subsets(sets, "best 2", lambda ranked: ranked[:2])
    subsets(sets, "best 3", lambda ranked: ranked[:3])


def characters(sets):
    """The best five with --fuse, and Japanese split as Chinese or Thai would be; MeCab scores."""
    wmt = next(wmt for wmt in sets if wmt.whole.language == "ja")
    for language in ("ja", "zh", "th"):
        combiner = replace(wmt.fitted.only(wmt.ranked[:5]), language=language).fit(fuse=True)
        label = f"{wmt.folder.name} split by {combiner.report.tokenizer}"
        show(label, wmt.gain(combiner), f"uses {combiner.report.mode}")


def main():
    experiments = {run.__name__: run for run in (gains, dominant, few, small, characters)}
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("experiments", nargs="*", help=f"{', '.join(experiments)}; default: all")
    parser.add_argument("--remember", action="store_true", help="fit as `fit --remember` does")
    parser.add_argument("--objective", choices=["bleu", "chrf", "quality"], default="bleu")
    arguments = parser.parse_args()
    if arguments.objective == "quality":
        del MODES["fusion"]
    if unknown := set(arguments.experiments) - set(experiments):
        parser.error(f"no such experiment: {', '.join(unknown)}")
    folders = sorted(filter(Path.is_dir, arguments.data.iterdir()))
    options = {"remember": arguments.remember, "objective": arguments.objective}
    sets = [WmtSet(folder, options) for folder in folders]
    for name in arguments.experiments or experiments:
        print(f"{name}: {experiments[name].__doc__}")
        experiments[name](sets)


if __name__ == "__main__":
    main()
