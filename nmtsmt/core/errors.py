"""The errors that reach a user as one plain message."""

import errno
import importlib
import re
from importlib.util import find_spec
from os import PathLike
from types import ModuleType

# As torch's allocator, CUDA itself, NCCL, CTranslate2 and Marian put it; then cuBLAS and its kin.
_GPU_FULL = re.compile(r"\b(?i:cuda|hip)\b.{0,30}out of memory|\b(CU|HIP)[A-Z_]+_ALLOC_FAILED")
_GPU_REMEDY = (
    "the GPU has run out of memory. Stop other programs that use it, make the batches, beams or "
    "lists smaller, or set the device to cpu. In training, lower batch_tokens and raise accumulate."
)
# A message may repeat an address as it was typed.
_CREDENTIALS = re.compile(r"(?<=://)[^\s/]+@")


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
        message = f"{message.rstrip('.')}. {remedy}" if remedy else message
        super().__init__(_CREDENTIALS.sub("***@", message))


class UnusedOptionError(InputError):
    """An option, or the keyword of that name, is given where it can have no effect."""

    def __init__(self, option: str, reason: str, remedy: str = "Leave it out.") -> None:
        super().__init__(f"{option} has no effect {reason}", remedy=remedy)


class MissingDependencyError(NmtsmtError):
    """An optional package, program or device is needed and absent."""


class ProgramError(NmtsmtError):
    """An outside program or a pipeline step failed."""


class GpuMemoryError(ProgramError):
    """A GPU's memory has run out, in whichever library or process."""

    def __init__(self, message: str = _GPU_REMEDY) -> None:
        super().__init__(message)


def is_gpu_full(failure: BaseException | str) -> bool:
    """Whether a library's error, or a program's last messages, say that GPU memory has run out.

    Only torch's own allocator has a class for it. All are kinds of RuntimeError.
    """
    return isinstance(failure, RuntimeError | str) and bool(_GPU_FULL.search(str(failure)))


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
