"""The settings that a recipe hands on to its model folder."""

from pydantic import BaseModel, ConfigDict, Field


class CandidateSettings(BaseModel):
    """The two lists that each generator gives."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    beam: int = Field(default=50, ge=1, description="Size of the beam, and of its list.")
    samples: int = Field(default=50, ge=1, description="Size of the sampled list.")
    top_p: float = Field(default=0.7, gt=0, le=1, description="Mass that tokens are drawn from.")
    normalize: float = Field(
        default=1, ge=0, description="A score is divided by its length to this power."
    )
