"""What a recipe says about fine-tuning."""

from typing import Literal

from pydantic import BaseModel, Field


class FineTuningSettings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """How a pretrained model is trained further, and when that stops."""

    learning_rate: float = Field(
        default=1e-4, gt=0, description="Adam's peak rate. It falls linearly to the nearest limit."
    )
    warmup: int = Field(default=20, ge=1, description="Updates over which the rate rises.")
    clip_norm: float = Field(default=1, ge=0, description="Largest gradient norm; 0: no limit.")
    max_length: int = Field(default=128, ge=1, description="Skip pairs with more subwords a side.")
    batch_tokens: int = Field(
        default=1000, ge=1, description="Subwords a side in one batch, padding included."
    )
    accumulate: int = Field(default=1, ge=1, description="Batches in one update.")
    max_epochs: float = Field(default=3, gt=0, description="Stop after so many epochs.")
    max_updates: int | None = Field(default=None, ge=1, description="Stop after so many updates.")
    max_minutes: float | None = Field(
        default=None,
        gt=0,
        description="Stop after so many minutes. The model then depends on the machine's speed.",
    )
    validate_every: int = Field(
        default=200, ge=1, description="Updates between validations, each with a checkpoint."
    )
    early_stopping: int = Field(
        default=3,
        ge=0,
        description="Stop after so many validations without a lower cross-entropy; 0: never.",
    )
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        default="auto", description="auto multiplies in bfloat16 where the hardware has it."
    )
