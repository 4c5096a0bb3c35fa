"""A pool of threads that Ctrl-C can leave at any moment.

``concurrent.futures`` takes its locks in Python code. A ``KeyboardInterrupt`` just then leaves one
held, and the pool waits for ever for the worker that needs it. ``SimpleQueue`` has no such moment.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, Self, TypeVar

R = TypeVar("R")


class ThreadPool:
    """Each thread first calls ``start``. On exit, running calls end and the rest are dropped."""

    def __init__(self, threads: int, start: Callable[[], None] = lambda: None) -> None:
        if threads < 1:
            raise ValueError(f"a pool needs at least one thread, not {threads}")
        self._size, self._start, self._closed = threads, start, False
        self._calls: SimpleQueue[tuple[Callable[[], Any], SimpleQueue] | None] = SimpleQueue()
        self._threads: list[Thread] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self._calls.put(None)
        for thread in self._threads:
            thread.join()

    def submit(self, call: Callable[[], R]) -> Callable[[], R]:
        """Returns a function to call once, which waits for the result."""
        outcome: SimpleQueue[tuple[R, BaseException | None]] = SimpleQueue()
        self._calls.put((call, outcome))
        if len(self._threads) < self._size:
            # An interrupt can strand a thread as it starts, so that one must not be waited for.
            thread = Thread(target=self._work, daemon=True)
            thread.start()
            self._threads.append(thread)

        def result() -> R:
            value, error = outcome.get()
            if error:
                raise error
            return value

        return result

    def map(self, function: Callable[..., R], *arguments: Iterable[Any]) -> Iterator[R]:
        """Submits all calls at once, and gives their results in order."""
        results = [self.submit(partial(function, *row)) for row in zip(*arguments, strict=False)]
        return (result() for result in results)

    def _work(self) -> None:
        start_once = cache(self._start)
        while (task := self._calls.get()) and not self._closed:
            call, outcome = task
            try:
                start_once()
                outcome.put((call(), None))
            except BaseException as error:
                outcome.put((None, error))
        self._calls.put(None)  # Wakes the next thread.
