"""Training DrNMT, with early stopping on dev BLEU and a checkpoint at each validation."""

import logging
import math
from collections.abc import Sequence
from itertools import chain, count, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import torch

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, batched
from nmtsmt.core.listing import file_digest
from nmtsmt.core.output import atomic_path
from nmtsmt.core.ownership import FolderClaim, claim_file
from nmtsmt.core.progress import Progress
from nmtsmt.metrics import Metric, metric_named
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.nmt.runtime import choose_device
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.drnmt.lists import ListFiles, Spool
from nmtsmt.selection.drnmt.loss import list_losses
from nmtsmt.selection.drnmt.model import FILES, KIND, Drnmt, passes
from nmtsmt.selection.drnmt.settings import DrnmtSettings, LengthUnit
from nmtsmt.selection.drnmt.validation import DevLists, distinct
from nmtsmt.selection.drnmt.weights import ListWeights

logger = logging.getLogger(__name__)

_LISTS_FOR_SCALING = 2000


def train_drnmt(
    train: Sequence[ListFiles],
    dev: ListFiles,
    target_language: str,
    out: StrPath,
    settings: DrnmtSettings | None = None,
    *,
    seed: int = 1,
    threads: int = 1,
    device: Device = "auto",
    force: bool = False,
) -> dict[str, Any]:
    """Write a model folder, and return the dev figures before and after training.

    An interrupted training continues from ``OUT.checkpoint``.
    """
    settings = settings or DrnmtSettings()
    place = choose_device(device)
    tokenizer = tokenizer_for(target_language)
    metric = metric_named("bleu", tokenizer)
    unit = settings.length_unit or ("characters" if tokenizer in ("ja-mecab", "zh") else "words")
    checkpoint = Path(f"{Path(out).resolve()}.checkpoint")
    inputs = [*(path for files in (*train, dev) for path in files.paths), settings.encoder]
    claim = FolderClaim(out, KIND, FILES, inputs, force=force)
    claim_file(checkpoint, "a checkpoint of DrNMT", _is_checkpoint, inputs, force=force)
    total = sum(files.check() for files in train)
    dev.check()
    with (
        claim.draft() as folder,
        TemporaryFile() as file,
        torch.random.fork_rng([place] if place.type == "cuda" else []),
    ):
        torch.manual_seed(seed)
        model = Drnmt(settings, threads, device)
        spool = Spool(file)
        _fill(spool, train, total, model, metric)
        lists = DevLists(dev, model, metric)
        identity = [settings.model_dump(), tokenizer, seed, _digest([*train, dev])]
        run = _Run(model, lists, unit, seed, checkpoint, identity)
        run.train(spool)
        record = {
            "lists": len(spool),
            "model_bleu": lists.own_bleu,
            "untrained": run.curve[0],
            "kept": run.kept,
            "validation": run.curve,
        }
        model.save(folder, ListWeights(**run.kept["weights"]), record)
    checkpoint.unlink(missing_ok=True)
    if run.kept["bleu"] <= lists.own_bleu:
        logger.warning("DrNMT does not improve on the generator's own choices on dev")
    return record


def _fill(
    spool: Spool, train: Sequence[ListFiles], total: int, model: Drnmt, metric: Metric
) -> None:
    progress = Progress("Preparing the training lists", total)
    for whole, sources, references in chain.from_iterable(files.blocks() for files in train):
        block = distinct(whole)
        bleu = metric.scores(metric.statistics(block, references, composed=True), sentence=True)
        useful = np.flatnonzero(block.sizes > 1).tolist()
        lists = [block.texts[block.rows(segment)] for segment in useful]
        prepared = model.reader.prepare([sources[segment] for segment in useful], lists)
        for segment, rows in zip(useful, prepared, strict=True):
            spool.append(rows, bleu[block.rows(segment)])
        progress.advance(len(block))
    if not len(spool):
        raise InputError(
            "no training list has two different hypotheses", remedy="Generate longer lists."
        )
    if model.settings.reading == "apart":  # Cosines differ by little, and by less in some layers.
        some = range(0, len(spool), math.ceil(len(spool) / _LISTS_FOR_SCALING))
        vectors = model.reader.vectors([spool[index][0] for index in some])
        model.head.mean.copy_(vectors.mean(0))
        model.head.spread.copy_(vectors.std(0) + 1e-3)


def _digest(lists: Sequence[ListFiles]) -> list[str]:
    return [file_digest(Path(path)) for own in lists for path in own.paths]


def _is_checkpoint(path: Path) -> bool:
    try:
        return "identity" in torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # torch raises many kinds for a file that is not its own.
        return False


