"""Compare `evaluate` with sacreBLEU on folders of WMT submissions, for scores, p-values and time.

    python benchmarks/evaluate_agreement.py FOLDER... [--ter-step N] [--tested N]

A folder is named YEAR.SRC-TGT, and holds ref.A.txt.xz and systems/. sacreBLEU's TER is slow, so
--ter-step compares it on every Nth segment. --tested is how many systems get sacreBLEU's paired
tests of BLEU: those nearest to the median system, which is the baseline.
"""

import argparse
import time
from pathlib import Path

from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

import nmtsmt


def compare_scores(name, peer, systems, reference, language):
    start = time.process_time()
    ours = nmtsmt.evaluate(systems, [reference], language, metrics=[name], trials=1, threads=1)
    middle = time.process_time()
    metric = peer([reference])
    theirs = {system: metric.corpus_score(lines, None).score for system, lines in systems.items()}
    ratio = (time.process_time() - middle) / (middle - start)
    assert ours.signatures[name] == str(metric.get_signature())
    gap = max(abs(ours.systems[system][name] - score) for system, score in theirs.items())
    print(f"  {name}, {len(reference)} segments: largest gap {gap:.0e}, {ratio:.1f} times as fast")
    return theirs


def compare_tests(systems, reference, language):
    metrics = {"BLEU": BLEU(trg_lang=language, references=[reference])}
    for test, their_name in {"bootstrap": "bs", "randomization": "ar"}.items():
        results = PairedTest(list(systems.items()), metrics, None, their_name, 1000)()[1]["BLEU"]
        options = {"metrics": ["bleu"], "test": test, "trials": 1000, "threads": 1}
        ours = nmtsmt.evaluate(systems, [reference], language, **options).systems.values()
        pairs = list(zip(ours, results, strict=True))[1:]
        print(f"  {test}:", *(f"{own['bleu_p']:.4f}/{peer.p_value:.4f}" for own, peer in pairs))


def compare(folder, ter_step, tested):
    language = folder.name.rpartition("-")[2]
    asian = language in ("ja", "zh")
    reference = list(nmtsmt.read_lines(folder / "ref.A.txt.xz"))
    systems = {p.name: list(nmtsmt.read_lines(p)) for p in sorted(folder.glob("systems/*"))}
    print(f"{folder.name}: {len(systems)} systems", flush=True)
    whole = (systems, reference, language)
    bleu = compare_scores("bleu", lambda r: BLEU(trg_lang=language, references=r), *whole)
    compare_scores("chrf", lambda r: CHRF(references=r), *whole)
    sample = {name: lines[::ter_step] for name, lines in systems.items()}, reference[::ter_step]
    compare_scores(
        "ter", lambda r: TER(asian, asian_support=asian, references=r), *sample, language
    )
    median = sorted(bleu.values())[len(bleu) // 2]
    nearest = sorted(bleu, key=lambda name: abs(bleu[name] - median))[: tested + 1]
    compare_tests({name: systems[name] for name in nearest}, reference, language)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--ter-step", type=int, default=200)
    parser.add_argument("--tested", type=int, default=2)
    arguments = parser.parse_args()
    for folder in arguments.folders:
        compare(folder, arguments.ter_step, arguments.tested)


if __name__ == "__main__":
    main()
