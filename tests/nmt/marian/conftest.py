import random
from functools import cache
from types import SimpleNamespace

import pytest

from nmtsmt.core.errors import MissingDependencyError
from nmtsmt.core.output import write_lines
from nmtsmt.nmt.marian.program import find_marian
from nmtsmt.nmt.marian.train import train_marian
from nmtsmt.nmt.settings import ModelSettings, TrainingSettings
from nmtsmt.nmt.train import train_nmt
from nmtsmt.nmt.vocabulary import build_vocabulary
from nmtsmt.text.subwords import learn_bpe

# Some of these are not strings to a careless YAML reader.
WORDS = {
    "el": "o",
    "gato": "gato",
    "perro": "cão",
    "no": "não",
    "nulo": "null",
    "12": "12",
    "\\": '"',
    ":": "#",
}
SHAPE = {"width": 32, "feed_forward": 48, "heads": 2, "encoder_layers": 1, "decoder_layers": 1}
TRAINING = {
    "dropout": 0,
    "source_word_dropout": 0,
    "target_word_dropout": 0,
    "learning_rate": 0.008,
    "warmup": 30,
    "batch_tokens": 150,
    "accumulate": 1,
    "max_updates": 250,
    "validation_beam": 0,
    "device": "cpu",
    "precision": "float32",
}


@pytest.fixture(scope="session")
def marian():
    """The command that starts the real Marian."""
    try:
        return find_marian()
    except MissingDependencyError:
        pytest.skip("needs pymarian or a Marian build")


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """A word-for-word task with 200 test pairs, and functions that train on it."""
    folder = tmp_path_factory.mktemp("toy") / "a folder |"
    chance = random.Random(1)
    for name, size in (("train", 600), ("dev", 12), ("test", 200)):
        lines = [chance.sample(list(WORDS), chance.randint(2, 4)) for _ in range(size)]
        sides = [" ".join(line) for line in lines], [" ".join(map(WORDS.get, n)) for n in lines]
        for language, side in zip(("es", "pt"), sides, strict=True):
            write_lines(folder / f"{name}.{language}", side)
    pair, dev = ((folder / f"{name}.es", folder / f"{name}.pt") for name in ("train", "dev"))
    learn_bpe(pair, folder / "codes", 9)
    build_vocabulary(pair, folder / "codes", folder / "vocab.yml")

    def train(engine, out, right_to_left=False, shape=(), files=pair, **settings):
        model = ModelSettings(**SHAPE | dict(shape))
        training = TrainingSettings(**TRAINING | settings)
        function = train_marian if engine == "marian" else train_nmt
        paths = (folder / "codes", folder / "vocab.yml", out)
        function([files], dev, *paths, model, training, right_to_left)
        return out

    @cache
    def model(name):
        """Such as torch-l2r and marian-r2l. The four differ in tying and activation too."""
        engine, direction = name.split("-")
        tying = {"torch-l2r": "all", "torch-r2l": "none", "marian-l2r": "target"}
        shape = {
            "tying": tying.get(name, "source"),
            "activation": "swish" if direction == "l2r" else "relu",
        }
        extra = {}
        if name == "marian-l2r":
            shape["decoder_layers"] = 2
            extra = {"validation_beam": 2, "validate_every": 150, "max_updates": 300}
        return train(engine, folder / name, direction == "r2l", shape, **extra)

    return SimpleNamespace(train=train, model=model, sources=sides[0], references=sides[1])
