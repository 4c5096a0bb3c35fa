"""The weights under training, with all that changes along with them."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from nmtsmt.core.errors import InputError
from nmtsmt.nmt.architecture import Architecture
from nmtsmt.nmt.corpus import Batch
from nmtsmt.nmt.initialise import copying_weights, glorot_weights
from nmtsmt.nmt.loss import backpropagate
from nmtsmt.nmt.optimizers import Optimizer
from nmtsmt.nmt.runtime import has_bfloat16
from nmtsmt.nmt.settings import TrainingSettings
from nmtsmt.nmt.transformer import Dropouts, Transformer


class Learner:
    """A network, its optimiser and the moving average of its weights."""

    def __init__(
        self, architecture: Architecture, settings: TrainingSettings, device: torch.device
    ) -> None:
        initialise = copying_weights if settings.initialisation == "copy" else glorot_weights
        self._weights = {
            name: weight.to(device).requires_grad_()
            for name, weight in initialise(architecture).items()
        }
        self._average = {
            name: weight.detach().clone() if settings.exponential_smoothing else weight.detach()
            for name, weight in self._weights.items()
        }
        dropouts = Dropouts(
            settings.dropout,
            settings.attention_dropout,
            settings.feed_forward_dropout,
            settings.source_word_dropout,
            settings.target_word_dropout,
        )
        self._network = Transformer(architecture, self._weights, dropouts)
        self._optimizer = Optimizer(self._weights, settings)
        self._settings = settings
        self._bfloat16 = settings.precision == "auto" and has_bfloat16(device)
        self.smoothed = Transformer(architecture, self._average)
        """The network to validate and keep: averaged weights and no dropout."""

    def learn(self, batches: Sequence[Batch], rate: float, update: int) -> tuple[float, int]:
        """Make update number ``update``; return the batches' summed loss and target tokens."""
        settings, weights = self._settings, list(self._weights.values())
        tokens = sum(int(batch.target_mask.sum()) for batch in batches)
        losses = [
            backpropagate(
                self._network, batch, settings.label_smoothing, 1 / tokens, self._bfloat16
            )
            for batch in batches
        ]
        norm = torch.nn.utils.clip_grad_norm_(weights, settings.clip_norm or 1e30, foreach=True)
        if not norm.isfinite():
            raise InputError(
                f"training diverged at update {update}",
                remedy="Lower learning_rate or lengthen warmup.",
            )
        with torch.no_grad():
            self._optimizer.step(rate, update)
            if settings.exponential_smoothing:
                # As in Marian, the average forgets quickly at first, to shed the random start.
                share = max(settings.exponential_smoothing, 9 / (update + 9))
                torch._foreach_lerp_(list(self._average.values()), weights, share)
        for weight in weights:
            weight.grad = None
        return float(sum(losses)), tokens

    def state(self) -> dict[str, Any]:
        """What a checkpoint must hold."""
        device = self._network.device
        return {
            "weights": {name: weight.detach() for name, weight in self._weights.items()},
            "average": self._average,
            "optimizer": self._optimizer.state(),
            "random": torch.cuda.get_rng_state()
            if device.type == "cuda"
            else torch.get_rng_state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Continue from a checkpoint that was made on the same kind of device."""
        for name, weight in self._weights.items():
            weight.detach().copy_(state["weights"][name])
            self._average[name].copy_(state["average"][name])
        self._optimizer.restore(state["optimizer"])
        random: Tensor = state["random"].cpu()
        if self._network.device.type == "cuda":
            torch.cuda.set_rng_state(random)
        else:
            torch.set_rng_state(random)
