"""The selection part: the built-in selectors, and the features that need no trained model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import Field, field_serializer

from nmtsmt.core.cpus import half_of_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.features.settings import LexicalSettings
from nmtsmt.nmt.settings import Device
from nmtsmt.pipeline.step import Cost, on_device
from nmtsmt.recipes.costs import computing, per_word
from nmtsmt.recipes.parts.base import Offer, Part, taken
from nmtsmt.recipes.parts.nmt import ENSEMBLE
from nmtsmt.recipes.settings import Commas, ComponentName, Count, Group
from nmtsmt.recipes.sizes import Size
from nmtsmt.selection.drnmt.settings import LengthUnit
from nmtsmt.selection.mbr.terms import parse_term, with_model
from nmtsmt.system.description import (
    COMBINED,
    SHORTLIST_FILE,
    SPLICE,
    WEIGHTS_FILE,
    SelectorSpec,
    Spec,
)
from nmtsmt.tuning import OPTIMIZERS

FEATURES = (
    *("L2R", "R2L", "LEX", "LM", "LEN", "SMT", "CONSENSUS", "REPEATS"),
    *("MBR", "DRNMT", "QE", "JUDGE", "MEMORY", "KNN"),
)
LINEAR = ("kbmira", "mert", "pro", "linear")
TWO_STAGE = "two-stage"
SELECTORS = (*LINEAR, "mbr", "quality", "learned", "fused", "drnmt", TWO_STAGE)
OWN_FEATURES = {"mbr": ("MBR",), "drnmt": ("DRNMT",), TWO_STAGE: ("DRNMT",)}
"""The selectors that do not read ``rerank.features``."""

WHOLE = "whole"
"""Where a run publishes shortlists, this folder beside them has the whole lists."""
TRIMMING_SEEDS = 3
_COMET_WEIGHTS = 3e8


class Rerank(Group):
    """How the lists are scored and combined."""

    features: Annotated[tuple[ComponentName, ...], Commas] = Field(
        default=FEATURES[:5],
        min_length=1,
        description=f"Any of {', '.join(FEATURES)}, and plug-ins.",
    )
    splices: int = Field(
        default=0,
        ge=0,
        description="More candidates: the first generator's translation with a span of another's.",
    )
    shortlist: int = Field(
        default=0,
        ge=0,
        description="Rows that cheap features keep for the neural ones to score; 0 for all.",
    )
    tolerance: float = Field(
        default=0,
        ge=0,
        allow_inf_nan=False,
        description="Points on dev to give up by leaving out neural generators and features.",
    )
    per_subword: bool = Field(default=False, description="Divide L2R and R2L by the length.")
    lex: LexicalSettings = LexicalSettings()
    optimizer: str = Field(
        default="kbmira",
        description="The default selector's: kbmira, mert, pro, risk or a plug-in.",
    )
    metric: Literal["bleu", "chrf"] = Field(
        default="bleu", description="What tuning maximises, and the best system is chosen by."
    )
    ablation_seeds: int = Field(
        default=3, ge=0, description="Tunings of each setting in the report's ablation; 0 for none."
    )
    held_out: int = Field(
        default=0,
        ge=0,
        description="Pairs kept from the generators, to make DrNMT's lists; 0: it uses them all.",
    )
    shards: Count = Field(default=1, description="Steps that make those lists.")
    utility: Annotated[tuple[str, ...], Commas] = Field(
        default=("chrf",), min_length=1, description="Of MBR, each as NAME[:MODEL][=WEIGHT]."
    )
    kbmira: bool = Field(default=False, description="Add kbmira to the selectors.")

    @field_serializer("utility")
    def _without_places(self, utility: tuple[str, ...]) -> list[str]:
        names = (path and path.resolve().name for path in map(_local_model, utility))
        return list(map(with_model, utility, names))


def _local_model(term: str) -> Path | None:
    """A utility's model, if that is a path on this machine."""
    model = parse_term(term).model
    return path if model and (path := Path(model).expanduser()).exists() else None


def all_lists(settings: Rerank, generators: Sequence[Offer[Any]]) -> list[str]:
    """The origins of the merged list. One generator has none to take spans from."""
    names = [offer.spec.name for offer in generators]
    return [*names, SPLICE] if settings.splices and len(names) > 1 else names


