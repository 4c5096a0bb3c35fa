"""The one way to parse the YAML of a model that someone else may have written."""

from typing import Any

import yaml

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_whole

MAX_YAML_DEPTH = 100
MAX_YAML_BYTES = 64 << 20
MAX_ALIASED_VALUES = 10_000

_TOO_DEEP = f"its YAML is nested more than {MAX_YAML_DEPTH} levels deep"
_TEXT_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_SAFE_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def parse_yaml(text: str | bytes, path: StrPath, *, typed: bool = True) -> Any:
    """Parse within the limits, raising ``yaml.YAMLError`` for anything else that is wrong.

    Unless ``typed``, every scalar stays a string: ``no``, ``null`` and ``12`` may be words.
    """
    try:
        _check_limits(text, path)
    except yaml.MarkedYAMLError as error:
        if "nesting" in str(error.problem):  # libyaml looks ahead, and may meet its own limit.
            raise InputError(_TOO_DEEP, path=path) from None
        raise
    try:
        return yaml.load(text, _SAFE_LOADER if typed else _TEXT_LOADER)
    except (ValueError, LookupError, AttributeError, OverflowError) as error:
        raise yaml.YAMLError(f"a value does not fit its type ({error})") from None


def read_yaml(path: StrPath, *, typed: bool = True) -> Any:
    """Parse a UTF-8 file."""
    return parse_yaml("\n".join(read_whole(path, MAX_YAML_BYTES, "utf-8")), path, typed=typed)


def _check_limits(text: str | bytes, path: StrPath) -> None:
    """Deep nesting overflows libyaml's stack, and aliases can multiply a few lines without end."""
    values = aliased = 0
    sizes: dict[str | None, int] = {}
    unclosed: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _TEXT_LOADER):
        cause = None
        if isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1
            values += 1
        elif isinstance(event, yaml.CollectionStartEvent):
            sizes[event.anchor] = MAX_ALIASED_VALUES + 1  # An alias inside it would be endless.
            unclosed.append((event.anchor, values))
            values += 1
            if len(unclosed) > MAX_YAML_DEPTH:
                cause = _TOO_DEEP
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unclosed.pop()
            sizes[anchor] = values - before
        elif isinstance(event, yaml.AliasEvent):
            values += sizes.get(event.anchor, 0)
            aliased += sizes.get(event.anchor, 0)
            if aliased > MAX_ALIASED_VALUES:
                cause = f"its YAML aliases stand for more than {MAX_ALIASED_VALUES:,} values"
        if cause:
            mark = event.start_mark
            raise InputError(cause, path=path, line=mark.line + 1 if mark else None)
