"""The weights under training, with all that changes along with them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from nmtsmt.core.errors import InputError
from nmtsmt.nmt.architecture import Architecture
from nmtsmt.nmt.corpus import Batch
from nmtsmt.nmt.gradients import Backpropagator
from nmtsmt.nmt.initialise import initial_weights
from nmtsmt.nmt.optimizers import Optimizer
from nmtsmt.nmt.replicas import Replicas, replicated
from nmtsmt.nmt.settings import TrainingSettings
from nmtsmt.nmt.transformer import Transformer

# Small gradients vanish in float16, so the loss is multiplied by as much as does not overflow.
_FIRST_LOSS_SCALE, _UPDATES_PER_DOUBLING = 2.0**16, 500


class Learner:
    """A network, its optimiser and the moving average of its weights."""

    def __init__(
        self,
        architecture: Architecture,
        settings: TrainingSettings,
        device: torch.device,
        seed: int,
    ) -> None:
        initial = initial_weights(architecture, settings, seed)
        self._weights = {name: weight.to(device) for name, weight in initial.items()}
        self._average = {
            name: weight.clone() if settings.exponential_smoothing else weight.detach()
            for name, weight in self._weights.items()
        }
        self._own = Backpropagator(architecture, settings, self._weights)
        self._replicas = Replicas(self._own, [])
        self._optimizer = Optimizer(self._weights, settings)
        self._settings = settings
        self._seed = seed
        self._scaled = self._own.precision == torch.float16
        self._loss_scale = _FIRST_LOSS_SCALE if self._scaled else 1.0
        self.smoothed = Transformer(architecture, self._average)
        """The network to validate and keep: averaged weights and no dropout."""

    @contextmanager
    def replicated(self, threads: int) -> Iterator[None]:
        """Meanwhile the settings' other replicas take their share of each update."""
        with replicated(self._own, threads) as self._replicas:
            yield

    def learn(self, batches: Sequence[Batch], rate: float, update: int) -> tuple[float, int]:
        """Make update number ``update``; return the batches' summed loss and target tokens."""
        settings, weights = self._settings, self._own.weights
        tokens = sum(int(batch.target_mask.sum()) for batch in batches)
        first = int(np.random.SeedSequence([self._seed, update]).generate_state(1)[0])
        seeded = dict(enumerate(batches, first))
        if self._scaled and update % _UPDATES_PER_DOUBLING == 0:
            self._loss_scale *= 2
        while True:
            loss = self._replicas.run(seeded, self._loss_scale / tokens)
            if self._scaled:
                torch._foreach_div_(self._own.gradients(), self._loss_scale)
            norm = torch.nn.utils.clip_grad_norm_(weights, settings.clip_norm or 1e30, foreach=True)
            if norm.isfinite():
                break
            if self._loss_scale <= 1:
                other = ", or set precision to float32" if self._scaled else ""
                raise InputError(
                    f"training diverged at update {update}",
                    remedy=f"Lower learning_rate or lengthen warmup{other}.",
                )
            self._loss_scale /= 2
        with torch.no_grad():
            self._optimizer.step(rate, update)
            if settings.exponential_smoothing:
                # As in Marian, the average forgets quickly at first, to shed the random start.
                share = max(settings.exponential_smoothing, 9 / (update + 9))
                torch._foreach_lerp_(list(self._average.values()), weights, share)
        return loss, tokens

    def state(self) -> dict[str, Any]:
        """What a checkpoint must hold."""
        return {
            "weights": {name: weight.detach() for name, weight in self._weights.items()},
            "average": self._average,
            "optimizer": self._optimizer.state(),
            "loss_scale": self._loss_scale,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Continue from a checkpoint, which another kind of device may have made."""
        for name, weight in self._weights.items():
            weight.detach().copy_(state["weights"][name])
            self._average[name].copy_(state["average"][name])
        self._optimizer.restore(state["optimizer"])
        if self._scaled and state["loss_scale"] > 1:
            self._loss_scale = state["loss_scale"]