def plan_selection(
    settings: Rerank,
    names: Sequence[str],
    generators: Sequence[Offer[Any]],
    view: str,
    length_unit: LengthUnit | None,
    device: Device,
) -> Part:
    """Offer the built-in ones among these selectors. ``view`` is that of the plain features."""
    own, lists = [offer.spec.name for offer in generators], all_lists(settings, generators)
    mbr = _plan_mbr(settings.utility, device)
    part = Part(features={"MBR": [mbr]})
    for kind in ("LEN", "REPEATS", "CONSENSUS"):
        feature = Spec(kind=kind, name=kind, view=view)
        part.features[kind] = [Offer(feature, cost=lambda rows: per_word(rows, 2, disk=2))]

    def add(name: str, kind: str, among: Sequence[str], **fields: Any) -> None:
        spec = SelectorSpec(kind=kind, name=name, lists=tuple(among), **fields)
        files, needs = (mbr.files, mbr.needs) if kind == TWO_STAGE else ({}, {})
        needs = {"memory_gib": 2, **needs}
        part.selectors[name] = Offer(spec, files, _selecting, needs, linear=kind == "linear")

    for number, name in enumerate(name for name in names if name in (*LINEAR, COMBINED)):
        optimizer = settings.optimizer if name in ("linear", COMBINED) else name
        OPTIMIZERS.get(optimizer)
        tuning = {"optimizer": optimizer, "metric": settings.metric}
        indicators = {"indicators": len(lists) > 1 and any(o.indicator for o in generators)}
        place = f"{name}/{WEIGHTS_FILE}" if number else WEIGHTS_FILE
        add(name, "linear", lists, files={"weights": place}, settings=tuning | indicators)
    add("mbr", "mbr", lists)
    add("quality", "quality", lists)
    add("learned", "learned", lists, settings={"metric": settings.metric})
    add("fused", "learned", lists, settings={"metric": settings.metric, "fuse": True})
    unit = {"length_unit": length_unit}
    add("drnmt", "drnmt", [ENSEMBLE if ENSEMBLE in own else own[0]], settings=unit)
    add(TWO_STAGE, TWO_STAGE, own, files=mbr.spec.files, settings=mbr.spec.settings | unit)
    return part


def with_shortlist(
    selector: Offer[SelectorSpec], size: int, features: Sequence[Offer[Spec]]
) -> Offer[SelectorSpec]:
    """A linear selector with a first pass, if it reads both cheap and costly ones of these."""
    spec = selector.spec
    costly = [o.spec.name for o in features if o.costly and o.spec.name in spec.features]
    if not selector.linear or not size or len(costly) in (0, len(spec.features)):
        return selector
    place = PurePosixPath(spec.places[0]).with_name(SHORTLIST_FILE).as_posix()
    spec = spec.model_copy(update={"files": {**spec.files, "first_pass": place}})
    spec = spec.with_settings({"costly": costly, "size": size})
    return replace(selector, spec=spec, first_pass=True)


def _selecting(rows: Size) -> Cost:
    return per_word(rows, 5, disk=0)


def _plan_mbr(utility: Sequence[str], device: Device) -> Offer[Spec]:
    """A model that is not on the hub is copied into the model folder."""
    terms, files = list(utility), {}
    for index, path in enumerate(map(_local_model, utility)):
        if path and not path.is_dir():
            raise InputError("is a file", path=path, remedy="Name its folder in rerank.utility.")
        if path:
            place = f"utility{index + 1}"
            terms[index], files[place] = with_model(terms[index], f"./{place}"), taken(place, path)
    places = {"models": {f"./{place}": place for place in files}}
    spec = Spec(kind="MBR", name="MBR", files={**places}, settings={"utility": terms})
    if {parse_term(term).name for term in terms} <= {"bleu", "chrf"}:
        return Offer(spec, files, lambda rows: per_word(rows, 5, disk=2))
    needs = {"threads": half_of_cpus(), "memory_gib": 3, **on_device(device)}
    return Offer(
        spec, files, lambda rows: computing(2 * _COMET_WEIGHTS * rows.words), needs, preload=True
    )
