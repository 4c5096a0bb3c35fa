"""One attempt at a step, described in JSON so that any process can run it."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from nmtsmt.core.errors import GpuMemoryError, InputError, MissingDependencyError

Event = dict[str, Any]
"""A message from a running job. Its ``kind`` is progress, warning, news or memory; or error,
files or exit, which together make up the outcome."""

EXPLAINED_ERRORS = (InputError, MissingDependencyError, GpuMemoryError)
"""Those that reach the user as they are, without the last lines of the job's log."""

_PATH, _MODEL = "$path", "$model"


@dataclass(frozen=True)
class Job:
    """What to call, where, and with which share of the machine. Paths are absolute.

    The file ``lock`` names the one ``attempt`` that may write to ``out``.
    """

    function: str
    arguments: dict[str, Any]
    encoding: str
    out: str
    scratch: str
    lock: str
    attempt: str
    log: str
    threads: int
    gpus: list[str]

    def claim(self) -> None:
        """Make this the current attempt. Any earlier one then ends itself, wherever it runs."""
        Path(self.lock).write_text(self.attempt)

    def revoke(self) -> None:
        """Have this attempt end itself."""
        with suppress(FileNotFoundError):
            os.truncate(self.lock, 0)

    def is_current(self) -> bool:
        """Whether this attempt may still write."""
        try:
            return Path(self.lock).read_text() == self.attempt
        except FileNotFoundError:
            return False


def import_name(definition: Callable[..., object] | str) -> str:
    """The ``module:name`` under which another process finds a function or class."""
    if isinstance(definition, str):
        return definition
    name = f"{definition.__module__}:{definition.__qualname__}"
    if name.startswith("__main__:") or "<" in name:
        raise ValueError(f"{name} must be defined at the top level of an importable module")
    return name


def encode_path(path: Path) -> dict[str, str]:
    """An input, as ``decode_argument`` reads it."""
    return {_PATH: str(path.absolute())}


def encode_setting(value: Any) -> Any:
    """JSON data for a setting, which may hold pydantic models."""
    if hasattr(value, "model_dump"):
        fields = value.model_dump(mode="json", by_alias=True, round_trip=True)
        return {_MODEL: import_name(type(value)), "fields": fields}
    if isinstance(value, Mapping) and all(isinstance(name, str) for name in value):
        return {name: encode_setting(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [encode_setting(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"the setting {value!r} is not JSON data or a pydantic model; paths are inputs")


def decode_argument(value: Any) -> Any:
    """The inverse of ``encode_path`` and ``encode_setting``."""
    if isinstance(value, list):
        return [decode_argument(item) for item in value]
    if not isinstance(value, dict):
        return value
    if _PATH in value:
        return Path(value[_PATH])
    if _MODEL in value:
        return resolve_name(value[_MODEL]).model_validate_json(json.dumps(value["fields"]))
    return {name: decode_argument(item) for name, item in value.items()}
