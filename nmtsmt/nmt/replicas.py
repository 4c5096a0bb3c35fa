"""Data-parallel training with torch.distributed: a process for each GPU, or several on the CPU.

The first process has the data, the optimiser and the checkpoints. For each update it broadcasts the
weights, hands out the batches, and receives the sum of the gradients. The others keep no state.
Between updates they wait on a pipe, so a long validation cannot time out, and either side notices
at once if the other is gone.
"""

import io
import os
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor, distributed

from nmtsmt.core.errors import GpuMemoryError, ProgramError, is_gpu_full
from nmtsmt.nmt.architecture import Architecture
from nmtsmt.nmt.corpus import Batch
from nmtsmt.nmt.gradients import Backpropagator, SeededBatches
from nmtsmt.nmt.runtime import computing
from nmtsmt.nmt.settings import ModelSettings, TrainingSettings

_LAST_LINES = 12


class _Follower:
    """One of the other processes, as the first sees it."""

    def __init__(self, rank: int, folder: Path) -> None:
        self._rank = rank
        self._log = folder / f"{rank}.log"
        self._pipe, theirs = Pipe()
        with theirs, self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            )

    def send(self, message: Any) -> None:
        with self._alive():
            _send(self._pipe, message)

    def receive(self) -> Any:
        with self._alive():
            return _receive(self._pipe)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._pipe.close()

    @contextmanager
    def _alive(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, OSError):
            fault = f"Replica {self._rank + 1} ended with status {self._process.wait()}."
            if is_gpu_full(log := self._log.read_text(errors="replace")):
                raise GpuMemoryError from None
            last = log.splitlines()[-_LAST_LINES:]
            ending = " Its last messages:" if last else " It may have run out of memory."
            raise ProgramError("\n  ".join([fault + ending, *last])) from None


class Replicas:
    """Computes gradients as one ``Backpropagator`` does, with the batches dealt out in turn."""

    def __init__(self, own: Backpropagator, followers: Sequence[_Follower]) -> None:
        self._own = own
        self._followers = followers

    def run(self, batches: SeededBatches, scale: float) -> float:
        """Give the weights the gradient of ``scale`` times the loss; return the cross-entropy."""
        own, count = self._own, len(self._followers) + 1
        if count == 1:
            return own.run(batches, scale)
        shares = [dict(list(batches.items())[rank::count]) for rank in range(count)]
        for follower, share in zip(self._followers, shares[1:], strict=True):
            follower.send(({seed: vars(batch) for seed, batch in share.items()}, scale))
        for follower in self._followers:
            follower.receive()
        distributed.broadcast(_joined(own.weights), 0)
        loss = own.run(shares[0], scale) + sum(other.receive() for other in self._followers)
        distributed.reduce(total := _joined(own.gradients()), 0)
        _fill(own.gradients(), total)
        return loss


@contextmanager
def replicated(own: Backpropagator, threads: int) -> Iterator[Replicas]:
    """Start the processes that the settings ask for besides this one, each on ``threads``."""
    count, architecture = own.settings.replicas, own.network.architecture
    if count == 1:
        yield Replicas(own, [])
        return
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="nmtsmt-replicas-")))
        stack.enter_context(_on_loopback())
        job = {
            "architecture": vars(architecture) | {"settings": architecture.settings.model_dump()},
            "settings": own.settings.model_dump(),
            "device": own.network.device.type,
            "store": str(folder / "store"),
            "threads": threads,
        }
        followers = []
        for rank in range(1, count):
            followers.append(follower := _Follower(rank, folder))
            stack.callback(follower.stop)
            follower.send(job | {"rank": rank})
        for follower in followers:
            follower.receive()
        _join(own, str(job["store"]), 0)
        stack.callback(distributed.destroy_process_group)
        yield Replicas(own, followers)


def _follow(pipe: Connection) -> None:
    """Work for the first process until it is gone. Each exchange is announced on the pipe."""
    job = _receive(pipe)
    device = torch.device("cuda", job["rank"]) if job["device"] == "cuda" else torch.device("cpu")
    if device.type == "cuda":
        torch.cuda.set_device(device)
    fields = job["architecture"]
    architecture = Architecture(**fields | {"settings": ModelSettings(**fields["settings"])})
    shapes = architecture.shapes()
    weights = {name: torch.empty(shape, device=device) for name, shape in shapes.items()}
    own = Backpropagator(architecture, TrainingSettings(**job["settings"]), weights)
    buffer = _joined(own.weights)
    _send(pipe, None)
    _join(own, job["store"], job["rank"])
    with computing(job["threads"]):
        while True:
            share, scale = _receive(pipe)
            _send(pipe, None)
            distributed.broadcast(buffer, 0)
            _fill(own.weights, buffer)
            _send(pipe, own.run({seed: Batch(**parts) for seed, parts in share.items()}, scale))
            distributed.reduce(_joined(own.gradients()), 0)


def _join(own: Backpropagator, store: str, rank: int) -> None:
    count, hook = own.settings.replicas, sys.excepthook
    distributed.init_process_group(
        "nccl" if own.network.device.type == "cuda" else "gloo",
        store=distributed.FileStore(store, count),  # type: ignore[attr-defined]
        rank=rank,
        world_size=count,
    )
    sys.excepthook = hook  # torch has replaced it, for good.


@contextmanager
def _on_loopback() -> Iterator[None]:
    """By default, gloo and NCCL listen on an interface that other machines can reach."""
    names = ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME")
    before = {name: os.environ[name] for name in names if name in os.environ}
    loopback = next(name for _, name in socket.if_nameindex() if name in ("lo", "lo0"))
    os.environ.update(dict.fromkeys(names, loopback))
    try:
        yield
    finally:
        for name in names:
            del os.environ[name]
        os.environ.update(before)


def _joined(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


def _fill(tensors: Sequence[Tensor], joined: Tensor) -> None:
    parts = joined.split([tensor.numel() for tensor in tensors])
    for tensor, part in zip(tensors, parts, strict=True):
        tensor.detach().copy_(part.view(tensor.shape))


def _send(pipe: Connection, message: Any) -> None:
    torch.save(message, stream := io.BytesIO())
    pipe.send_bytes(stream.getvalue())


def _receive(pipe: Connection) -> Any:
    return torch.load(io.BytesIO(pipe.recv_bytes()), weights_only=True)


if __name__ == "__main__":
    _follow(Connection(int(sys.argv[1])))
