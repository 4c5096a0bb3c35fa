"""Shows progress on standard error: bars on a terminal, occasional plain lines elsewhere."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from time import monotonic
from typing import Any

from nmtsmt.core.progress import listening

_SECONDS_BETWEEN_LINES = 30
_SECONDS_UNTIL_IDLE = 10

_active: list["Display"] = []


def format_seconds(seconds: float) -> str:
    """Such as ``0:01:05``."""
    return str(timedelta(seconds=round(seconds)))


@dataclass
class _Meter:
    """One loop's progress. Its rate counts from ``first``, since a resumed loop starts midway."""

    label: str
    total: float | None
    first: float
    done: float
    started: float
    updated: float

    def status(self) -> str:
        if not self.total:
            return f"{self.done:,.0f}" if self.done else ""
        text = f"{min(self.done / self.total, 1):.0%}"
        if self.first < self.done < self.total:
            pace = (self.updated - self.started) / (self.done - self.first)
            text += f", {format_seconds(pace * (self.total - self.done))} left"
        return text


class Display:
    """The unfinished loops of each running step. A single command is the step with no name."""

    def __init__(self) -> None:
        self._meters: dict[str, dict[str, _Meter]] = {}
        self._printed: dict[str, float] = {}
        self._lock = threading.Lock()
        self._on_terminal = sys.stderr.isatty()
        self._bars: Any = None

    def report(self, description: str, done: float, total: float | None, step: str = "") -> None:
        """Take in one report of ``core.progress``."""
        now = monotonic()
        with self._lock:
            meters = self._meters.setdefault(step, {})
            meters.pop("", None)  # It only showed that the step had started.
            meter = meters.pop(description, None)
            if meter is None or done < meter.done or total != meter.total:
                label = ": ".join(filter(None, (step, description)))
                meter = _Meter(label, total, first=done, done=done, started=now, updated=now)
            meter.done, meter.updated = done, now
            if total is None or done < total:
                meters[description] = meter
        if self._on_terminal:
            self._start_bars()
        elif now - self._printed.setdefault(step, now) >= _SECONDS_BETWEEN_LINES:
            self._printed[step] = now
            print(meter.label, meter.status(), file=sys.stderr)

    def finish(self, step: str) -> None:
        """Forget a step's loops."""
        with self._lock:
            self._meters.pop(step, None)

    def close(self) -> None:
        """Take the bars off the screen."""
        if self._bars:
            self._bars.stop()

    def _start_bars(self) -> None:
        if self._bars is None:
            from rich.console import Console
            from rich.live import Live

            self._bars = Live(
                console=Console(stderr=True),
                get_renderable=self._draw,
                transient=True,
                redirect_stdout=False,
            )
            self._bars.start()

    def _draw(self) -> Any:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        table = Table.grid(padding=(0, 1))
        with self._lock:
            steps = [list(meters.values()) for meters in self._meters.values() if meters]
        for *earlier, latest in steps:
            busy = [meter for meter in earlier if monotonic() - meter.updated < _SECONDS_UNTIL_IDLE]
            for meter in sorted([*busy, latest], key=lambda meter: meter.started):
                bar = ProgressBar(meter.total, meter.done, width=24)
                table.add_row(Text(meter.label), bar, meter.status())
        return table


@contextmanager
def show_progress() -> Iterator[Display]:
    """Show what ``core.progress`` hears inside the block. Nested uses share one display."""
    if _active:
        yield _active[0]
        return
    display = Display()
    _active.append(display)
    try:
        with listening(display.report):
            yield display
    finally:
        _active.pop().close()
