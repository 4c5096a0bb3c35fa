"""The keys of unsupervised SMT. The defaults are the settings of Marie et al. (2019)."""

from typing import Literal, Self

from pydantic import Field, model_validator

from nmtsmt.recipes.parts.smt_plans import Smt
from nmtsmt.recipes.parts.text import Text
from nmtsmt.recipes.settings import BaseRecipe, Group
from nmtsmt.usmt import settings as usmt


class UsmtKeys(Group):
    """Those that no other part reads."""

    tune_on: Literal["dev", "round-trip"] = Field(
        default="dev", description="dev, or round-trip, which needs no parallel text."
    )
    phrases: usmt.PhraseSettings = usmt.PhraseSettings()
    vectors: usmt.VectorSettings = usmt.VectorSettings()
    mapping: usmt.MappingSettings = usmt.MappingSettings()
    induction: usmt.InductionSettings = usmt.InductionSettings()
    spelling: usmt.SpellingSettings = usmt.SpellingSettings()
    refinement: usmt.RefinementSettings = usmt.RefinementSettings()
    round_trip: usmt.RoundTripSettings = usmt.RoundTripSettings()


class UsmtRecipe(UsmtKeys, BaseRecipe):
    """All that unsupervised SMT reads."""

    text: Text = Text()
    smt: Smt = Smt()

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.kind == "usmt" and self.smt.lm_order < 2:
            raise ValueError("unsupervised SMT needs an smt.lm_order of 2 or more.")
        return self
