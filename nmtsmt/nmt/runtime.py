"""Choosing the device and number format, and setting up the process for them."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from nmtsmt.core.errors import MissingDependencyError
from nmtsmt.nmt.settings import Device

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def choose_device(name: Device) -> torch.device:
    """The device that a setting means on this machine."""
    if name == "cuda" and not torch.cuda.is_available():
        raise MissingDependencyError(
            "The device is set to cuda, but torch finds no GPU. "
            "Install a CUDA build of torch, or set the device to cpu or auto."
        )
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself; emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())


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
