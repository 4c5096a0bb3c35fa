"""The keys that every kind of recipe has, and the groups that several kinds share."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from nmtsmt.smt import settings as smt
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.tune_settings import TuningSettings
from nmtsmt.text.faults.alarms import Alarm


def _split_commas(value: Any) -> Any:
    """``a,b`` and ``a`` stand for ``[a, b]`` and ``[a]``."""
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


FORMAT_VERSION = 1

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
SetName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
Count = Annotated[int, Field(ge=1)]
Commas = BeforeValidator(_split_commas)


class Group(BaseModel):
    """Settings that refuse unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Data(Group):
    """Where the text is."""

    dir: Path | None = Field(
        default=None, description="A folder of train, dev, test and mono files named NAME.LANG."
    )
    files: dict[str, dict[str, Path]] = Field(
        default={}, description="data.files.NAME.LANG is the path of one file, wherever it lies."
    )
    corpus: Path | None = Field(
        default=None,
        description="A TMX, PO, TSV, CSV or JSONL file, or a folder of them, to split into sets.",
    )
    columns: Annotated[tuple[str, str] | None, Commas] = Field(
        default=None, description="The headings, keys or numbers of source and target in those."
    )
    held_out: Count | None = Field(
        default=None, description="Pairs drawn for dev and for test. Default: 5%, at most 2,000."
    )
    tests: Annotated[tuple[SetName, ...], Commas] = Field(
        default=("test",), description="The sets to translate and score besides dev."
    )
    demo: bool = Field(
        default=False, description="Use the demo's corpus when no other text is given."
    )
    accept: Annotated[tuple[Alarm, ...], Commas] = Field(
        default=(), description="Alarms to overrule: any of slip, languages and overlap."
    )


class Text(Group):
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


class Smt(Group):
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


class BaseRecipe(Group):
    """The keys of every recipe."""

    version: int = Field(default=1, ge=1, le=FORMAT_VERSION, description="Of the recipe format.")
    kind: str = Field(default="wmt19", description="What to build. It decides the other keys.")
    source: Name = Field(description="Language code of the source, as in the files' names.")
    target: Name = Field(description="Language code of the target.")
    seed: int = Field(default=1, ge=0, lt=2**31, description="Seed of every random choice.")
    report: bool = Field(default=True, description="Write report.html and its plots.")
    data: Data = Data()

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if self.source == self.target:
            raise ValueError(f"source and target are both {self.source}. Name two languages.")
        if reserved := {"train", "mono"}.intersection(self.data.tests):
            raise ValueError(f"data.tests cannot hold {min(reserved)}, which is training text.")
        return self

    @property
    def scored_sets(self) -> list[str]:
        """Dev, then the test sets."""
        return list(dict.fromkeys(["dev", *self.data.tests]))
