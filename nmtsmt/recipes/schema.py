"""The keys of a recipe. The defaults are the settings of Marie et al. (2019)."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from nmtsmt.features.settings import LexicalSettings
from nmtsmt.nmt import settings as nmt
from nmtsmt.nmt.engine import EngineName
from nmtsmt.nmt.marian.options import unsupported
from nmtsmt.smt import settings as smt
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.tune_settings import TuningSettings

PAPER_FEATURES = ("L2R", "R2L", "LEX", "LM", "LEN")
BUILTIN_FEATURES = (*PAPER_FEATURES, "SMT", "CONSENSUS")
PATH_KEYS = {"data": {"dir", "files"}, "text": {"truecasers", "bpe_codes"}, "smt": {"model"}}


def _split_commas(value: Any) -> Any:
    """``a,b`` and ``a`` stand for ``[a, b]`` and ``[a]``."""
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
SetName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
Count = Annotated[int, Field(ge=1)]
Commas = BeforeValidator(_split_commas)


class _Group(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Data(_Group):
    """Where the text is."""

    dir: Path | None = Field(
        default=None, description="A folder of train, dev, test and mono files named NAME.LANG."
    )
    files: dict[str, dict[str, Path]] = Field(
        default={}, description="data.files.NAME.LANG is the path of one file, wherever it lies."
    )
    tests: Annotated[tuple[SetName, ...], Commas] = Field(
        default=("test",), description="The sets to translate and score besides dev."
    )
    demo: bool = Field(
        default=False, description="Use the demo's corpus when neither dir nor files is given."
    )


class Text(_Group):
    """How raw text becomes tokens."""

    max_length: Count = Field(default=80, description="Drop pairs with more tokens on a side.")
    max_ratio: float = Field(default=9, ge=1, description="Drop pairs whose lengths differ more.")
    truecase_lines: int = Field(
        default=1_000_000,
        ge=0,
        description="Random monolingual lines that the truecaser sees besides the parallel text.",
    )
    truecasers: dict[str, Path] = Field(
        default={}, description="text.truecasers.LANG is a Moses truecasing model to use as it is."
    )
    bpe_codes: Path | None = Field(
        default=None, description="Joint codes in subword-nmt's format, in place of learning them."
    )
    bpe_merges: Count = Field(default=30_000, description="Merges of the joint subword model.")
    min_subword_count: Count = Field(
        default=1, description="Rarer subwords are left out, and spelt with shorter ones."
    )


class Smt(_Group):
    """The phrase-based system."""

    engine: smt.EngineName = Field(default="builtin", description="What trains and decodes.")
    model: Path | None = Field(
        default=None, description="A moses.ini to use with its own weights, in place of training."
    )
    lm_order: int = Field(
        default=4, ge=1, le=smt.MAX_LM_ORDER, description="Order of the language model."
    )
    training: smt.TrainingSettings = smt.TrainingSettings()
    tuning: TuningSettings = TuningSettings()
    search: SearchSettings = SearchSettings()
    nbest: Count = Field(default=100, description="Distinct hypotheses given to the reranker.")


class Nmt(_Group):
    """The neural systems."""

    engine: EngineName = Field(default="torch", description="What trains and decodes.")
    left_to_right: Count = Field(default=4, description="Models in the ensemble.")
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


class BackTranslation(_Group):
    """Synthetic training pairs for NMT, made from monolingual target text."""

    lines: int = Field(default=5_000_000, ge=0, description="Lines to translate, from the top.")
    model: Literal["nmt", "smt"] = Field(
        default="nmt", description="The reverse model. smt is untuned, and takes only minutes."
    )
    beam: Count = Field(default=12, description="Beam of a reverse NMT model.")
    shard_lines: Count = Field(default=250_000, description="Lines translated by one step.")


class Rerank(_Group):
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


class Recipe(_Group):
    """Everything that decides a run's result."""

    source: Name = Field(description="Language code of the source, as in the files' names.")
    target: Name = Field(description="Language code of the target.")
    seed: int = Field(default=1, ge=0, lt=2**31, description="Seed of every random choice.")
    data: Data = Data()
    text: Text = Text()
    smt: Smt = Smt()
    nmt: Nmt = Nmt()
    backtranslation: BackTranslation = BackTranslation()
    rerank: Rerank = Rerank()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.source == self.target:
            raise ValueError(f"source and target are both {self.source}. Name two languages.")
        if reserved := {"train", "mono"}.intersection(self.data.tests):
            raise ValueError(f"data.tests cannot hold {min(reserved)}, which is training text.")
        if other := set(self.text.truecasers) - {self.source, self.target}:
            raise ValueError(f"text.truecasers.{min(other)} is for neither source nor target.")
        return self

    @property
    def scored_sets(self) -> list[str]:
        """Dev, then the test sets."""
        return list(dict.fromkeys(["dev", *self.data.tests]))

    @staticmethod
    def is_path(key: tuple[str, ...]) -> bool:
        """Whether a key's value names a file or folder."""
        return len(key) > 1 and key[1] in PATH_KEYS.get(key[0], ())
