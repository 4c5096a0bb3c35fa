"""Training our Transformer."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_lines
from nmtsmt.core.listing import file_digest
from nmtsmt.core.manifest import write_manifest
from nmtsmt.core.output import write_lines
from nmtsmt.nmt.architecture import Architecture, is_layer_matrix
from nmtsmt.nmt.corpus import Batch, Corpus
from nmtsmt.nmt.initialise import initial_weights
from nmtsmt.nmt.layout import CODES_FILE, MODEL_FILE, VOCABULARY_FILE
from nmtsmt.nmt.loss import cross_entropy
from nmtsmt.nmt.model import NmtModel
from nmtsmt.nmt.npz import write_npz
from nmtsmt.nmt.optimizers import Muon, Soap
from nmtsmt.nmt.runtime import choose_device, choose_precision, computing
from nmtsmt.nmt.settings import ModelSettings, TrainingSettings
from nmtsmt.nmt.task import Metrics, Task, TrainerConfig, TrainState
from nmtsmt.nmt.trainer import CHECKPOINT_FILE, Trainer
from nmtsmt.nmt.transformer import Dropouts, Transformer
from nmtsmt.nmt.validation import DevSet
from nmtsmt.nmt.vocabulary import Segmenter, Vocabulary

_IDS_FILE = "train.ids"
_HARDWARE = {"device", "replicas", "precision"}
"""Settings that a resumed run may change."""


class TranslationTask(Task):
    """A new Transformer, with label-smoothed cross-entropy as its loss."""

    def __init__(self, architecture: Architecture, settings: TrainingSettings, seed: int) -> None:
        super().__init__()
        device = choose_device(settings.device, settings.replicas)
        for name, weight in initial_weights(architecture, settings, seed).items():
            self.register_parameter(name, nn.Parameter(weight.to(device)))
        dropouts = Dropouts(
            settings.dropout,
            settings.attention_dropout,
            settings.feed_forward_dropout,
            settings.source_word_dropout,
            settings.target_word_dropout,
        )
        self._network = Transformer(architecture, self.trainable(), dropouts)
        self._settings = settings
        dtype = choose_precision(settings.precision, device)
        self.config = TrainerConfig.from_settings(
            settings, seed=seed, dtype=dtype, validate_first=False
        )

    def forward(self, batch: Batch) -> Tensor:
        network = self._network
        return cross_entropy(network, batch.to(network.device), self._settings.label_smoothing)

    def optimizers(self) -> list[torch.optim.Optimizer]:
        """The chosen optimiser for the layers' matrices, and Adam for every other weight."""
        settings, weights = self._settings, self.trainable()
        matrices = [weight for name, weight in weights.items() if is_layer_matrix(name)]
        others = [weight for name, weight in weights.items() if not is_layer_matrix(name)]
        adam = partial(
            torch.optim.AdamW, betas=settings.adam_betas, eps=settings.adam_epsilon, fused=True
        )
        chosen = (
            adam(matrices, weight_decay=settings.weight_decay)
            if settings.optimizer == "adam"
            else {"muon": Muon, "soap": Soap}[settings.optimizer](matrices, settings)
        )
        return [adam(others, weight_decay=0), chosen]

    def learning_rate(self, state: TrainState) -> float:
        settings = self._settings
        if settings.schedule == "linear":
            decay = max(0.0, 1 - self.config.progress(state)) / settings.decay_fraction
        else:
            decay = (settings.warmup / state.update) ** 0.5
        return settings.learning_rate * min(1, state.update / settings.warmup) * min(1, decay)

    def selection_score(self, metrics: Metrics) -> tuple[float, ...]:
        return metrics.get("bleu", 0), -metrics["cross_entropy"]

    def replica_spec(self) -> tuple[str, dict[str, Any]]:
        shape = self._network.architecture
        plain = {"model": shape.settings.model_dump(), "training": self._settings.model_dump()}
        return f"{__name__}:_replica", vars(shape) | {"settings": plain, "seed": self.config.seed}


def _replica(settings: dict[str, Any], seed: int, **shape: Any) -> TranslationTask:
    architecture = Architecture(ModelSettings(**settings["model"]), **shape)
    return TranslationTask(architecture, TrainingSettings(**settings["training"]), seed)


def train_nmt(
    train: Sequence[tuple[StrPath, StrPath]],
    dev: tuple[StrPath, StrPath],
    codes: StrPath | None,
    vocabulary: StrPath | tuple[StrPath, StrPath],
    out_dir: StrPath,
    model: ModelSettings | None = None,
    training: TrainingSettings | None = None,
    right_to_left: bool = False,
    seed: int = 1,
    threads: int = 1,
) -> None:
    """Train on pairs of tokenised files, or continue from the checkpoint in ``out_dir``.

    The folder gets ``model.npz``, ``vocab.yml``, ``bpe.codes`` and ``training.json``. Without
    ``codes`` each token is one unit. A pair of vocabularies becomes ``source.yml`` and
    ``target.yml``.
    """
    model, training, out = model or ModelSettings(), training or TrainingSettings(), Path(out_dir)
    choose_device(training.device, training.replicas)  # A missing GPU stops before any work.
    if isinstance(vocabulary, tuple):
        if model.tying in ("source", "all"):
            raise InputError(f"tying: {model.tying} needs one vocabulary for both languages")
        source, target = (Segmenter(Vocabulary.load(path), codes) for path in vocabulary)
    else:
        source = target = Segmenter(Vocabulary.load(vocabulary), codes)
    size = [len(source.vocabulary), len(target.vocabulary)]
    architecture = Architecture(model, size[0], size[1], right_to_left)
    dev_set = DevSet(*dev)
    out.mkdir(parents=True, exist_ok=True)
    description = {
        "model": model.model_dump(mode="json"),
        "settings": training.model_dump(mode="json"),
        "right_to_left": right_to_left,
        "seed": seed,
    }
    try:
        corpus = Corpus(
            train,
            (source, target),
            out / _IDS_FILE,
            max_length=training.max_length,
            right_to_left=right_to_left,
        )
        data = file_digest(out / _IDS_FILE)
        learning = description | {"settings": training.model_dump(mode="json", exclude=_HARDWARE)}
        with computing(max(1, threads // training.replicas)):
            task = TranslationTask(architecture, training, seed)
            trainer = Trainer(task, out / CHECKPOINT_FILE, [learning, size, data, dev_set.digest()])
            validated = NmtModel(Transformer(architecture, trainer.weights), source, target)
            trainer.train(
                partial(corpus.updates, training.batch_tokens, training.accumulate, seed),
                partial(dev_set.measure, validated, training.validation_beam),
            )
    finally:
        (out / _IDS_FILE).unlink(missing_ok=True)
    if source is target:
        source.vocabulary.save(out / VOCABULARY_FILE)
    else:
        source.vocabulary.save(out / "source.yml")
        target.vocabulary.save(out / "target.yml")
        write_lines(out / f"{MODEL_FILE}.decoder.yml", ["vocabs: [source.yml, target.yml]"])
    if codes is not None:
        write_lines(out / CODES_FILE, read_lines(codes, "utf-8"))
    weights = {name: weight.cpu().numpy() for name, weight in trainer.weights.items()}
    write_npz(out / MODEL_FILE, architecture, weights)
    state = trainer.state
    totals = {"updates": state.update, "epochs": state.epochs, "target_tokens": state.size}
    curves = {"kept": state.kept, "training": state.training, "validation": state.validation}
    write_manifest(out / "training.json", "nmtsmt-nmt-training", 1, description | totals | curves)
    (out / CHECKPOINT_FILE).unlink(missing_ok=True)
