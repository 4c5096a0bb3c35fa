"""The keys of a ``wmt19`` recipe. The defaults are the settings of Marie et al. (2019)."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from nmtsmt.features.settings import LexicalSettings
from nmtsmt.nmt import settings as nmt
from nmtsmt.nmt.engine import EngineName
from nmtsmt.nmt.marian.options import unsupported
from nmtsmt.recipes import common
from nmtsmt.recipes.common import BaseRecipe, Commas, Count, Group, Name, Text
from nmtsmt.recipes.wmt19.brought import Outside, Pretrained

PAPER_FEATURES = ("L2R", "R2L", "LEX", "LM", "LEN")
BUILTIN_FEATURES = (*PAPER_FEATURES, "SMT", "CONSENSUS")
_OWN_NAMES = re.compile(
    r"smt|nmt|combined|splice|source|reference|(l2r|r2l)\d*|lex|lm|len|consensus(_.*)?", re.I
)


class Smt(common.Smt):
    """The phrase-based system."""

    distortion_limit: int = Field(
        default=6, ge=0, le=20, description="Longest jump in source tokens; smt.model has its own."
    )


class Nmt(Group):
    """The neural systems."""

    engine: EngineName = Field(
        default="torch",
        description="What trains and decodes. ctranslate2 is torch with a faster search.",
    )
    left_to_right: int = Field(default=4, ge=0, description="Models in the ensemble.")
    right_to_left: int = Field(default=1, ge=0, description="Models that write backwards.")
    model: nmt.ModelSettings = nmt.ModelSettings()
    training: nmt.TrainingSettings = nmt.TrainingSettings()
    threads: Count | None = Field(
        default=None, description="Threads per training. Default: the cores, shared by the models."
    )
    beams: Annotated[tuple[Count, ...], Commas] = Field(
        default=(12, 100),
        min_length=1,
        description="Each beam gives a list of its size. The first gives a model's own output.",
    )
    normalize: float = Field(default=1, ge=0, description="Power of the length in beam search.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.engine == "marian" and (refusal := unsupported(self.model, self.training)):
            raise ValueError(refusal)
        return self


class BackTranslation(Group):
    """Synthetic training pairs for NMT, made from monolingual target text."""

    lines: int = Field(default=5_000_000, ge=0, description="Lines to translate, from the top.")
    model: Literal["nmt", "smt"] = Field(
        default="nmt", description="The reverse model. smt is untuned, and takes only minutes."
    )
    beam: Count = Field(default=12, description="Beam of a reverse NMT model.")
    shard_lines: Count = Field(default=250_000, description="Lines translated by one step.")


class Rerank(Group):
    """How the lists are combined."""

    features: Annotated[tuple[Name, ...], Commas] = Field(
        default=PAPER_FEATURES,
        min_length=1,
        description=f"Any of {', '.join(BUILTIN_FEATURES)}, and features of installed plug-ins.",
    )
    splices: int = Field(
        default=0,
        ge=0,
        description="More candidates: SMT's translation with one span of a neural hypothesis.",
    )
    per_subword: bool = Field(default=False, description="Divide L2R and R2L by the length.")
    lex: LexicalSettings = LexicalSettings()
    optimizer: str = Field(default="kbmira", description="kbmira, mert, pro or a plug-in.")
    metric: Literal["bleu", "chrf"] = Field(default="bleu", description="What tuning maximises.")
    ablation_seeds: int = Field(
        default=3, ge=0, description="Tunings of each setting in the report's ablation; 0 for none."
    )


class Recipe(BaseRecipe):
    """Everything that decides the result of a ``wmt19`` run."""

    text: Text = Text()
    smt: Smt = Smt()
    nmt: Nmt = Nmt()
    pretrained: dict[Name, Pretrained] = Field(
        default={}, description="[Models that were trained elsewhere](pretrained.md#in-a-recipe)."
    )
    outside: dict[Name, Outside] = Field(
        default={}, description="[Commands, saved outputs and other runs' models](outside.md)."
    )
    backtranslation: BackTranslation = BackTranslation()
    rerank: Rerank = Rerank()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if other := set(self.text.truecasers) - {self.source, self.target}:
            raise ValueError(f"text.truecasers.{min(other)} is for neither source nor target.")
        taken = {name.lower() for name in self.rerank.features}
        for group, names in (("pretrained", self.pretrained), ("outside", self.outside)):
            for name in names:
                if name.lower() in taken or _OWN_NAMES.fullmatch(name):
                    raise ValueError(
                        f"{group}.{name} has the name of another system or feature. Rename it."
                    )
                taken.add(name.lower())
        return self
