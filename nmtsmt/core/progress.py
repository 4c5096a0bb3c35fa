"""Progress reports from long loops. Whoever runs the loop decides how they are shown."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TypeVar

T = TypeVar("T")
Listener = Callable[[str, float, float | None], None]
"""Called with a description, the amount done, and the total if it is known."""

_SECONDS_BETWEEN_REPORTS = 0.2
_listeners: list[Listener] = []


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send this process's progress to ``listener`` and to no earlier one."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()


class Progress:
    """Counts work towards a total. It is silent unless someone is listening."""

    def __init__(self, description: str, total: float | None = None, done: float = 0) -> None:
        self._description = description
        self._total = total
        self._done = done
        self._reported = float("-inf")
        self.advance(0)

    def advance(self, amount: float = 1) -> None:
        """Record ``amount`` more units of work."""
        self._done += amount
        now = monotonic()
        due = now - self._reported >= _SECONDS_BETWEEN_REPORTS or self._done == self._total
        if _listeners and due:
            self._reported = now
            _listeners[-1](self._description, self._done, self._total)


def track(items: Iterable[T], description: str, total: float | None = None) -> Iterator[T]:
    """Yield ``items``, counting each as one unit of work."""
    progress = Progress(description, total)
    for item in items:
        yield item
        progress.advance()


@contextmanager
def silenced() -> Iterator[None]:
    """Hide the progress of inner loops, for a caller that reports on the whole."""
    with listening(lambda *_: None):
        yield
