"""The one way to parse JSON that someone else may have written."""

import json
from collections.abc import Iterator
from typing import Any

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_whole

MAX_JSON_DEPTH = 100
MAX_JSON_BYTES = 256 << 20


def parse_json(text: str, path: StrPath, *, line: int | None = None, remedy: str) -> Any:
    """Parse a whole file, or its line number ``line``. Every string in the result is valid text."""
    too_deep = f"its JSON is nested more than {MAX_JSON_DEPTH} levels deep"
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        cause, line = f"not JSON ({error.msg})", line or error.lineno
    except RecursionError:
        cause = too_deep
    except ValueError:
        cause = "one of its numbers has too many digits"
    else:
        if text.count("[") + text.count("{") > MAX_JSON_DEPTH and _is_too_deep(document):
            cause = too_deep
        elif "\\u" in text and not _is_text(document):
            cause = "it holds a NUL or half of a surrogate pair"
        else:
            return document
    raise InputError(cause, path=path, line=line, remedy=remedy)


def read_json(path: StrPath, *, remedy: str) -> Any:
    """Parse a UTF-8 file."""
    return parse_json("\n".join(read_whole(path, MAX_JSON_BYTES, "utf-8")), path, remedy=remedy)


def _levels(document: Any) -> Iterator[list[Any]]:
    """The keys and values at each depth, starting with the document itself."""
    level = [document]
    while level:
        yield level
        lists = (item for item in level if isinstance(item, list | dict))
        views = (item.values() for item in level if isinstance(item, dict))
        level = [child for children in (*lists, *views) for child in children]


def _is_too_deep(document: Any) -> bool:
    return any(
        depth >= MAX_JSON_DEPTH and any(isinstance(item, list | dict) for item in level)
        for depth, level in enumerate(_levels(document))
    )


def _is_text(document: Any) -> bool:
    strings = (item for level in _levels(document) for item in level if isinstance(item, str))
    try:
        return b"\0" not in "".join(strings).encode()
    except UnicodeEncodeError:
        return False
