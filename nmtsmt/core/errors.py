"""The errors that reach a user as one plain message."""

import errno
import importlib
from importlib.util import find_spec
from os import PathLike
from types import ModuleType


class NmtsmtError(Exception):
    """A failure that is explained by its message alone."""


class InputError(NmtsmtError):
    """A mistake in a user's file or setting: where it is, its cause and its remedy."""

    def __init__(
        self,
        cause: str,
        *,
        path: str | PathLike[str] | None = None,
        line: int | None = None,
        remedy: str | None = None,
    ) -> None:
        place = [] if path is None else ["standard input" if str(path) == "-" else str(path)]
        if line is not None:
            place.append(f"line {line}")
        message = f"{', '.join(place)}: {cause}" if place else cause
        super().__init__(f"{message.rstrip('.')}. {remedy}" if remedy else message)


class MissingDependencyError(NmtsmtError):
    """An optional package, program or device is needed and absent."""


class ProgramError(NmtsmtError):
    """An outside program or a pipeline step failed."""


def is_disk_full(error: BaseException) -> bool:
    """Whether a write failed for want of space, under a quota or at a limit on file size."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional module, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingDependencyError(
            f"{purpose} needs the package {module}, which cannot be imported ({error}). "
            f'Install it from the nmtsmt checkout: pip install ".[{extra}]"'
        ) from error


def require_installed(*modules: str, extra: str, purpose: str) -> None:
    """As ``require``, without the time that importing takes if the modules are there."""
    for module in modules:
        if not find_spec(module):
            require(module, extra=extra, purpose=purpose)
