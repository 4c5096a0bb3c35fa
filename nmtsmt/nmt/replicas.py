"""DistributedDataParallel training: a process for each GPU, or several on the CPU.

The first process has the data, validates and writes the checkpoints. It hands out each update's
batches, and then every process makes the same step. Between updates the others wait on a pipe, so
a long validation cannot time out, and either side notices at once if the other is gone.
"""

import io
import math
import os
import pkgutil
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor, distributed
from torch.nn.parallel import DistributedDataParallel

from nmtsmt.core.errors import GpuMemoryError, ProgramError, is_gpu_full
from nmtsmt.nmt.learner import Learner, Microbatch
from nmtsmt.nmt.runtime import computing

Step = Callable[[Sequence[Microbatch], float], float]
"""From an update's batches and learning rate to its loss."""

_LAST_LINES = 12
_SECONDS_TO_EXIT = 5


class _Follower:
    """One of the other processes, as the first sees it."""

    def __init__(self, rank: int, folder: Path) -> None:
        self._rank = rank
        self._log = folder / f"{rank}.log"
        self.pipe, theirs = Pipe()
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
            _send(self.pipe, message)

    def receive(self) -> Any:
        with self._alive():
            return _receive(self.pipe)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self.pipe.close()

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


@contextmanager
def replicated(learner: Learner) -> Iterator[Step]:
    """The learner's step, which meanwhile is shared with the task's other replicas."""
    if learner.task.config.replicas == 1:
        yield learner.step
        return
    with TemporaryDirectory(prefix="nmtsmt-replicas-") as folder, _on_loopback():
        job = {
            "task": learner.task.replica_spec(),
            "state": learner.state_dict(),
            "cuda": learner.device.type == "cuda",
            "store": str(Path(folder, "store")),
            "threads": torch.get_num_threads(),
        }
        with ExitStack() as stack:
            followers = []
            for rank in range(1, learner.task.config.replicas):
                followers.append(follower := _Follower(rank, Path(folder)))
                stack.callback(follower.stop)
                follower.send(job | {"rank": rank})
            _replies(followers)
            _join(learner, str(job["store"]), 0)
            try:
                yield partial(_step, learner, followers)
            except BaseException:
                stack.close()
                if not job["cuda"]:  # NCCL would wait for an exchange that is left unfinished.
                    distributed.destroy_process_group()
                raise
            distributed.destroy_process_group()


def _step(
    learner: Learner, followers: Sequence[_Follower], batches: Sequence[Microbatch], rate: float
) -> float:
    count = len(followers) + 1
    # The replicas' gradients are averaged, and one without a batch must still take part.
    scaled = [(batch, seed, factor * count) for batch, seed, factor in batches]
    own, *shares = (scaled[rank::count] or [(batches[0][0], 0, 0.0)] for rank in range(count))
    for follower, share in zip(followers, shares, strict=True):
        follower.send((share, rate))
    try:
        return learner.step(own, rate, lambda loss: math.fsum([*_replies(followers), loss]) / count)
    except RuntimeError:  # gloo reports only a closed connection, and the follower's log says why.
        _replies(followers, _SECONDS_TO_EXIT)
        raise


def _replies(followers: Sequence[_Follower], timeout: float | None = None) -> list[Any]:
    """A message from each, as they come: those that wait for a dead one send none."""
    pending: dict[Any, _Follower] = {follower.pipe: follower for follower in followers}
    replies = []
    while pending and (ready := wait(pending, timeout)):
        replies += [pending.pop(pipe).receive() for pipe in ready]
    return replies


def _follow(pipe: Connection) -> None:
    """Work for the first process until it is gone."""

    def report(loss: Tensor) -> float:
        _send(pipe, float(loss))
        return float(loss)

    job = _receive(pipe)
    if job["cuda"]:
        torch.cuda.set_device(job["rank"])
    with computing(job["threads"]):
        function, arguments = job["task"]
        learner = Learner(pkgutil.resolve_name(function)(**arguments))
        learner.load_state_dict(job.pop("state"))
        _send(pipe, None)
        _join(learner, job["store"], job["rank"])
        while True:
            batches, rate = _receive(pipe)
            learner.step(batches, rate, report)


def _join(learner: Learner, store: str, rank: int) -> None:
    count, hook = learner.task.config.replicas, sys.excepthook
    distributed.init_process_group(
        "nccl" if learner.device.type == "cuda" else "gloo",
        store=distributed.FileStore(store, count),  # type: ignore[attr-defined]
        rank=rank,
        world_size=count,
    )
    sys.excepthook = hook  # torch has replaced it, for good.
    learner.parallel = DistributedDataParallel(learner.task)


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


def _send(pipe: Connection, message: Any) -> None:
    torch.save(message, stream := io.BytesIO())
    pipe.send_bytes(stream.getvalue())


def _receive(pipe: Connection) -> Any:
    return torch.load(io.BytesIO(pipe.recv_bytes()), "cpu", weights_only=True)


if __name__ == "__main__":
    _follow(Connection(int(sys.argv[1])))
