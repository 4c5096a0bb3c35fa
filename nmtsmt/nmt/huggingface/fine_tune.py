"""Training a pretrained model further on raw parallel text."""

import hashlib
import logging
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nmtsmt.core.lines import StrPath
from nmtsmt.core.manifest import write_manifest
from nmtsmt.core.progress import Progress
from nmtsmt.nmt.huggingface.checkpoint import Tensors, load_checkpoint, save_checkpoint
from nmtsmt.nmt.huggingface.corpus import Ids, Pairs
from nmtsmt.nmt.huggingface.folder import save_folder
from nmtsmt.nmt.huggingface.model import HuggingFaceModel
from nmtsmt.nmt.huggingface.settings import FineTuningSettings
from nmtsmt.nmt.runtime import choose_precision, computing

logger = logging.getLogger(__name__)

CHECKPOINT_FILE = "checkpoint.safetensors"
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")
_PROGRESS_UNITS = 1000


@dataclass
class _Place:
    """How far fine-tuning has come, and its curve on dev."""

    update: int = 0
    epoch: int = 0
    batch: int = 0
    epochs: float = 0
    seconds: float = 0
    validation: list[dict[str, float]] = field(default_factory=list)

    def finished(self, settings: FineTuningSettings) -> float:
        """The part that is done, by whichever limit is nearest."""
        return max(
            self.epochs / settings.max_epochs,
            self.update / (settings.max_updates or math.inf),
            self.seconds / 60 / (settings.max_minutes or math.inf),
        )

    @property
    def kept(self) -> dict[str, float]:
        """The best validation, and the earliest of equals."""
        return min(self.validation, key=lambda point: point["cross_entropy"])

    @property
    def stalled(self) -> int:
        """The validations since the best."""
        return len(self.validation) - 1 - self.validation.index(self.kept)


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
    device = model.network.device
    with computing(threads), torch.random.fork_rng([device] if device.type == "cuda" else []):
        identity = [description, digests, _weights_digest(model), device.type]
        run = _Run(model, settings, seed, out / CHECKPOINT_FILE, identity)
        run.train(pairs, dev_pairs)
    place = run.place
    if not place.kept["update"]:
        logger.warning(
            "fine-tuning did not lower the cross-entropy on dev, so the model stays as it was. "
            "Try a lower fine_tune.learning_rate."
        )
    save_folder(model, languages, out)
    totals = {"updates": place.update, "epochs": place.epochs}
    curves = {"kept": place.kept, "validation": place.validation}
    write_manifest(out / "training.json", "nmtsmt-fine-tuning", 1, description | totals | curves)
    (out / CHECKPOINT_FILE).unlink(missing_ok=True)


def _weights_digest(model: HuggingFaceModel) -> str:
    digest = hashlib.sha256()
    for weight in model.network.parameters():
        digest.update(weight.detach().cpu().contiguous().numpy().data)
    return digest.hexdigest()


