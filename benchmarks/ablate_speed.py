"""Time `ablate --work` on a made-up run of the size of wmt19-small's.

    python benchmarks/ablate_speed.py REFERENCES [--segments 2000] [--seeds 5] [--mode NAME ...]

REFERENCES is any file of raw Portuguese with at least three times that many lines. Candidates are
its lines with some words replaced; features are noisy counts of those, so the scores mean nothing.
"""

import argparse
import resource
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np

import nmtsmt
from nmtsmt.core.manifest import write_manifest
from nmtsmt.core.output import write_lines
from nmtsmt.selection.splice import splices
from nmtsmt.system.description import Description, NmtSpec
from nmtsmt.text.processor import TextProcessor

SETS = ("dev", "test", "news")
ROWS = {"smt": 50, "nmt": 10, "r2l1": 10}
SPLICES = 20
FEATURES = {"L2R1": 1, "R2L1": 1, "LEX": 4, "LM": 1, "LEN": 2, "SMT": 19}
FEATURES |= {f"CONSENSUS_{name}": 1 for name in (*ROWS, "splice")}


def made_up_list(references: list[str], generator: np.random.Generator) -> nmtsmt.NBest:
    words = sorted({word for line in references for word in line.split()})

    def changed(tokens: list[str], count: int) -> list[str]:
        places = generator.integers(len(tokens), size=count).tolist()
        new = dict(zip(places, generator.integers(len(words), size=count).tolist(), strict=True))
        return [words[new[n]] if n in new else token for n, token in enumerate(tokens)]

    lists = {}
    for name, rows in ROWS.items():
        bests = [changed(line.split(), len(line.split()) // 5) for line in references]
        lists[name] = [[" ".join(changed(best, 2)) for _ in range(rows)] for best in bests]
    segments = zip(*lists.values(), strict=True)
    lists["splice"] = [splices(own[0], [*one, *two], SPLICES) for own, one, two in segments]
    nbest = nmtsmt.merge({name: nmtsmt.NBest.from_lists(texts) for name, texts in lists.items()})
    right = [set(line.split()) for line in references]
    pairs = zip(nbest.texts, nbest.row_segments.tolist(), strict=True)
    errors = np.array([len(set(text.split()) - right[segment]) for text, segment in pairs])
    for name, width in FEATURES.items():
        noise = generator.normal(0, 4, (len(errors), width))
        nbest = nbest.with_feature(name, noise - errors[:, None])
    return nbest


def make_run(work: Path, lines: list[str]) -> None:
    text = nmtsmt.TextPair(TextProcessor("es"), TextProcessor("pt"))
    text.save(work / "model/text")
    spec = NmtSpec(name="nmt", models=("nmt",), beams=(1,), normalize=1)
    Description(generators=(spec,), features=()).save(work / "model")
    nmtsmt.write_weights(work / "model/weights.txt", nmtsmt.Weights({}))
    for number, name in enumerate(SETS):
        references = lines[number :: len(SETS)]
        write_lines(work / f"sets/reference.{name}.txt", references)
        nbest = made_up_list(list(text.target.encode(references)), np.random.default_rng(number))
        nmtsmt.write_nbest(work / f"nbest/{name}.nbest.gz", [nbest])
        print(f"{name}: {len(nbest)} segments, {nbest.values.shape} values", flush=True)
    recipe = {"kind": "wmt19", "seed": 1, "rerank": {"optimizer": "kbmira", "metric": "bleu"}}
    results = {"systems": {"combined": dict.fromkeys(SETS)}, "recipe": recipe}
    write_manifest(work / "results.json", "nmtsmt-results", 1, results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("references")
    parser.add_argument("--segments", type=int, default=2000)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--mode", nargs="+", default=["leave-out"])
    arguments = parser.parse_args()
    lines = filter(str.strip, nmtsmt.read_lines(arguments.references))
    with tempfile.TemporaryDirectory() as work:
        make_run(Path(work), list(islice(lines, len(SETS) * arguments.segments)))
        wall, cpu = time.perf_counter(), time.process_time()
        result = nmtsmt.ablate_run(work, modes=arguments.mode, seeds=arguments.seeds)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{len(result.ablations)} settings: {wall:.0f} s, {cpu:.0f} CPU s, {peak:.1f} GiB")


if __name__ == "__main__":
    main()
