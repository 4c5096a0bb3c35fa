"""What a recipe's ``when`` blocks can depend on: the engines, parts, tuning and the languages."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from nmtsmt.core.kinship import are_close
from nmtsmt.core.languages import base_language
from nmtsmt.recipes.parts.nmt import Nmt
from nmtsmt.recipes.parts.smt_plans import Smt
from nmtsmt.text.spacing import UNSPACED_LANGUAGES

_ENGINES = {"smt": Smt.model_fields["engine"], "nmt": Nmt.model_fields["engine"]}
_SWITCHES = {"smt": False, "knn": True}
_SIDES = ("source", "target")

CONDITIONS = [
    *(
        f"{group}.engine={name}"
        for group, field in _ENGINES.items()
        for name in get_args(field.annotation)
    ),
    *(f"{group}.enabled={str(value).lower()}" for group, value in _SWITCHES.items()),
    "tune_on=round-trip",
    "languages=close",
    "languages=distant",
    *(f"{side}=unspaced" for side in _SIDES),
]


def conditions_met(settings: Mapping[str, Any]) -> list[str]:
    """The conditions that hold for nested settings, which need not be valid yet."""
    groups = {name: group for name, group in settings.items() if isinstance(group, dict)}
    codes = {side: str(settings.get(side)) for side in _SIDES}
    return [
        *(
            f"{name}.engine={groups.get(name, {}).get('engine', field.default)}"
            for name, field in _ENGINES.items()
        ),
        *(
            f"{name}.enabled={str(value).lower()}"
            for name, value in _SWITCHES.items()
            if _as_bool(groups.get(name, {}).get("enabled")) == value
        ),
        *(["tune_on=round-trip"] if settings.get("tune_on") == "round-trip" else []),
        "languages=close" if are_close(*codes.values()) else "languages=distant",
        *(
            f"{side}=unspaced"
            for side in _SIDES
            if base_language(codes[side]) in UNSPACED_LANGUAGES
        ),
    ]


def _as_bool(value: object) -> bool | None:
    with suppress(ValidationError):
        return TypeAdapter(bool).validate_python(value)
    return None
