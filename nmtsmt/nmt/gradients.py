"""The gradient of some batches, with dropout and in the chosen precision."""

from collections.abc import Mapping

import torch
from torch import Tensor

from nmtsmt.nmt.architecture import Architecture
from nmtsmt.nmt.corpus import Batch
from nmtsmt.nmt.loss import backpropagate
from nmtsmt.nmt.runtime import choose_precision
from nmtsmt.nmt.settings import TrainingSettings
from nmtsmt.nmt.transformer import Dropouts, Transformer

SeededBatches = Mapping[int, Batch]
"""Each batch under the seed of its dropout, which is thus the same in any process."""


class Backpropagator:
    """A network in training."""

    def __init__(
        self, architecture: Architecture, settings: TrainingSettings, weights: dict[str, Tensor]
    ) -> None:
        dropouts = Dropouts(
            settings.dropout,
            settings.attention_dropout,
            settings.feed_forward_dropout,
            settings.source_word_dropout,
            settings.target_word_dropout,
        )
        self.settings = settings
        self.weights = [weight.requires_grad_() for weight in weights.values()]
        self.network = Transformer(architecture, weights, dropouts)
        self.precision = choose_precision(settings.precision, self.network.device)

    def run(self, batches: SeededBatches, scale: float) -> float:
        """Give the weights the gradient of ``scale`` times the loss; return the cross-entropy."""
        device, smoothing = self.network.device, self.settings.label_smoothing
        for weight in self.weights:
            weight.grad = None
        losses = []
        for seed, batch in batches.items():
            if device.type == "cuda":
                torch.cuda.manual_seed(seed)
            else:
                torch.default_generator.manual_seed(seed)
            losses.append(
                backpropagate(self.network, batch.to(device), smoothing, scale, self.precision)
            )
        return float(sum(losses))

    def gradients(self) -> list[Tensor]:
        """Each weight's gradient, which is zero if there were no batches."""
        return [torch.zeros_like(w) if w.grad is None else w.grad for w in self.weights]
