"""The training loop of every neural model, with validation, early stopping and checkpoints."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn

from nmtsmt.core.errors import InputError
from nmtsmt.core.output import atomic_path
from nmtsmt.core.progress import Progress
from nmtsmt.nmt.learner import Learner
from nmtsmt.nmt.replicas import Step, replicated
from nmtsmt.nmt.task import Metrics, Task, TrainState, Update

logger = logging.getLogger(__name__)

CHECKPOINT_FILE = "checkpoint.pt"
_CHECKPOINT_VERSION = 4
_UPDATES_PER_POINT = 100
_PROGRESS_UNITS = 1000


class DivergedError(InputError):
    """A gradient or a figure on dev is not finite."""


class Trainer:
    """Trains a task, or continues from a checkpoint that has the same ``identity``.

    The identity is plain data for all that decides the result.
    """

    def __init__(self, task: Task, checkpoint: Path, identity: Any) -> None:
        self._task, self._config, self._learner = task, task.config, Learner(task)
        self._checkpoint, self._identity = checkpoint, [_CHECKPOINT_VERSION, identity]
        self.state = TrainState()
        self.weights = {
            name: weight.detach().clone() if task.config.exponential_smoothing else weight.detach()
            for name, weight in self._learner.weights.items()
        }
        """What is validated and kept: the task's own weights, or their moving average."""
        self._kept: list[dict[str, Tensor]] = []
        if checkpoint.exists():
            self._resume()

    def train(
        self, updates: Callable[[int], Iterator[Update]], validate: Callable[[], Metrics]
    ) -> None:
        """Leave the kept weights in ``weights``. ``updates(n)`` is the data after n updates."""
        config, state, device = self._config, self.state, self._learner.device
        limited = config.max_epochs or config.max_updates or config.max_minutes

        def done() -> int:
            part = min(1, config.progress(state))
            return int(_PROGRESS_UNITS * part) if limited else state.update

        progress = Progress(self._task.description, _PROGRESS_UNITS if limited else None, done())
        gpus = [device] if device.type == "cuda" else []
        with torch.random.fork_rng(gpus), replicated(self._learner) as step:
            if config.validate_first and not state.validation:
                self._validate(validate)
            self._task.train()
            start = monotonic() - state.seconds
            for update in updates(state.update):
                before = done()
                state.update += 1
                rate = self._task.learning_rate(state)
                loss = self._learn(step, update, rate)
                state.epochs, state.seconds = update.epochs, monotonic() - start
                last = config.progress(state) >= 1
                self._record(loss, update.size, rate, last)
                if last or state.update % config.validate_every == 0:
                    self._validate(validate)
                    last = last or 0 < config.early_stopping <= self._stalled()
                progress.advance(done() - before)
                if last:
                    break
                if state.update % (config.checkpoint_every or config.validate_every) == 0:
                    self._save()
        self.restore_kept()
        if config.average_last:
            state.kept = {"update": state.update, "averaged": len(self._kept), **validate()}

    def restore_kept(self) -> None:
        """Set ``weights`` to the best ones or the mean of the last, and turn off dropout."""
        self._task.eval()
        for name, weight in self.weights.items():
            weight.copy_(torch.stack([kept[name] for kept in self._kept]).mean(0))

    def _learn(self, step: Step, update: Update, rate: float) -> float:
        config, number = self._config, self.state.update
        first = int(np.random.SeedSequence([config.seed, number]).generate_state(1)[0])
        batches = [(one, seed, 1 / update.size) for seed, one in enumerate(update.batches, first)]
        try:
            loss = step(batches, rate)
        except FloatingPointError:
            raise self._diverged() from None
        if config.exponential_smoothing:
            # As in Marian, the average forgets quickly at first, to shed the random start.
            average = get_ema_multi_avg_fn(1 - max(config.exponential_smoothing, 9 / (number + 9)))
            average(list(self.weights.values()), list(self._learner.weights.values()), None)
        return loss

    def _diverged(self) -> DivergedError:
        other = ", or set precision to float32" if self._config.dtype == torch.float16 else ""
        return DivergedError(
            f"training diverged at update {self.state.update}",
            remedy=f"Lower the learning rate or lengthen its warm-up{other}.",
        )

    def _record(self, loss: float, size: int, rate: float, last: bool) -> None:
        state, task = self.state, self._task
        state.size += size
        state.recent_loss += loss * size
        state.recent_size += size
        if last or state.update % _UPDATES_PER_POINT == 0:
            mean = state.recent_loss / state.recent_size
            state.training.append({"update": state.update, task.loss_name: mean, "rate": rate})
            state.recent_loss, state.recent_size = 0, 0
            speed = state.size / max(state.seconds, 1e-3)
            logger.info(
                "Update %d, epoch %.2f: %s %.3f, %.0f %s a second",
                *(state.update, state.epochs, task.loss_name, mean, speed, task.unit),
            )

    def _validate(self, validate: Callable[[], Metrics]) -> None:
        state = self.state
        self._task.eval()
        metrics = validate()
        self._task.train()
        figures = (f"{key} {x:.3f}" for key, x in metrics.items() if isinstance(x, float))
        logger.info("Update %d, dev: %s", state.update, ", ".join(figures))
        if state.update and not math.isfinite(metrics[self._task.loss_name]):
            raise self._diverged()
        state.validation.append({"update": state.update, **metrics})
        state.kept = max(state.validation, key=self._task.selection_score)
        if self._config.average_last or state.kept["update"] == state.update:
            self._kept.append(
                {n: weight.to("cpu", copy=True) for n, weight in self.weights.items()}
            )
            del self._kept[: -(self._config.average_last or 1)]

    def _stalled(self) -> int:
        """The validations since the best stopping score."""
        scores = list(map(self._task.stopping_score, self.state.validation))
        return len(scores) - 1 - scores.index(max(scores))

    def _save(self) -> None:
        kept = self._kept
        if self.state.kept.get("update") == self.state.update:
            kept = [*kept[:-1], self.weights]  # They are equal, and torch writes a tensor once.
        saved = {"identity": self._identity, "state": asdict(self.state), "kept": kept}
        saved |= {"learner": self._learner.state_dict(), "weights": self.weights}
        with atomic_path(self._checkpoint) as temporary:
            torch.save(saved, temporary)

    def _resume(self) -> None:
        saved = read_checkpoint(self._checkpoint)
        if not saved or saved["identity"] != self._identity:
            fault = "of other data or settings" if saved else "damaged"
            logger.warning("%s is %s; training starts again", self._checkpoint, fault)
            return
        self._learner.load_state_dict(saved["learner"])
        for name, weight in self.weights.items():
            weight.copy_(saved["weights"][name])
        self.state, self._kept = TrainState(**saved["state"]), saved["kept"]
        logger.info("Continuing from update %d", self.state.update)


def read_checkpoint(path: Path) -> dict[str, Any] | None:
    """A checkpoint's content, or None if the file is not one."""
    try:
        saved = torch.load(path, "cpu", weights_only=True)
    except Exception:  # torch names no single class for a damaged file.
        return None
    return saved if isinstance(saved, dict) and "identity" in saved else None
