"""Checking the choice of a device before any work. Only ``cuda`` makes this import torch."""

from typing import get_args

from nmtsmt.core.errors import InputError, UnusedOptionError
from nmtsmt.nmt.settings import Device
from nmtsmt.pipeline.gpus import driver_gpus


def check_device(device: Device, *, marian: bool = False) -> None:
    """Stop unless models can be loaded there. ``marian`` needs a GPU, but no torch that has one."""
    if device not in get_args(Device):
        raise InputError(f"there is no device called {device!r}", remedy="Give auto, cpu or cuda.")
    if device == "cuda" and not (marian and driver_gpus()):
        from nmtsmt.nmt.runtime import choose_device

        choose_device(device)


def check_no_gpu_asked(device: Device, reason: str) -> None:
    """For work without a neural model, which is done on the CPU whatever is asked."""
    if device == "cuda":
        raise UnusedOptionError("--device cuda", reason)
    check_device(device)
