"""Versioned JSON files that describe a stored model or result."""

import json
from typing import Any

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_lines
from nmtsmt.core.output import write_text


def write_manifest(path: StrPath, kind: str, version: int, content: dict[str, Any]) -> None:
    """Write ``content`` under a format name and version."""
    document = {"format": kind, "version": version, **content}
    write_text(path, json.dumps(document, indent=2, ensure_ascii=False) + "\n")


def read_manifest(path: StrPath, kind: str, version: int) -> dict[str, Any]:
    """Read a manifest of this kind whose version is at most ``version``."""
    remedy = f"Give a file that nmtsmt wrote in the format {kind!r}."
    try:
        document = json.loads("\n".join(read_lines(path, "utf-8")))
    except json.JSONDecodeError as error:
        raise InputError(
            f"not JSON ({error.msg})", path=path, line=error.lineno, remedy=remedy
        ) from None
    except (RecursionError, ValueError):
        raise InputError(
            "its nesting or one of its numbers is too large to read", path=path, remedy=remedy
        ) from None
    if not isinstance(document, dict) or document.get("format") != kind:
        raise InputError(f"its format is not {kind!r}", path=path, remedy=remedy)
    found = document.get("version")
    if not isinstance(found, int) or not 1 <= found <= version:
        raise InputError(
            f"it has format version {found}, and this nmtsmt reads up to version {version}",
            path=path,
            remedy="Upgrade nmtsmt.",
        )
    return document
