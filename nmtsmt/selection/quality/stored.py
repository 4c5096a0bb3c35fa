"""A fitted quality selector as JSON."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from nmtsmt.selection.combine.report import FitReport
from nmtsmt.selection.combine.stored import StoredModel
from nmtsmt.selection.quality.inputs import SYSTEM, Scales


class QualityModel(BaseModel, allow_inf_nan=False):
    """``weights`` are those of the inputs. ``ngrams`` gives expected BLEU, if it had references."""

    report: FitReport
    depths: dict[str, Annotated[int, Field(ge=1, le=100)]]
    scales: Scales
    weights: dict[str, float]
    ngrams: StoredModel | None

    @model_validator(mode="after")
    def _check_systems(self) -> Self:
        if (
            list(self.depths) != list(self.report.systems)
            or self.report.best_system not in self.depths
            or not all(SYSTEM + name in self.weights for name in self.depths)
            or (self.ngrams and list(self.ngrams.depths.items()) != list(self.depths.items()))
        ):
            raise ValueError("its weights do not fit its systems and scores")
        return self

    @property
    def score_scales(self) -> dict[str, float]:
        """The scores that it was fitted with, and their spreads."""
        return self.scales.scores
