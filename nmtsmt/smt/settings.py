"""Settings for training a phrase-based system."""

from typing import Literal

from pydantic import BaseModel, Field, field_validator

DEFAULT_BUFFER_MIB = 1024
MAX_LM_ORDER = 6

AlignerName = Literal["eflomal", "fast_align", "hmm", "ibm4"]
MOSES_FOLDER = "moses"
"""Inside a model's folder: the same model in the form that Moses reads, if Moses is to decode."""
EngineName = Literal["builtin", "moses"]


class AlignmentSettings(BaseModel, frozen=True, extra="forbid"):
    """How words are aligned."""

    model: AlignerName = Field(default="eflomal", description="The word alignment model.")
    lowercase: bool = Field(default=True, description="Whether the aligner ignores case.")
    prefix: int = Field(
        default=0,
        ge=0,
        description="The aligner sees only this many characters of a word; 0 for all.",
    )

    def form(self, word: str) -> str:
        """A word as the aligner sees it."""
        return (word.lower() if self.lowercase else word)[: self.prefix or None]


class TrainingSettings(BaseModel, frozen=True, extra="forbid"):
    """How parallel text becomes phrase and reordering tables, and an operation sequence model."""

    alignment: AlignmentSettings = Field(default=AlignmentSettings(), description="Word alignment.")
    max_phrase_length: int = Field(
        default=7, ge=1, le=16, description="Most words on a side of a phrase."
    )
    reordering: Literal["wbe", "hier"] = Field(
        default="wbe", description="Lexicalised reordering: wbe, word-based, or hier, hierarchical."
    )
    osm_order: int = Field(
        default=0,
        ge=0,
        le=MAX_LM_ORDER,
        description="Order of the operation sequence model, usually 5; 0 for none.",
    )
    buffer_mib: int = Field(
        default=DEFAULT_BUFFER_MIB,
        ge=1,
        description="Memory for sorting, in MiB; the rest goes to disk.",
    )

    @field_validator("osm_order")
    @classmethod
    def _check_order(cls, order: int) -> int:
        if order == 1:
            raise ValueError(f"the order must be 2 to {MAX_LM_ORDER}, or 0 for no model.")
        return order

    @property
    def reordering_type(self) -> str:
        """What a moses.ini calls the reordering model."""
        return f"{self.reordering}-mslr-bidirectional-fe-allff"

    @property
    def memory_gib(self) -> float:
        """What a step that sorts with this buffer may hold."""
        return 1 + self.buffer_mib / 1024
