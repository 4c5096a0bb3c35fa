"""Settings of the features, for the points that the paper leaves open."""

from pydantic import BaseModel, ConfigDict, Field

DEFAULT_QE_MODEL = "google/metricx-24-hybrid-large-v2p6"


class LexicalSettings(BaseModel):
    """How LEX turns word probabilities into sentence scores."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    floor: float = Field(default=1e-7, gt=0, lt=1, description="Probability of an unseen pair.")
    null_word: bool = Field(default=False, description="Let the NULL word explain a word too.")
    per_word: bool = Field(default=True, description="Divide by the number of predicted words.")
