"""What generators, features and selectors share: a class, made from settings and files.

Its constructor's parameters are its whole schema. Those of the type ``Path`` are its files, those
in ``CONTEXT`` are filled in, and the rest are its settings, which pydantic converts and checks.
"""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import ConfigDict, ValidationError, create_model

from nmtsmt.core.errors import InputError

T = TypeVar("T")

RAW, WORDS, PIECES = "raw", "words", "pieces"
"""The views of a text: as it is printed, tokenised and truecased, and split by SentencePiece."""
SUPPLIED = "supplied"
"""The view of a generator that reads the translations that the user gives in its name."""
CONTEXT = (
    *("name", "threads", "device", "seed", "checks"),
    *("source_language", "target_language", "llm_endpoints"),
)


def parameters(kind: Callable[..., object]) -> dict[str, inspect.Parameter]:
    """The constructor's named parameters."""
    listed = inspect.signature(kind, eval_str=True).parameters.values()
    return {p.name: p for p in listed if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}


def is_file(parameter: inspect.Parameter) -> bool:
    """Whether it takes a file or folder, or several."""

    def holds_path(annotation: object) -> bool:
        return annotation is Path or any(map(holds_path, get_args(annotation)))

    return holds_path(parameter.annotation)


def checked_arguments(
    kind: Callable[..., object], label: str, settings: Mapping[str, Any], files: Mapping[str, Any]
) -> dict[str, Any]:
    """The arguments as the constructor wants them. No setting can stand for a file."""
    own = {name: p for name, p in parameters(kind).items() if name not in CONTEXT}
    if misplaced := [name for name in settings if name in own and is_file(own[name])]:
        raise InputError(f"{label}: {misplaced[0]} is a file", remedy="Give it under files.")
    # A parameter's name, such as `copy` or `model_path`, need not suit a field.
    fields: dict[str, Any] = {f"field{number}": _field(p) for number, p in enumerate(own.values())}
    names = dict(zip(fields, own, strict=True))
    config = ConfigDict(extra="forbid", allow_inf_nan=False, alias_generator=names.__getitem__)
    try:
        checked = create_model("Spec", __config__=config, **fields)(**{**settings, **files})
    except ValidationError as failure:
        error = min(failure.errors(), key=lambda e: e["type"] != "extra_forbidden")
        raise InputError(
            f"{label}: {'.'.join(map(str, error['loc']))}: {error['msg']}",
            remedy=f"It takes: {', '.join(own) or 'nothing'}.",
        ) from None
    return {names[field]: getattr(checked, field) for field in checked.model_fields_set}


def _field(parameter: inspect.Parameter) -> tuple[Any, Any]:
    required, annotation = parameter.default is parameter.empty, parameter.annotation
    if annotation is parameter.empty:
        plain = isinstance(parameter.default, int | float | str)
        annotation = type(parameter.default) if plain else Any
    return annotation, ... if required else parameter.default


def build(
    kind: Callable[..., T],
    label: str,
    settings: Mapping[str, Any],
    files: Mapping[str, Any],
    context: Mapping[str, Any],
) -> T:
    """Make a component, with as much of the context as it asks for."""
    asked = {name: context[name] for name in parameters(kind) if name in context}
    return kind(**checked_arguments(kind, label, settings, files), **asked)
