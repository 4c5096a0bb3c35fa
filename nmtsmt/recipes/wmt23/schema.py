"""The keys of a wmt23 recipe."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_serializer, model_validator

from nmtsmt.nmt.knn.settings import IndexSettings
from nmtsmt.nmt.settings import ModelSettings, TrainingSettings
from nmtsmt.recipes.common import BaseRecipe, Commas, Count, Group, Name
from nmtsmt.selection.drnmt.settings import DrnmtSettings
from nmtsmt.selection.mbr.decision import parse_term
from nmtsmt.system.staged.settings import CandidateSettings
from nmtsmt.system.staged.utility import with_model

Rate = Annotated[float, Field(ge=0, lt=1)]
Coverage = Annotated[float, Field(ge=0.98, le=1)]


class Text(Group):
    """What is kept of the training text, and how it is split."""

    language_filter: bool = Field(
        default=True, description="Drop pairs with a side in the wrong language."
    )
    language_model: Path | None = Field(
        default=None,
        description="A fastText identifier such as lid.176.bin; none: learn one for the two sides.",
    )
    language_confidence: float = Field(
        default=0, ge=0, le=1, description="The least probability of a wrong language that counts."
    )
    truecase: Annotated[tuple[Name, ...], Commas] = Field(
        default=(), description="Languages whose all-lower-case training lines get capitals."
    )
    pieces: Count = Field(default=16_000, description="Size of each SentencePiece model, at most.")
    pieces_of: dict[str, Count] = Field(
        default={}, description="text.pieces_of.LANG is another size for one language."
    )
    coverage: dict[str, Coverage] = Field(
        default={"ja": 0.9998},
        description="text.coverage.LANG is the share of its characters that get pieces; else 1.",
    )
    max_length: Count = Field(default=250, description="Drop pairs with more pieces on a side.")
    max_ratio: float = Field(default=2, ge=1, description="Drop pairs whose lengths differ more.")


class Variant(Group):
    """How one model differs from ``nmt.model`` and ``nmt.training``."""

    encoder_layers: Count | None = None
    decoder_layers: Count | None = None
    dropout: Rate | None = None
    attention_dropout: Rate | None = None
    initialisation: Literal["glorot", "copy"] | None = None

    def of(
        self, model: ModelSettings, training: TrainingSettings
    ) -> tuple[ModelSettings, TrainingSettings]:
        """The settings with these changes."""
        changes = self.model_dump(exclude_none=True)
        shape = {key: changes.pop(key) for key in ModelSettings.model_fields if key in changes}
        return model.model_copy(update=shape), training.model_copy(update=changes)


class Nmt(Group):
    """The models that generate."""

    engine: Literal["torch"] = Field(
        default="torch", description="Marian has neither kNN-MT nor averaged probabilities."
    )
    variants: tuple[Variant, ...] = Field(
        default=(Variant(),),
        min_length=1,
        description="A model for each entry. The first gives the keys and DrNMT's lists.",
    )
    threads: Count | None = Field(
        default=None, description="Threads for training one model; none: an equal share."
    )
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()

    @model_validator(mode="before")
    @classmethod
    def _refuse_marian(cls, values: object) -> object:
        if isinstance(values, dict) and values.get("engine") == "marian":
            raise ValueError(
                "Marian has no kNN-MT, no ensembles that average probabilities and no top-p "
                "sampling on CPU. Use nmt.engine=torch."
            )
        return values

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.model.tying in ("source", "all"):
            raise ValueError("each language has its own pieces, so model.tying is target or none.")
        return self


class Knn(Group):
    """The ensemble with kNN-MT. Where a key has several values, dev picks one."""

    enabled: bool = Field(default=True, description="Add this generator.")
    index: IndexSettings = IndexSettings()
    neighbours: Annotated[tuple[Count, ...], Commas] = Field(
        default=(64,), min_length=1, description="k, the keys that vote."
    )
    temperatures: Annotated[tuple[Annotated[float, Field(gt=0, le=1e9)], ...], Commas] = Field(
        default=(100,), min_length=1, description="Divides the squared distances."
    )
    weights: Annotated[tuple[Rate, ...], Commas] = Field(
        default=(0.1,), min_length=1, description="The neighbours' share of the probability."
    )


class Rerank(Group):
    """DrNMT's training lists, and the choice among the candidates."""

    held_out: int = Field(
        default=0,
        ge=0,
        description="Pairs kept from the generators, to make DrNMT's lists; 0: it uses them all.",
    )
    shards: Count = Field(default=1, description="Steps that make those lists.")
    utility: Annotated[tuple[str, ...], Commas] = Field(
        default=("comet",), min_length=1, description="Of MBR, each as NAME[:MODEL][=WEIGHT]."
    )
    kbmira: bool = Field(
        default=False, description="Add a system that weighs all scores of all lists by KB-MIRA."
    )

    @property
    def utility_models(self) -> list[Path | None]:
        """Each utility's model, if that is a path on this machine."""
        paths = (parse_term(term).model for term in self.utility)
        found = (Path(path).expanduser() if path else None for path in paths)
        return [path if path and path.exists() else None for path in found]

    @field_serializer("utility")
    def _without_places(self, utility: tuple[str, ...]) -> list[str]:
        names = (path and path.resolve().name for path in self.utility_models)
        return list(map(with_model, utility, names))


class Recipe(BaseRecipe):
    """All the keys."""

    text: Text = Text()
    nmt: Nmt = Nmt()
    knn: Knn = Knn()
    candidates: CandidateSettings = CandidateSettings()
    drnmt: DrnmtSettings = DrnmtSettings()
    rerank: Rerank = Rerank()

    @model_validator(mode="after")
    def _check(self) -> Self:
        width, subvectors = self.nmt.model.width, self.knn.index.subvectors
        if self.knn.enabled and width % subvectors:
            raise ValueError(
                f"knn.index.subvectors ({subvectors}) must divide nmt.model.width ({width})."
            )
        if "datastore" in self.data.tests:
            raise ValueError("data.tests cannot hold datastore, which is the text of kNN-MT.")
        return self
