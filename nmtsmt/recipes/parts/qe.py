"""The QE part: a reference-free quality model, as the feature QE."""

import re
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from nmtsmt.core.cpus import half_of_cpus
from nmtsmt.core.errors import InputError, require_installed
from nmtsmt.core.folders import is_hub_name
from nmtsmt.core.listing import files_under
from nmtsmt.features.settings import DEFAULT_QE_MODEL
from nmtsmt.nmt.settings import Device
from nmtsmt.pipeline.resources import GIB
from nmtsmt.pipeline.step import Cost, on_device
from nmtsmt.recipes.costs import computing, per_word
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.parts.base import EARLY, Offer, Part
from nmtsmt.recipes.settings import Group, UserPath
from nmtsmt.recipes.sizes import Size
from nmtsmt.recipes.steps import Steps
from nmtsmt.system.description import Spec

FEATURE = "QE"
_PLACE = "qe"
# The weights of a published model, by a word in its name.
_WEIGHTS = {"xxl": 1.2e10, "xl": 3.6e9, "metricx": 1.2e9, "": 5.7e8}
# Of those, the share that each token meets: the rest are embeddings, or a decoder that runs once.
_SHARE_AT_WORK = 0.4
# A row is read together with its source.
_TOKENS_PER_WORD = 2.8


class Qe(Group):
    """The model of the feature QE."""

    model: UserPath | None = Field(
        default=None, description="The folder of [QE's model](reranking.md#quality-estimation)."
    )
    hub: str | None = Field(
        default=None, description=f"Or its name on the hub. Default: {DEFAULT_QE_MODEL}."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.model and self.hub is not None:
            raise ValueError("give either hub or model, not both.")
        if self.hub is not None and not is_hub_name(self.hub):
            raise ValueError(f"hub is OWNER/NAME, not {self.hub!r}. Give a folder as qe.model.")
        return self


def plan_qe(settings: Qe, device: Device) -> Part:
    """The model is fetched and loaded before all else, so that a fault stops the run at once."""
    require_installed("transformers", extra="hf", purpose="The feature QE")
    weights = _weights(settings)
    imported = Steps(needs={"priority": EARLY})(
        "qe.import",
        import_qe,
        Cost(10, 4 * weights),
        model=settings.model or settings.hub or DEFAULT_QE_MODEL,
    )

    def cost(rows: Size) -> Cost:
        flops = 2 * _SHARE_AT_WORK * weights * _TOKENS_PER_WORD * rows.words
        return computing(flops) + per_word(rows, 2, disk=2)

    spec = Spec(kind=FEATURE, name=FEATURE, files={"model": _PLACE})
    needs = {"threads": half_of_cpus(), "memory_gib": 1 + 4 * weights / GIB, **on_device(device)}
    offer = Offer(spec, {_PLACE: imported / "."}, cost, needs, preload=True, costly=True)
    return Part(features={FEATURE: [offer]})


def _weights(settings: Qe) -> float:
    if settings.model is None:
        words = ["", *re.split(r"\W", (settings.hub or DEFAULT_QE_MODEL).lower())]
        return next(count for word, count in _WEIGHTS.items() if word in words)
    if not settings.model.is_dir():
        remedy = "Set qe.model to the model's whole folder, or give a name on the hub as qe.hub."
        raise InputError("there is no such folder", path=settings.model, remedy=remedy)
    return sum(file.stat().st_size for file in files_under(settings.model).values()) / 4


def import_qe(out: Path, model: Path | str) -> None:
    """Copy a model with its tokeniser, so that the model folder needs no network."""
    from nmtsmt.selection.qe.loading import qe_files

    for name, file in qe_files(model).items():
        link_files(file, out / name, link=False)
