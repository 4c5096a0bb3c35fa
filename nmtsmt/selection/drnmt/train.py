"""Training DrNMT, with early stopping on dev BLEU."""

import logging
import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, batched
from nmtsmt.core.listing import file_digest
from nmtsmt.core.ownership import FolderClaim, claim_file
from nmtsmt.core.progress import Progress
from nmtsmt.metrics import Metric, metric_named
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.nmt.runtime import choose_device
from nmtsmt.nmt.settings import Device
from nmtsmt.nmt.task import Metrics, Task, TrainerConfig, TrainState, Update
from nmtsmt.nmt.trainer import Trainer, read_checkpoint
from nmtsmt.selection.drnmt.lists import ListFiles, Spool
from nmtsmt.selection.drnmt.loss import list_losses
from nmtsmt.selection.drnmt.model import FILES, KIND, Drnmt, passes
from nmtsmt.selection.drnmt.settings import DrnmtSettings, length_unit_for
from nmtsmt.selection.drnmt.validation import DevLists, distinct
from nmtsmt.selection.drnmt.weights import ListWeights

logger = logging.getLogger(__name__)

_LISTS_FOR_SCALING = 2000


class RankingTask(Task):
    """DrNMT on a store of prepared lists. A batch is a sequence of its items."""

    description, loss_name, unit = "Training DrNMT", "loss", "lists"

    def __init__(self, model: Drnmt, lists: Spool, seed: int) -> None:
        super().__init__()
        self._model, self.network, self._lists = model, model.network, lists
        settings = model.settings
        self._updates = math.ceil(settings.epochs * len(lists) / settings.batch_lists)
        self.config = TrainerConfig(
            seed, settings.validate_every, settings.patience, max_updates=self._updates
        )

    def forward(self, batch: Sequence[tuple[np.ndarray, np.ndarray]]) -> Tensor:
        prepared, bleu = zip(*batch, strict=True)
        scores = self._model.forward(prepared)
        wanted = torch.from_numpy(np.concatenate(bleu)).to(scores.device)
        sizes = [len(rows) for rows in prepared]
        return list_losses(scores, wanted, sizes, self._model.settings.temperature).sum()

    def learning_rate(self, state: TrainState) -> float:
        settings, total = self._model.settings, self._updates
        warmup = min(settings.warmup, math.ceil(total / 10))
        decay = (total - state.update + 1) / (total - warmup + 1)
        return settings.learning_rate * min(state.update / warmup, decay)

    def stopping_score(self, metrics: Metrics) -> float:
        """Dev BLEU. The untrained head is never kept."""
        return metrics["bleu"] if metrics["update"] else -math.inf

    def updates(self, done: int) -> Iterator[Update]:
        """Without end, the updates after the first ``done``. One may span two epochs."""
        size, total = self._model.settings.batch_lists, len(self._lists)
        epochs = (np.random.default_rng([self.config.seed, n]).permutation(total) for n in count())
        groups = enumerate(batched(chain.from_iterable(epochs), size), 1)
        for number, group in islice(groups, done, None):
            lists = [self._lists[index] for index in group]
            batches = [lists[part] for part in passes([prepared for prepared, _ in lists])]
            yield Update(batches, size, number * size / total)


def train_drnmt(
    train: Sequence[ListFiles],
    dev: ListFiles,
    target_language: str,
    out: StrPath,
    settings: DrnmtSettings,
    *,
    seed: int = 1,
    threads: int | None = None,
    device: Device = "auto",
    force: bool = False,
) -> dict[str, Any]:
    """Write a model folder, and return the dev figures before and after training.

    An interrupted training continues from ``OUT.checkpoint``.
    """
    choose_device(device)  # A missing GPU stops before any work.
    tokenizer = tokenizer_for(target_language)
    metric = metric_named("bleu", tokenizer)
    unit = settings.length_unit or length_unit_for(tokenizer)
    checkpoint = Path(f"{Path(out).resolve()}.checkpoint")
    paths = [Path(path) for files in (*train, dev) for path in files.paths]
    inputs: list[StrPath] = [*paths, settings.encoder]
    claim = FolderClaim(out, KIND, FILES, inputs, force=force)
    claim_file(checkpoint, "a checkpoint of DrNMT", _is_checkpoint, inputs, force=force)
    total = sum(files.check() for files in train)
    dev_total = dev.check()
    with claim.draft() as folder, TemporaryFile() as file, torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        model = Drnmt(settings, threads or available_cpus(), device)
        spool = Spool(file)
        _prepare_lists(spool, train, total, model, metric)
        lists = DevLists(dev, dev_total, model, metric)
        identity = [settings.model_dump(), tokenizer, seed, list(map(file_digest, paths))]
        task = RankingTask(model, spool, seed)
        trainer = Trainer(task, checkpoint, identity)
        trainer.train(task.updates, partial(lists.measure, unit, seed))
        state = trainer.state
        record = {
            "lists": len(spool),
            "model_bleu": lists.own_bleu,
            "untrained": state.validation[0],
            "kept": state.kept,
            "validation": state.validation,
        }
        model.save(folder, ListWeights(**state.kept["weights"]), record)
    checkpoint.unlink(missing_ok=True)
    if state.kept["bleu"] <= lists.own_bleu:
        logger.warning("DrNMT does not improve on the generator's own choices on dev")
    return record


def _prepare_lists(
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
    if model.settings.reading == "apart":  # Standardise: the cosines' variance is small.
        sampled = range(0, len(spool), math.ceil(len(spool) / _LISTS_FOR_SCALING))
        vectors = model.reader.vectors([spool[index][0] for index in sampled])
        model.head.mean.copy_(vectors.mean(0))
        model.head.spread.copy_(vectors.std(0) + 1e-3)


def _is_checkpoint(path: Path) -> bool:
    return read_checkpoint(path) is not None
