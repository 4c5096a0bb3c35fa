"""Two invented, related languages, and a way to run a recipe without a process for each step."""

import inspect
import random
from importlib import import_module
from pathlib import Path

import pytest

from nmtsmt.pipeline.runner import Run, StepRecord
from nmtsmt.pipeline.step import Output, map_inputs, ordered_steps


class Languages:
    """Sentences follow a sparse Markov chain. Most words translate by regular sound changes."""

    def __init__(self, size=160):
        self.random = random.Random(0)
        self.words = list(dict.fromkeys(self.invent() for _ in range(size)))
        self.unrelated = {word: self.invent() + "x" for word in self.words[::8]}
        self.followers = {word: self.random.sample(self.words, 4) for word in self.words}

    def invent(self):
        syllables = [c + v for c in ("b", "d", "l", "m", "t", "ch") for v in ("a", "i", "o", "ue")]
        return "".join(self.random.choices(syllables, k=3))

    def translate(self, sentence):
        words = (self.unrelated.get(word, word) for word in sentence.split())
        return " ".join(words).replace("ue", "u").replace("ch", "it")

    def sentences(self, count, seed):
        generator = random.Random(seed)
        for _ in range(count):
            words = [generator.choice(self.words)]
            for _ in range(generator.randint(4, 9)):
                words.append(generator.choice(self.followers[words[-1]]))
            yield " ".join(words)


@pytest.fixture(scope="session")
def languages():
    return Languages()


@pytest.fixture(scope="session")
def corpus(languages, tmp_path_factory):
    """Unrelated monolingual texts, and dev and test sets with a new word in every line."""
    folder = tmp_path_factory.mktemp("usmt-data")

    def write(name, lines):
        (folder / name).write_text("".join(f"{line.capitalize()}.\n" for line in lines))

    write("mono.gl", languages.sentences(1500, "gl"))
    write("mono.pt", map(languages.translate, languages.sentences(1500, "pt")))
    for name in ("dev", "test"):
        lines = [f"{line} {languages.invent()}lue" for line in languages.sentences(40, name)]
        write(f"{name}.gl", lines)
        write(f"{name}.pt", map(languages.translate, lines))
    return folder


def _run_here(targets, work, *_, **__):
    folders = {}

    def path(item):
        return folders[item.step.name] / item.name if isinstance(item, Output) else item

    for step in ordered_steps(targets):
        out = folders[step.name] = Path(work, "steps", step.name)
        out.mkdir(parents=True)
        function = step.function
        if isinstance(function, str):
            module, _, name = function.partition(":")
            function = getattr(import_module(module), name)
        threads = {"threads": 1} if "threads" in inspect.signature(function).parameters else {}
        function(out, **map_inputs(step.inputs, path), **step.settings, **threads)
    return Run(dict.fromkeys(folders, StepRecord(0, 0, 0, 0, False, False)), folders)


TINY = {
    "source": "gl",
    "phrases.discount": 5,
    "phrases.size": 260,
    "vectors.dimensions": 24,
    "vectors.epochs": 5,
    "vectors.window": 2,
    "vectors.sample": 0,
    "vectors.shortest": 9,
    "vectors.longest": 9,
    "vectors.buckets": 100,
    "induction.context_dimensions": 24,
    "induction.targets": 4,
    "refinement.rounds": 1,
    "refinement.lines": 200,
    "refinement.shard_lines": 100,
    "smt.lm_order": 3,
    "smt.training.buffer_mib": 16,
    "smt.tuning.iterations": 2,
    "smt.tuning.nbest": 10,
}
ALONE = {"nmt.enabled": False, "selectors": []}
NETWORK = {
    "text.bpe_merges": 30,
    "text.min_subword_count": 1,
    "nmt.beams": [2],
    "nmt.model": {"width": 32, "feed_forward": 32, "heads": 2},
    "nmt.model.encoder_layers": 1,
    "nmt.model.decoder_layers": 1,
    "nmt.training.optimizer": "adam",
    "nmt.training.initialisation": "copy",
    "nmt.training.batch_tokens": 400,
    "nmt.training.accumulate": 1,
    "nmt.training.max_updates": 150,
}


@pytest.fixture(scope="session")
def run_tiny(corpus, tmp_path_factory):
    """Runs a shipped recipe at a tiny size, and gives its results and work folder."""
    module = import_module("nmtsmt.recipes.run")

    def run(recipe, settings=None, *, neural=False):
        work = tmp_path_factory.mktemp("usmt-work")
        given = {
            **TINY,
            **(NETWORK if neural else ALONE),
            "data.dir": str(corpus),
            **(settings or {}),
        }
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(module, "run_steps", _run_here)
            return module.run(recipe, work, given), work

    return run
