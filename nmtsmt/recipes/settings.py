"""The keys of a recipe that belong to no part, and the types that all keys use."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from nmtsmt.core.errors import InputError
from nmtsmt.system.description import NEAR_MATCH
from nmtsmt.text.faults.alarms import Alarm


def _split_commas(value: Any) -> Any:
    """``a,b`` and ``a`` stand for ``[a, b]`` and ``[a]``."""
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


def _one_or_more(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _usable_pattern(pattern: str) -> str:
    from nmtsmt.text.fidelity.spans import SpanFinder

    try:
        SpanFinder(None, None, [pattern])
    except InputError as error:
        raise ValueError(str(error)) from None
    return pattern


FORMAT_VERSION = 1

Kind = Literal["wmt19", "wmt23", "usmt"]
KINDS = get_args(Kind)
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
SetName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
Count = Annotated[int, Field(ge=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]
ComponentName = Annotated[str, Field(pattern=r"^([A-Za-z0-9][A-Za-z0-9_-]*|\w+(\.\w+)*:\w+)$")]
"""A name, or ``module:Class``."""
Pattern = Annotated[str, AfterValidator(_usable_pattern)]
Commas = BeforeValidator(_split_commas)


class Group(BaseModel):
    """Settings that refuse unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Data(Group):
    """Where the text is."""

    dir: UserPath | None = Field(
        default=None, description="A folder of train, dev, test and mono files named NAME.LANG."
    )
    files: dict[str, dict[str, UserPath]] = Field(
        default={}, description="data.files.NAME.LANG is the path of one file, wherever it lies."
    )
    corpus: UserPath | None = Field(
        default=None,
        description="A TMX, XLIFF, PO, TSV, CSV or JSONL file, or a folder of them, to split.",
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
    tuning: SetName = Field(
        default="dev", description="The set that selectors are fitted on. No model trains on it."
    )
    references: dict[SetName, Annotated[tuple[UserPath, ...], BeforeValidator(_one_or_more)]] = (
        Field(
            default={},
            description="data.references.NAME is a further reference of a set, or a list.",
        )
    )
    demo: bool = Field(
        default=False, description="Use the demo's corpus when no other text is given."
    )
    accept: Annotated[tuple[Alarm, ...], Commas] = Field(
        default=(), description="Alarms to overrule: any of slip, languages and overlap."
    )


class BaseRecipe(Group):
    """The keys of every recipe."""

    version: int = Field(default=1, ge=1, le=FORMAT_VERSION, description="Of the recipe format.")
    kind: Kind = Field(default="wmt19", description="The preset: wmt19, wmt23 or usmt.")
    source: Name = Field(description="Language code of the source, as in the files' names.")
    target: Name = Field(description="Language code of the target.")
    seed: int = Field(default=1, ge=0, lt=2**31, description="Seed of every random choice.")
    seeds: int = Field(
        default=1, ge=1, le=100, description="Runs with successive seeds, for a mean and a spread."
    )
    report: bool = Field(default=True, description="Write report.html and its plots.")
    checks: bool = Field(
        default=True, description="A candidate that fails [a check](checks.md) loses to the others."
    )
    protect: Annotated[tuple[Pattern, ...], BeforeValidator(_one_or_more)] = Field(
        default=(), description="Regular expressions for more [text to keep as it is](checks.md)."
    )
    glossary: UserPath | None = Field(
        default=None,
        description="A table of [terms and their translations](translating.md#glossaries).",
    )
    memory: UserPath | None = Field(
        default=None, description="A [translation memory](translating.md#translation-memories)."
    )
    remember: bool = Field(default=False, description="Add the training text to the memory.")
    near_match: float | None = Field(
        default=NEAR_MATCH,
        gt=0,
        le=1,
        description="The least likeness of a match that is mended; null: only exact matches.",
    )
    data: Data = Data()

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if self.source == self.target:
            raise ValueError(f"source and target are both {self.source}. Name two languages.")
        for key, names in {"tests": self.data.tests, "tuning": [self.data.tuning]}.items():
            if reserved := {"train", "mono"}.intersection(names):
                raise ValueError(f"data.{key} cannot hold {min(reserved)}, which is training text.")
        if other := set(self.data.references) - set(self.scored_sets):
            raise ValueError(f"data.references.{min(other)} is not of dev or a test set.")
        return self

    @property
    def scored_sets(self) -> list[str]:
        """Dev, the tuning set, then the test sets."""
        return list(dict.fromkeys(["dev", self.data.tuning, *self.data.tests]))
