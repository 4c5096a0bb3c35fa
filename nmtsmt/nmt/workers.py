"""Batches side by side on the CPU.

Most operations of a search are too small for torch to split among threads, and it releases the GIL
while it computes. So each thread takes whole batches.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event
from typing import TypeVar

import torch

from nmtsmt.core.threads import ThreadPool
from nmtsmt.nmt.runtime import computing

T = TypeVar("T")
R = TypeVar("R")

_MAX_WORKERS = 4
"""More would contend for the GIL between operations, and each holds a batch in memory."""


def count_workers(device: torch.device, threads: int | None) -> int:
    """How many batches to compute at a time, so that each has the same number of threads."""
    if device.type == "cuda":
        return 1
    threads = threads or torch.get_num_threads()
    return max(range(1, _MAX_WORKERS + 1), key=lambda count: (threads - threads % count, count))


@contextmanager
def map_batches(
    work: Callable[[T, Event], R], batches: Sequence[T], workers: int, threads: int | None
) -> Iterator[Iterator[R]]:
    """The results of ``work`` in inference mode, in order. Its event is set to cancel it."""
    cancelled, workers = Event(), min(workers, len(batches))

    def run(batch: T) -> R:
        with torch.inference_mode():
            return work(batch, cancelled)

    with computing(threads):
        if workers < 2:
            yield map(run, batches)
            return
        each = torch.get_num_threads() // workers
        with ThreadPool(workers, lambda: _start_worker(each)) as pool:
            try:
                yield pool.map(run, batches)
            finally:
                cancelled.set()


def _start_worker(threads: int) -> None:
    """Both settings are thread-local."""
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
