"""Choosing the device and number format, and setting up the process for them."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from nmtsmt.core.errors import MissingDependencyError
from nmtsmt.nmt.settings import Device, Precision

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_CPU_INFO = Path("/proc/cpuinfo")


def choose_device(name: Device, replicas: int = 1) -> torch.device:
    """The device that a setting means on this machine. Each replica needs a GPU of its own."""
    found = 0 if name == "cpu" else _usable_gpus()
    if name == "cuda" and not found:
        raise MissingDependencyError(
            "The device is set to cuda, but torch finds no GPU. "
            "Install a CUDA build of torch, or set the device to cpu or auto."
        )
    if not found:
        return torch.device("cpu")
    if found < replicas:
        raise MissingDependencyError(
            f"{replicas} replicas need as many GPUs, and torch finds {found}. "
            "Lower nmt.training.replicas; the updates stay the same."
        )
    return torch.device("cuda")


def _usable_gpus() -> int:
    """``device_count`` alone also counts GPUs whose driver is too old for this torch."""
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def choose_precision(name: Precision, device: torch.device) -> torch.dtype:
    """The format of training's products. Emulating a short one is slower than float32."""
    if name != "auto":
        return getattr(torch, name)
    if device.type != "cuda":
        flags = _CPU_INFO.read_bytes() if _CPU_INFO.exists() else b""
        return torch.bfloat16 if b"avx512_bf16" in flags else torch.float32
    if torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    has_tensor_cores = torch.cuda.get_device_capability(device) >= (7, 0)
    return torch.float16 if has_tensor_cores else torch.float32


@contextmanager
def computing(threads: int | None) -> Iterator[None]:
    """Run torch on ``threads`` threads (None: as it is set), without slow denormal numbers."""
    if platform.libc_ver()[0] == "glibc":
        # By default each large tensor is mapped afresh, and page faults outweigh its arithmetic.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 512 << 20)
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)