class _Run:
    """The training loop. It leaves the best weights in the model."""

    def __init__(
        self,
        model: HuggingFaceModel,
        settings: FineTuningSettings,
        seed: int,
        checkpoint: Path,
        identity: Any,
    ) -> None:
        self._model = model
        self._settings = settings
        self._seed = seed
        self._checkpoint = checkpoint
        self._identity = identity
        # Loading unfreezes OPUS-MT's sinusoidal positions, and saving would drop what they learn.
        for name, weight in model.network.named_parameters():
            weight.requires_grad_(not name.endswith("embed_positions.weight"))
        self._weights: Tensors = dict(model.network.named_parameters())
        self._adam = torch.optim.Adam(self._weights.values(), betas=(0.9, 0.98), fused=True)
        self._best: Tensors = {}
        self.place = _Place()
        self._resume()

    def train(self, pairs: Pairs, dev: Pairs) -> None:
        settings, place = self._settings, self.place
        shown = int(_PROGRESS_UNITS * place.finished(settings))
        progress = Progress("Fine-tuning", _PROGRESS_UNITS, shown)
        if not place.validation:
            self._validate(dev)
        start = monotonic() - place.seconds
        for group, epochs in self._groups(pairs):
            rate = settings.learning_rate * (1 - place.finished(settings))
            place.update += 1
            finite = self._learn(group, rate * min(1, place.update / settings.warmup))
            place.epochs, place.seconds = epochs, monotonic() - start
            now = int(_PROGRESS_UNITS * min(1, place.finished(settings)))
            progress.advance(now - shown)
            shown = now
            last = place.finished(settings) >= 1
            if finite and (last or place.update % settings.validate_every == 0):
                finite = self._validate(dev)
                last = last or 0 < settings.early_stopping <= place.stalled
                if finite and not last:
                    self._save()
            if not finite:
                logger.warning("fine-tuning diverged at update %d, and stops", place.update)
            if last or not finite:
                break
        self._set_weights(self._best)
        self._model.network.eval()

    def _groups(self, pairs: Pairs) -> Iterator[tuple[list[tuple[Ids, Ids]], float]]:
        """Each update's batches and the epochs done after it. The seed fixes each epoch's order."""
        settings, place = self._settings, self.place
        while True:
            random = np.random.default_rng([self._seed, place.epoch])
            plan = pairs.plan(settings.batch_tokens, random)
            while group := plan[place.batch : place.batch + settings.accumulate]:
                place.batch += len(group)
                yield list(map(pairs.batch, group)), place.epoch + place.batch / len(plan)
            place.epoch, place.batch = place.epoch + 1, 0

    def _loss(self, sources: Ids, targets: Ids) -> Tensor:
        return -self._model.log_probabilities(sources, np.arange(len(sources)), targets).sum()

    def _learn(self, group: list[tuple[Ids, Ids]], rate: float) -> bool:
        """Make one update, and say whether its gradient was finite."""
        settings, device = self._settings, self._model.network.device
        # Dropout then depends on the update alone, and a checkpoint needs no random state.
        torch.manual_seed(self._seed << 32 | self.place.update)
        self._model.network.train()
        tokens = sum(len(target) for _, targets in group for target in targets)
        # Never float16: T5's activations overflow it.
        mixed = choose_precision(settings.precision, device) == torch.bfloat16
        for batch in group:
            with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
                loss = self._loss(*batch) / tokens
            loss.backward()
        limit = settings.clip_norm or torch.finfo(torch.float32).max
        norm = torch.nn.utils.clip_grad_norm_(self._weights.values(), limit)
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        self._adam.zero_grad()
        return bool(norm.isfinite())

    @torch.no_grad()
    def _validate(self, dev: Pairs) -> bool:
        """Keep the weights if they are the best so far, and say whether their score is finite."""
        self._model.network.eval()
        plan = dev.plan(self._settings.batch_tokens, np.random.default_rng(0))
        batches = list(map(dev.batch, plan))
        tokens = sum(len(target) for _, targets in batches for target in targets)
        entropy = sum(self._loss(*batch).item() for batch in batches) / tokens
        place = self.place
        logger.info(
            "Update %d, epoch %.2f: dev cross-entropy %.3f", place.update, place.epochs, entropy
        )
        if math.isfinite(entropy) or not place.validation:
            place.validation.append({"update": place.update, "cross_entropy": entropy})
            if not place.stalled:
                self._best = {n: weight.to("cpu", copy=True) for n, weight in self._weights.items()}
        return math.isfinite(entropy)

    @torch.no_grad()
    def _set_weights(self, weights: Tensors) -> None:
        for name, weight in self._weights.items():
            weight.copy_(weights[name])

    def _save(self) -> None:
        states = {name: self._adam.state.get(weight) for name, weight in self._weights.items()}
        groups = {key: {n: state[key] for n, state in states.items() if state} for key in _MOMENTS}
        groups["weights"] = self._weights
        if self.place.stalled:
            groups["best"] = self._best
        save_checkpoint(self._checkpoint, self._identity, asdict(self.place), groups)

    def _resume(self) -> None:
        if not (found := load_checkpoint(self._checkpoint, self._identity)):
            return
        place, groups = found
        self.place = _Place(**place)
        self._set_weights(groups["weights"])
        self._best = groups.get("best") or groups["weights"]
        state = {
            index: {key: groups[key][name] for key in _MOMENTS}
            for index, name in enumerate(self._weights)
            if name in groups["step"]
        }
        self._adam.load_state_dict({**self._adam.state_dict(), "state": state})
        logger.info("Continuing from update %d", self.place.update)
