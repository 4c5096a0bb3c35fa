"""Training a pretrained model further on raw parallel text."""

import hashlib
import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from nmtsmt.core.lines import StrPath
from nmtsmt.core.manifest import write_manifest
from nmtsmt.nmt.huggingface.corpus import Ids, Pairs
from nmtsmt.nmt.huggingface.folder import save_folder
from nmtsmt.nmt.huggingface.model import HuggingFaceModel
from nmtsmt.nmt.huggingface.settings import FineTuningSettings
from nmtsmt.nmt.runtime import choose_precision, computing
from nmtsmt.nmt.task import Metrics, Task, TrainerConfig, TrainState
from nmtsmt.nmt.trainer import CHECKPOINT_FILE, DivergedError, Trainer

logger = logging.getLogger(__name__)


class FineTuningTask(Task):
    """A pretrained model, with cross-entropy as its loss."""

    description = "Fine-tuning"

    def __init__(self, model: HuggingFaceModel, settings: FineTuningSettings, seed: int) -> None:
        super().__init__()
        self._model, self.network, self._settings = model, model.network, settings
        # Loading unfreezes OPUS-MT's sinusoidal positions, and saving would drop what they learn.
        for name, weight in self.named_parameters():
            weight.requires_grad_(not name.endswith("embed_positions.weight"))
        dtype = choose_precision(settings.precision, model.network.device)
        if dtype == torch.float16:  # T5's activations overflow it.
            dtype = torch.float32
        self.config = TrainerConfig.from_settings(settings, seed=seed, dtype=dtype)

    def forward(self, batch: tuple[Ids, Ids]) -> Tensor:
        sources, targets = batch
        return -self._model.log_probabilities(sources, np.arange(len(sources)), targets).sum()

    def learning_rate(self, state: TrainState) -> float:
        left = 1 - self.config.progress(replace(state, update=state.update - 1))
        return self._settings.learning_rate * left * min(1, state.update / self._settings.warmup)

    @torch.no_grad()
    def validate(self, dev: Pairs) -> Metrics:
        """The cross-entropy in nats per subword."""
        plan = dev.plan(self._settings.batch_tokens, np.random.default_rng(0))
        total = sum(self(dev.batch(pairs)).item() for pairs in plan)
        return {"cross_entropy": total / int(dev.lengths[:, 1].sum())}


def fine_tune(
    model: HuggingFaceModel,
    languages: str | None,
    train: tuple[StrPath, StrPath],
    dev: tuple[StrPath, StrPath],
    out: Path,
    settings: FineTuningSettings,
    *,
    max_ratio: float = 9,
    seed: int = 1,
    threads: int = 1,
) -> None:
    """Save the weights with the lowest cross-entropy on dev, which may be the original ones.

    A checkpoint in ``out`` is continued. The folder also gets ``training.json``.
    """
    out.mkdir(parents=True, exist_ok=True)
    dev_pairs = Pairs(model, dev, "dev", settings.max_length, max_ratio)
    pairs = Pairs(model, train, "training", settings.max_length, max_ratio)
    description = {"settings": settings.model_dump(mode="json"), "seed": seed}
    digests = [hashlib.sha256(part.ids.data).hexdigest() for part in (pairs, dev_pairs)]
    identity = [description, digests, _weights_digest(model), model.network.device.type]
    with computing(threads):
        task = FineTuningTask(model, settings, seed)
        trainer = Trainer(task, out / CHECKPOINT_FILE, identity)
        state = trainer.state
        try:
            trainer.train(
                partial(pairs.updates, settings.batch_tokens, settings.accumulate, seed),
                partial(task.validate, dev_pairs),
            )
        except DivergedError:
            logger.warning("fine-tuning diverged at update %d, and stops", state.update)
            trainer.restore_kept()
    if not state.kept["update"]:
        logger.warning(
            "fine-tuning did not lower the cross-entropy on dev, so the model stays as it was. "
            "Try a lower fine_tune.learning_rate."
        )
    save_folder(model, languages, out)
    totals = {"updates": state.update, "epochs": state.epochs}
    curves = {"kept": state.kept, "validation": state.validation}
    write_manifest(out / "training.json", "nmtsmt-fine-tuning", 1, description | totals | curves)
    (out / CHECKPOINT_FILE).unlink(missing_ok=True)


def _weights_digest(model: HuggingFaceModel) -> str:
    digest = hashlib.sha256()
    for weight in model.network.parameters():
        digest.update(weight.detach().cpu().contiguous().numpy().data)
    return digest.hexdigest()