class _Run:
    """The training loop. A checkpoint is used only if it has the same ``identity``."""

    def __init__(
        self,
        model: Drnmt,
        dev: DevLists,
        unit: LengthUnit,
        seed: int,
        checkpoint: Path,
        identity: list[Any],
    ) -> None:
        self._model, self._dev, self._seed = model, dev, seed
        self._unit: LengthUnit = unit
        self._checkpoint, self._identity = checkpoint, identity
        self._weights = [weight for weight in model.network.parameters() if weight.requires_grad]
        self._optimizer = torch.optim.Adam(self._weights, betas=(0.9, 0.98))
        self._best: list[torch.Tensor] = []
        self.curve: list[dict[str, Any]] = []

    @property
    def kept(self) -> dict[str, Any]:
        """The trained state with the best dev BLEU; the first of equals."""
        return max(self.curve[1:], key=lambda point: point["bleu"])

    def train(self, spool: Spool) -> None:
        """Leave the network in its best state."""
        settings = self._model.settings
        if not self._resume():
            self._validate(0)
        done = self.curve[-1]["update"]
        updates = math.ceil(settings.epochs * len(spool) / settings.batch_lists)
        warmup = min(settings.warmup, math.ceil(updates / 10))
        epochs = (np.random.default_rng([self._seed, n]).permutation(len(spool)) for n in count())
        batches = enumerate(batched(chain.from_iterable(epochs), settings.batch_lists), 1)
        progress = Progress("Training DrNMT", updates, done)
        for update, batch in islice(batches, done, updates):
            if 0 < settings.patience <= self._stalled():
                break
            factor = min(update / warmup, (updates - update + 1) / (updates - warmup + 1))
            self._learn([spool[index] for index in batch], settings.learning_rate * factor, update)
            progress.advance()
            if update % settings.validate_every == 0 or update == updates:
                self._validate(update)
                self._save()
        _copy(self._best, self._weights)

    def _stalled(self) -> int:
        """The validations since the best one."""
        return self.curve[::-1].index(self.kept) if len(self.curve) > 1 else 0

    def _learn(self, batch: list[tuple[np.ndarray, np.ndarray]], rate: float, update: int) -> None:
        model = self._model
        model.network.train()
        prepared, bleu = zip(*batch, strict=True)
        for part in passes(prepared):
            scores = model.forward(prepared[part])
            wanted = torch.from_numpy(np.concatenate(bleu[part])).to(scores.device)
            sizes = [len(rows) for rows in prepared[part]]
            loss = list_losses(scores, wanted, sizes, model.settings.temperature).sum()
            if not loss.isfinite():
                raise InputError(
                    f"training diverged at update {update}", remedy="Lower the learning rate."
                )
            (loss / len(batch)).backward()
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.step()
        self._optimizer.zero_grad()

    def _validate(self, update: int) -> None:
        figures, weights = self._dev.measure(self._unit, self._seed)
        self.curve.append({"update": update, **figures, "weights": weights.model_dump()})
        if update and self.kept["update"] == update:
            self._best = [weight.detach().to("cpu", copy=True) for weight in self._weights]
        listed = ", ".join(f"{name} {value:.3f}" for name, value in figures.items())
        logger.info("Update %d, dev: %s", update, listed)

    def _save(self) -> None:
        state = {
            "identity": self._identity,
            "weights": [weight.detach() for weight in self._weights],
            "optimizer": self._optimizer.state_dict(),
            "random": torch.get_rng_state(),
            "best": self._best,
            "curve": self.curve,
        }
        with atomic_path(self._checkpoint) as temporary:
            torch.save(state, temporary)

    def _resume(self) -> bool:
        if not self._checkpoint.exists():
            return False
        try:
            state = torch.load(self._checkpoint, map_location="cpu", weights_only=True)
            fits = state["identity"] == self._identity
        except Exception:  # torch raises many kinds for a damaged file.
            fits = False
        if not fits:
            logger.warning("%s is not of this training; starting afresh", self._checkpoint)
            return False
        _copy(state["weights"], self._weights)
        self._optimizer.load_state_dict(state["optimizer"])
        torch.set_rng_state(state["random"])
        self._best, self.curve = state["best"], state["curve"]
        logger.info("Continuing from update %d", self.curve[-1]["update"])
        return True


def _copy(values: Sequence[torch.Tensor], weights: Sequence[torch.Tensor]) -> None:
    for value, weight in zip(values, weights, strict=True):
        weight.detach().copy_(value)
