"""Time training beside Marian, with the same network, text and size of update.

    python benchmarks/nmt_train_speed.py --subwords DIR --train train.es train.pt [--recipe wmt19]

DIR has bpe.codes and vocab.yml, and the text is tokenised. The settings are those that the recipe
has for Marian, and a smaller vocabulary than the recipe's is filled up. The first update is not
timed, and nothing is validated or saved.
"""

import argparse
import re
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from nmtsmt.core.lines import read_parallel
from nmtsmt.core.output import write_lines
from nmtsmt.nmt.architecture import Architecture
from nmtsmt.nmt.corpus import Corpus
from nmtsmt.nmt.learner import Learner
from nmtsmt.nmt.marian.model import spell
from nmtsmt.nmt.marian.options import training_options
from nmtsmt.nmt.marian.program import device_options, run_marian
from nmtsmt.nmt.model import CODES_FILE, VOCABULARY_FILE
from nmtsmt.nmt.runtime import computing
from nmtsmt.nmt.task import TrainState
from nmtsmt.nmt.train import TranslationTask
from nmtsmt.nmt.vocabulary import Segmenter, Vocabulary
from nmtsmt.recipes.loading import load_recipe

TARGET_TOKENS = re.compile(r"Up\. \d+ : .* after ([\d,]+) ")


class Enough(Exception):
    """Ends Marian before it saves its model."""


def run_ours(nmt, segmenter, options, folder):
    """After each update, the time and the target subwords so far."""
    size, training = len(segmenter.vocabulary), nmt.training
    limits = {"max_length": training.max_length, "right_to_left": False}
    corpus = Corpus([options.train], (segmenter, segmenter), folder / "ids", **limits)
    updates = corpus.updates(training.batch_tokens, training.accumulate, seed=1, done=0)
    points, tokens = [], 0
    with computing(options.threads):
        task = TranslationTask(Architecture(nmt.model, size, size), training, seed=1)
        learner = Learner(task)
        for number in range(1, options.updates + 2):
            update = next(updates)
            batches = [(batch, seed, 1 / update.size) for seed, batch in enumerate(update.batches)]
            learner.step(batches, task.learning_rate(TrainState(number)))
            tokens += update.size
            points.append((time.perf_counter(), tokens))
    return points


def run_peer(nmt, segmenter, options, folder):
    vocabulary, points = segmenter.vocabulary, []
    vocabulary.save(folder / VOCABULARY_FILE)
    for name, lines in zip("st", zip(*read_parallel(*options.train), strict=True), strict=True):
        write_lines(folder / name, (spell(vocabulary, segmenter.encode(line)) for line in lines))

    def follow(message):
        if match := TARGET_TOKENS.search(message):
            points.append((time.perf_counter(), int(match[1].replace(",", ""))))
        if len(points) > options.updates:
            raise Enough

    arguments = {
        "vocabs": (VOCABULARY_FILE, VOCABULARY_FILE),
        "train-sets": ("s", "t"),
        "tempdir": ".",
        **Architecture(nmt.model, len(vocabulary), len(vocabulary)).marian_options(),
        **training_options(nmt.training, 1),
        **device_options(False, options.threads),
        "disp-freq": 1,
        "cost-type": "ce-sum",  # Only then does it print its count of target subwords.
        "after-batches": options.updates + 2,
    }
    with suppress(Enough):
        run_marian("train", arguments, folder, on_message=follow)
    return points


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--subwords", type=Path, required=True)
    parser.add_argument("--train", type=Path, nargs=2, required=True)
    parser.add_argument("--recipe", default="wmt19-small")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--updates", type=int, default=15)
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()

    fixed = ["nmt.engine=marian", "nmt.training.precision=float32", "nmt.training.device=cpu"]
    recipe = load_recipe(options.recipe, [*fixed, *options.set])
    nmt, tokens = recipe.nmt, Vocabulary.load(options.subwords / VOCABULARY_FILE).tokens
    unused = (f"unused{index}" for index in range(len(tokens), recipe.text.bpe_merges))
    vocabulary = Vocabulary([*tokens, *unused])
    segmenter = Segmenter(vocabulary, options.subwords / CODES_FILE)
    print(f"{nmt.model}; {len(vocabulary)} subwords; {options.threads} threads")
    speeds = []
    for name, run in {"Marian": run_peer, "torch": run_ours}.items():
        with tempfile.TemporaryDirectory() as folder:
            points = run(nmt, segmenter, options, Path(folder))
        seconds, tokens = np.subtract(points[-1], points[0])
        speeds.append(tokens / seconds)
        print(f"  {name:8}{speeds[-1]:7.0f} target subwords a second, ", end="")
        print(f"{tokens / options.updates:.0f} in an update", flush=True)
    print(f"  ratio {speeds[1] / speeds[0]:.2f}")


if __name__ == "__main__":
    main()
