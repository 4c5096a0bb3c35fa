"""What a schema says about a dotted key."""

import difflib
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel

Key = tuple[str, ...]


def is_path(schema: type[BaseModel], key: Key) -> bool:
    """Whether a key's value names a file or folder."""
    return Path in _types(schema, key)


def suggest(schema: type[BaseModel], key: Key) -> str:
    """What the writer of an unknown key may have meant."""
    known = [name for kind in _types(schema, key[:-1]) for name in _fields(kind)]
    if close := difflib.get_close_matches(key[-1], known, n=1):
        return f"Did you mean {'.'.join([*key[:-1], close[0]])}?"
    return f"The keys there are: {', '.join(known)}."


def _types(kind: Any, key: Key) -> list[Any]:
    """The types that a key's value may have, where the whole has the type ``kind``."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return [found for option in arguments for found in _types(option, key)]
    if origin is Annotated:
        return _types(arguments[0], key)
    if origin is tuple and not key:
        return _types(arguments[0], key)
    if not key:
        return [kind]
    if origin is dict:
        return _types(arguments[1], key[1:])
    field = _fields(kind).get(key[0])
    return _types(field.annotation, key[1:]) if field else []


def _fields(kind: Any) -> dict[str, Any]:
    return getattr(kind, "model_fields", {})
