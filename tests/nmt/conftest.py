import random
from types import SimpleNamespace

import pytest
import torch

from nmtsmt.core.output import write_lines
from nmtsmt.nmt.architecture import Architecture
from nmtsmt.nmt.model import NmtModel
from nmtsmt.nmt.settings import ModelSettings, TrainingSettings
from nmtsmt.nmt.train import train_nmt
from nmtsmt.nmt.transformer import Transformer
from nmtsmt.nmt.vocabulary import Segmenter, Vocabulary, build_vocabulary
from nmtsmt.text.subwords import learn_bpe

WORDS = {"el": "o", "gato": "gato", "perro": "cão", "come": "come", "pan": "pão", "y": "e"}


@pytest.fixture(scope="session")
def random_model():
    """Makes an untrained model over one-letter words, with no weight left at 0 or 1."""

    def make(seed=0, words="abcde", right_to_left=False, **settings):
        shape = {"width": 8, "feed_forward": 12, "heads": 2, "encoder_layers": 2}
        segmenter = Segmenter(Vocabulary(["</s>", "<unk>", *words]), None)
        size = len(segmenter.vocabulary)
        architecture = Architecture(
            ModelSettings(**shape | {"decoder_layers": 2} | settings), size, size, right_to_left
        )
        generator = torch.Generator().manual_seed(seed)
        weights = {
            name: 0.3 * torch.randn(shape, generator=generator) + ("scale" in name)
            for name, shape in architecture.shapes().items()
        }
        return NmtModel(Transformer(architecture, weights), segmenter, segmenter)

    return make


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """A word-for-word task, and a function that trains on it."""
    folder = tmp_path_factory.mktemp("toy")
    chance = random.Random(1)
    for name, size in (("train", 400), ("dev", 12)):
        lines = [chance.choices(list(WORDS), k=chance.randint(1, 5)) for _ in range(size)]
        write_lines(folder / f"{name}.es", map(" ".join, lines))
        write_lines(folder / f"{name}.pt", (" ".join(map(WORDS.get, line)) for line in lines))
    pair, dev = ((folder / f"{name}.es", folder / f"{name}.pt") for name in ("train", "dev"))
    learn_bpe(pair, folder / "codes", 30)
    build_vocabulary(pair, folder / "codes", folder / "vocab.yml")
    model = ModelSettings(
        width=32,
        feed_forward=64,
        heads=2,
        encoder_layers=1,
        decoder_layers=1,
        norm="pre",
        tying="all",
    )
    plain = {
        "initialisation": "copy",
        "dropout": 0,
        "source_word_dropout": 0,
        "target_word_dropout": 0,
        "learning_rate": 0.01,
        "warmup": 5,
        "schedule": "linear",
        "batch_tokens": 150,
        "accumulate": 1,
        "max_updates": 120,
        "validation_beam": 0,
        "device": "cpu",
        "precision": "float32",
    }

    def train(out, *, files=pair, right_to_left=False, seed=1, **settings):
        training = TrainingSettings(**plain | settings)
        paths = (folder / "codes", folder / "vocab.yml", out)
        train_nmt([files], dev, *paths, model, training, right_to_left, seed)
        return out

    return SimpleNamespace(train=train, folder=folder)


@pytest.fixture(scope="session")
def trained(toy):
    return toy.train(toy.folder / "model", validation_beam=2, validate_every=60)
