"""The keys of a ``usmt`` recipe. The defaults are the settings of Marie et al. (2019)."""

from typing import Literal

from pydantic import Field

from nmtsmt.recipes.common import BaseRecipe, Count, Group
from nmtsmt.smt import settings as smt
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.tune_settings import TuningSettings
from nmtsmt.usmt import settings as usmt


class Text(Group):
    """Which lines are used for what."""

    max_length: Count = Field(default=80, description="Longer lines are not made into pairs.")
    focus: float = Field(
        default=0,
        ge=0,
        lt=1,
        description="Favour this share of mono, the most like dev. Unused in round-trip tuning.",
    )


class Smt(Group):
    """The phrase-based systems."""

    engine: smt.EngineName = Field(default="builtin", description="What trains and decodes.")
    lm_order: int = Field(
        default=4, ge=2, le=smt.MAX_LM_ORDER, description="Order of the language models."
    )
    distortion_limit: int = Field(default=6, ge=0, le=20, description="Longest jump in words.")
    training: smt.TrainingSettings = smt.TrainingSettings()
    tuning: TuningSettings = TuningSettings()
    search: SearchSettings = SearchSettings()
    nbest: Count = Field(default=100, description="Hypotheses for a run that this model joins.")


class Recipe(BaseRecipe):
    """Everything that decides the result of a ``usmt`` run."""

    tune_on: Literal["dev", "round-trip"] = Field(
        default="dev", description="dev, or round-trip, which needs no parallel text."
    )
    text: Text = Text()
    phrases: usmt.PhraseSettings = usmt.PhraseSettings()
    vectors: usmt.VectorSettings = usmt.VectorSettings()
    mapping: usmt.MappingSettings = usmt.MappingSettings()
    induction: usmt.InductionSettings = usmt.InductionSettings()
    spelling: usmt.SpellingSettings = usmt.SpellingSettings()
    refinement: usmt.RefinementSettings = usmt.RefinementSettings()
    round_trip: usmt.RoundTripSettings = usmt.RoundTripSettings()
    smt: Smt = Smt()
