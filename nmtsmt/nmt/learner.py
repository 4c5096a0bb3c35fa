"""One update of a task's weights: gradient accumulation, mixed precision and clipping."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel
from torch.nn.utils import clip_grads_with_norm_, get_total_norm

from nmtsmt.nmt.task import Task

Microbatch = tuple[Any, int, float]
"""A batch, the seed of its dropout, and the factor of its loss."""

_FIRST_LOSS_SCALE = 2.0**16


class Learner:
    """A task with the state of its optimisers. Each replica has one."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.weights = task.trainable()
        self.device = next(task.parameters()).device
        self.parallel: DistributedDataParallel | None = None
        self._has_buckets = False
        self._optimizers = task.optimizers()
        scaled = task.config.dtype == torch.float16
        self._scaler = torch.amp.GradScaler(
            self.device.type, _FIRST_LOSS_SCALE, growth_interval=500, enabled=scaled
        )

    def step(
        self, batches: Sequence[Microbatch], rate: float, reduce: Callable[[Tensor], float] = float
    ) -> float:
        """Update the weights, or raise ``FloatingPointError`` if their gradient is not finite.

        Returns the loss, which ``reduce`` makes from this replica's.
        """
        if self.parallel and not self._has_buckets:
            # DistributedDataParallel regroups the gradients after its first pass, which changes
            # their rounding. That pass is discarded, so that a resumed run makes the same updates.
            reduce(self._backward(batches[:1]))
            self._has_buckets = True
        scaler = self._scaler
        while True:
            loss = reduce(self._backward(batches))
            for optimizer in self._optimizers:
                scaler.unscale_(optimizer)
            gradients = [w.grad for w in self.weights.values() if w.grad is not None]
            if (norm := get_total_norm(gradients, foreach=True)).isfinite():
                break
            if scaler.get_scale() <= 1:
                raise FloatingPointError
            scaler.update(scaler.get_scale() / 2)  # The update is repeated, so no data is skipped.
        if limit := self.task.config.clip_norm:
            clip_grads_with_norm_(self.weights.values(), limit, norm, foreach=True)
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate
            scaler.step(optimizer)
        scaler.update()
        return loss

    def _backward(self, batches: Sequence[Microbatch]) -> Tensor:
        dtype, parallel = self.task.config.dtype, self.parallel
        for weight in self.weights.values():
            weight.grad = None
        losses = []
        for number, (batch, seed, factor) in enumerate(batches, 1):
            # Dropout is then the same in any replica, and a checkpoint needs no random state.
            torch.default_generator.manual_seed(seed)
            if self.device.type == "cuda":
                torch.cuda.manual_seed(seed)
            with parallel.no_sync() if parallel and number < len(batches) else nullcontext():
                with torch.autocast(self.device.type, dtype, enabled=dtype != torch.float32):
                    loss = (parallel or self.task)(batch) * factor
                self._scaler.scale(loss).backward()
            losses.append(loss.detach())
        return torch.stack(losses).sum()

    def state_dict(self) -> dict[str, Any]:
        """What a checkpoint must hold."""
        return {
            "weights": {name: weight.detach() for name, weight in self.weights.items()},
            "optimizers": [optimizer.state_dict() for optimizer in self._optimizers],
            "scaler": self._scaler.state_dict(),
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        """Continue from a state, which may be of another device or precision."""
        self.task.load_state_dict(saved["weights"], strict=False)
        for optimizer, state in zip(self._optimizers, saved["optimizers"], strict=True):
            optimizer.load_state_dict(state)
        if saved["scaler"]:
            self._scaler.load_state_dict(saved["scaler"])
