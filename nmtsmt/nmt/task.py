"""What a model tells the trainer, and what the trainer tells it."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, Self

import torch
from pydantic import BaseModel
from torch import Tensor, nn

Metrics = dict[str, Any]
"""One point of a curve."""


class Update(NamedTuple):
    """The batches of one update, their number of loss terms, and the epochs done after it."""

    batches: list[Any]
    size: int
    epochs: float


@dataclass
class TrainState:
    """How far training has come, and its curves."""

    update: int = 0
    epochs: float = 0
    seconds: float = 0
    size: int = 0
    recent_loss: float = 0
    recent_size: int = 0
    training: list[Metrics] = field(default_factory=list)
    validation: list[Metrics] = field(default_factory=list)
    kept: Metrics = field(default_factory=dict)


@dataclass(frozen=True)
class TrainerConfig:
    """The fields mean what they do in ``TrainingSettings``."""

    seed: int
    validate_every: int
    early_stopping: int
    checkpoint_every: int | None = None
    """By default, at each validation."""
    validate_first: bool = True
    max_epochs: float | None = None
    max_updates: int | None = None
    max_minutes: float | None = None
    clip_norm: float = 0
    exponential_smoothing: float = 0
    average_last: int = 0
    replicas: int = 1
    dtype: torch.dtype = torch.float32

    @classmethod
    def from_settings(cls, settings: BaseModel, **others: Any) -> Self:
        """Take each field that the settings have under the same name."""
        return cls(**settings.model_dump(include={own.name for own in fields(cls)}), **others)

    def progress(self, state: TrainState) -> float:
        """The part of training that is done, by whichever limit is nearest."""
        return max(
            state.epochs / (self.max_epochs or math.inf),
            state.update / (self.max_updates or math.inf),
            state.seconds / 60 / (self.max_minutes or math.inf),
        )


class Task(nn.Module):
    """A network with its loss, optimisers and schedule."""

    description: ClassVar[str] = "Training"
    loss_name: ClassVar[str] = "cross_entropy"
    unit: ClassVar[str] = "target tokens"
    """What ``Update.size`` counts."""
    config: TrainerConfig

    def forward(self, batch: Any) -> Tensor:
        """The batch's summed loss."""
        raise NotImplementedError

    def optimizers(self) -> list[torch.optim.Optimizer]:
        """Make the optimisers. The trainer sets their rate."""
        weights = self.trainable().values()
        return [torch.optim.Adam(weights, betas=(0.9, 0.98), fused=True)]

    def learning_rate(self, state: TrainState) -> float:
        """The rate of update number ``state.update``, counted from 1."""
        raise NotImplementedError

    def stopping_score(self, metrics: Metrics) -> float:
        """Training stops early when this no longer rises on dev."""
        return -metrics[self.loss_name]

    def selection_score(self, metrics: Metrics) -> tuple[float, ...]:
        """The weights with the highest on dev are kept; the earliest of equals."""
        return (self.stopping_score(metrics),)

    def replica_spec(self) -> tuple[str, dict[str, Any]]:
        """For replicas: a function that makes this task, as ``module:name``, and its arguments."""
        raise NotImplementedError

    def trainable(self) -> dict[str, Tensor]:
        """The weights that are not frozen."""
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}
