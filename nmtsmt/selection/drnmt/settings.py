"""The settings of DrNMT. The defaults are those of Deguchi et al. (2023), unless noted."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_serializer

Reading = Literal["together", "apart"]
LengthUnit = Literal["words", "characters"]


class DrnmtSettings(BaseModel):
    """The network, and how it is trained."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    encoder: str = Field(
        default="FacebookAI/xlm-roberta-large",
        min_length=1,
        description="A Hugging Face encoder: its id or folder.",
    )
    reading: Reading = Field(
        default="together",
        description="How it reads source and hypothesis; apart, it is frozen whole.",
    )
    frozen_layers: int = Field(
        default=0, ge=0, description="Lower layers that stay as they are, with the embeddings."
    )
    head_width: int = Field(default=768, ge=1, description="Hidden units of the head.")
    dropout: float = Field(default=0.2, ge=0, lt=1, description="Dropout in the head.")
    temperature: float = Field(default=0.5, gt=0, description="Divides the scaled BLEU.")
    learning_rate: float = Field(
        default=5e-5, gt=0, description="Peak rate; it then falls linearly to zero."
    )
    warmup: int = Field(
        default=8000, ge=1, description="Updates over which it rises; at most a tenth of all."
    )
    batch_lists: int = Field(default=512, ge=1, description="Lists in one update.")
    epochs: float = Field(default=3, gt=0, description="Passes over the lists, at most.")
    validate_every: int = Field(default=2000, ge=1, description="Updates between validations.")
    patience: int = Field(
        default=5,
        ge=0,
        description="Stop after so many validations without a higher dev BLEU; 0: never.",
    )
    length_unit: LengthUnit | None = Field(
        default=None,
        description="words or characters; none: characters where BLEU has to segment the text.",
    )

    @field_serializer("encoder")
    def _without_place(self, encoder: str) -> str:
        """What is stored names no place on this machine."""
        path = Path(encoder).expanduser()
        return path.resolve().name if path.is_dir() else encoder


def length_unit_for(tokenizer: str) -> LengthUnit:
    """Characters where BLEU has to segment the text."""
    return "characters" if tokenizer in ("ja-mecab", "zh") else "words"


APART = {"head_width": 32, "dropout": 0, "learning_rate": 2e-3, "epochs": 20}
"""What suits a head that learns alone, from a few dozen comparisons."""
