"""The keys for what users bring to a ``wmt19`` recipe: pretrained models and outside systems."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from nmtsmt.nmt.huggingface.settings import FineTuningSettings
from nmtsmt.nmt.settings import Device
from nmtsmt.recipes.common import Commas, Count, Group
from nmtsmt.system.outside import split_command


def _switch(value: Any) -> Any:
    """``true`` stands for a group's defaults, and ``false`` for leaving it out."""
    if isinstance(value, str | bool):
        with suppress(ValidationError):
            return {} if TypeAdapter(bool).validate_python(value) else None
    return value


def _arguments(value: Any) -> Any:
    return split_command(value) if isinstance(value, str | list | tuple) else value


class Pretrained(Group):
    """A neural model that was trained elsewhere."""

    hub: str | None = Field(
        default=None,
        description="Its name on the Hugging Face Hub, as OWNER/NAME.",
    )
    path: Path | None = Field(
        default=None, description="Or a Hugging Face folder, or Marian's .npz file or its folder."
    )
    languages: str | None = Field(
        default=None, description="SRC-TGT in the model's own codes. Default: the recipe's."
    )
    beams: Annotated[tuple[Count, ...], Commas] = Field(
        default=(5,),
        min_length=1,
        description="Each beam gives a list of its size. The first gives the model's own output.",
    )
    generate: bool = Field(default=True, description="Whether it proposes translations.")
    score: bool = Field(default=True, description="Whether it scores every system's rows.")
    device: Device = Field(default="auto", description="Where it runs; auto prefers CUDA.")
    fine_tune: Annotated[FineTuningSettings | None, BeforeValidator(_switch)] = Field(
        default=None, description="true, or any key below it, trains it on the parallel text first."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.hub) == bool(self.path):
            raise ValueError("give either hub, a name such as google-t5/t5-small, or path.")
        if self.hub and not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", self.hub):
            raise ValueError(f"hub is OWNER/NAME, such as google-t5/t5-small, not {self.hub!r}.")
        if not (self.generate or self.score):
            raise ValueError("it neither generates nor scores. Turn one on, or remove it.")
        return self


class Outside(Group):
    """A translator that this recipe does not build."""

    # A command may hold a key or a place on this machine, and results.json is passed on.
    command: Annotated[tuple[str, ...] | None, BeforeValidator(_arguments)] = Field(
        default=None, exclude=True, description="A program that reads and writes UTF-8 lines."
    )
    outputs: dict[str, Path] = Field(
        default={}, description="outputs.SET is a file with its translations of that set."
    )
    model: Path | None = Field(default=None, description="Or the model folder of another run.")
    system: str | None = Field(
        default=None, description="Which system of that folder. Default: its best."
    )
    threads: Count = Field(default=1, description="Cores that it gets in a run.")
    gpus: int = Field(default=1, ge=0, description="GPUs that it gets, if the machine has any.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.model) == bool(self.command or self.outputs):
            raise ValueError("give its command or outputs, or else its model folder.")
        if self.system and not self.model:
            raise ValueError("system chooses within a model folder. Remove it, or give model.")
        return self
