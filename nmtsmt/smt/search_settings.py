"""Settings for the phrase-based decoder's search."""

from typing import Self

from pydantic import BaseModel, Field, ValidationError

from nmtsmt.core.errors import InputError
from nmtsmt.smt.ini import MosesIni

MAX_HYPOTHESES = 1_000_000


class SearchSettings(BaseModel, frozen=True, extra="forbid"):
    """How widely the decoder searches. The defaults are Moses'."""

    stack_size: int = Field(
        default=200, ge=1, le=MAX_HYPOTHESES, description="Hypotheses kept in each stack."
    )
    beam_threshold: float = Field(
        default=1e-5,
        ge=0,
        le=1,
        description="Hypotheses below this share of their stack's best are dropped; 0 keeps all.",
    )
    cube_pruning: int | None = Field(
        default=None,
        ge=1,
        le=MAX_HYPOTHESES,
        description="Use cube pruning with this many pops a stack, in place of stack_size.",
    )
    max_phrase_length: int = Field(
        default=20, ge=1, le=MAX_HYPOTHESES, description="Most words in a source phrase."
    )
    fill_nbest: bool = Field(
        default=False,
        description="Search for distinct strings until a distinct list is full. "
        "Otherwise, as in Moses, it has only those among 20 derivations per entry.",
    )

    @classmethod
    def from_ini(cls, ini: MosesIni) -> Self:
        """The search that a moses.ini asks for."""
        algorithm = ini.search.get("search-algorithm", 0)
        if algorithm not in (0, 1):
            raise InputError(
                f"[search-algorithm] {algorithm:g} is not supported",
                remedy="Use 0 for stack search or 1 for cube pruning.",
            )
        stack = ini.search.get("stack")
        given = {
            "stack_size": MAX_HYPOTHESES if stack == 0 else stack,  # To Moses, 0 is no limit.
            "beam_threshold": ini.search.get("beam-threshold"),
            "max_phrase_length": ini.search.get("max-phrase-length"),
            "cube_pruning": ini.search.get("cube-pruning-pop-limit", 1000) if algorithm else None,
        }
        try:
            return cls.model_validate({k: v for k, v in given.items() if v is not None})
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(
                f"moses.ini sets {fault['loc'][0]} to {fault['input']:g}", remedy=f"{fault['msg']}."
            ) from None
