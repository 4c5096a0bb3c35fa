"""Versioned JSON files that describe a stored model or result."""

import json
from typing import Any

from nmtsmt.core.errors import InputError
from nmtsmt.core.json_text import read_json
from nmtsmt.core.lines import StrPath
from nmtsmt.core.output import write_text


def write_manifest(path: StrPath, kind: str, version: int, content: dict[str, Any]) -> None:
    """Write ``content`` under a format name and version."""
    document = {"format": kind, "version": version, **content}
    write_text(path, json.dumps(document, indent=2, ensure_ascii=False) + "\n")


def read_manifest(path: StrPath, kind: str, version: int) -> dict[str, Any]:
    """Read a manifest of this kind whose version is at most ``version``."""
    remedy = f"Give a file that nmtsmt wrote in the format {kind!r}."
    document = read_json(path, remedy=remedy)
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
