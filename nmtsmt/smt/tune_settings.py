"""Settings for the decode-and-tune loop."""

from typing import Literal

from pydantic import BaseModel, Field

from nmtsmt.core.lines import MAX_CANDIDATES
from nmtsmt.smt.search_settings import SearchSettings


class TuningSettings(BaseModel, frozen=True, extra="forbid"):
    """How a phrase-based model's weights are tuned."""

    iterations: int = Field(
        default=15, ge=1, description="Most times that the development set is decoded."
    )
    nbest: int = Field(
        default=100, ge=2, le=MAX_CANDIDATES, description="Distinct translations per sentence."
    )
    optimizer: str = Field(default="kbmira", description="kbmira, mert, pro, risk or a plug-in.")
    metric: Literal["bleu", "chrf"] = Field(
        default="bleu", description="What to maximise, on the tokenised text."
    )
    search: SearchSettings = Field(default=SearchSettings(), description="The decoder's search.")
