"""The loop that starts ready steps, listens to them and publishes their results."""

import logging
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue

import psutil

from nmtsmt.core.errors import InputError, ProgramError
from nmtsmt.pipeline.cache import Cache, input_encoding
from nmtsmt.pipeline.display import Display, format_seconds
from nmtsmt.pipeline.executor import Executor, Outcome
from nmtsmt.pipeline.files import remove
from nmtsmt.pipeline.job import Event, Job, encode_path, encode_setting, import_name
from nmtsmt.pipeline.resources import GIB, Resources, next_step
from nmtsmt.pipeline.step import Step, map_inputs

_log = logging.getLogger(__name__)


@dataclass
class _Attempt:
    """A running step: its share, and bytes of memory held now, at most, and by the whole run."""

    share: Resources
    memory: int = 0
    peak: int = 0
    total_peak: int = 0


class Scheduler:
    """Takes steps, each listed after those that it needs, through one run."""

    def __init__(
        self,
        steps: list[Step],
        cache: Cache,
        logs: Path,
        executor: Executor,
        display: Display,
        run_name: str,
    ) -> None:
        self._needs = {step: step.needs for step in steps}
        self._cache = cache
        self._logs = logs.absolute()
        self._executor = executor
        self._display = display
        self._run_name = run_name
        self._keys: dict[Step, str] = {}
        self._running: dict[Step, _Attempt] = {}
        self._ran: set[Step] = set()
        self._news: SimpleQueue[tuple[Step, Event | Future[Outcome]]] = SimpleQueue()

    def run(self) -> set[Step]:
        """Finish every step; return those that had to run."""
        try:
            self._start_what_fits()
            while self._running:
                try:  # A signal that reaches another thread does not end an endless wait.
                    step, news = self._news.get(timeout=0.5)
                except Empty:
                    continue
                if isinstance(news, Future):
                    self._finish(step, news)
                    self._start_what_fits()
                else:
                    self._hear(step, news)
        finally:
            self._executor.shutdown()
            for step in self._running:
                with suppress(OSError, InputError):
                    self._tidy(step)
        self._cache.record_use(self._keys.items(), self._run_name, complete=True)
        return self._ran

    def _ready_steps(self) -> list[Step]:
        """The steps that must run and can; those found in the cache are finished on the way."""
        finished = self._cache.finished
        ready = []
        for step, needs in self._needs.items():
            if step in finished or step in self._running:
                continue
            if all(needed in finished for needed in needs):
                if step not in self._keys:
                    self._keys[step] = self._cache.key(step)
                if not self._cache.find(step, self._keys[step]):
                    ready.append(step)
        return ready

    def _start_what_fits(self) -> None:
        ready = self._ready_steps()
        if ready:
            self._cache.record_use(self._keys.items(), self._run_name, complete=False)
        while True:
            # A step with the key of a running one waits for that result.
            busy = {self._keys[step] for step in self._running}
            ready = [step for step in ready if self._keys[step] not in busy]
            shares = {step: attempt.share for step, attempt in self._running.items()}
            if not (choice := next_step(ready, shares, self._executor.resources)):
                return
            self._start(*choice)

    def _start(self, step: Step, share: Resources) -> None:
        cache, key = self._cache, self._keys[step]
        self._check_inputs(step)
        self._logs.mkdir(exist_ok=True)
        inputs = map_inputs(step.inputs, lambda item: encode_path(cache.path(item)))
        job = Job(
            function=import_name(step.function),
            arguments=dict(**inputs, **encode_setting(step.settings)),
            encoding=input_encoding(step),
            out=str(cache.attempt_path(key, "partial")),
            scratch=str(cache.attempt_path(key, "scratch")),
            lock=str(cache.attempt_path(key, "lock")),
            log=str(self._logs / f"{step.name.replace('/', '-')}.log"),
            threads=share.threads,
            gpus=list(share.gpus),
        )
        _log.info("%s: started", step.name)
        self._display.report("", 0, None, step.name)
        self._running[step] = _Attempt(share)
        future = self._executor.submit(job, lambda event: self._news.put((step, event)))
        future.add_done_callback(lambda done: self._news.put((step, done)))

    def _hear(self, step: Step, event: Event) -> None:
        if event["kind"] == "progress":
            self._display.report(event["description"], event["done"], event["total"], step.name)
        elif event["kind"] == "warning":
            _log.warning("%s: %s", step.name, event["message"])
        elif event["kind"] == "memory":
            self._note_memory(self._running[step], event["bytes"])

    def _note_memory(self, attempt: _Attempt, held: int) -> None:
        attempt.memory, attempt.peak = held, max(attempt.peak, held)
        attempts = self._running.values()
        total = psutil.Process().memory_info().rss + sum(other.memory for other in attempts)
        for other in attempts:
            other.total_peak = max(other.total_peak, total)

    def _finish(self, step: Step, future: Future[Outcome]) -> None:
        self._tidy(step)
        try:
            outcome = future.result()
        except ProgramError as error:
            raise ProgramError(f"step {step.name} failed: {error}") from None
        attempt = self._running.pop(step)
        # Samples may miss a brief peak, which the system's count for one process does not.
        peak = max(attempt.peak, outcome.peak_bytes)
        cost = {
            "seconds": round(outcome.seconds, 2),
            "cpu_seconds": round(outcome.cpu_seconds, 2),
            "peak_memory_gib": round(peak / GIB, 3),
            "total_memory_gib": round(max(peak, attempt.total_peak) / GIB, 3),
            "resumed": outcome.resumed,
        }
        self._cache.publish(step, self._keys[step], outcome.files, cost)
        self._ran.add(step)
        self._display.finish(step.name)
        count = f"{len(self._cache.finished)} of {len(self._needs)}"
        _log.info("%s: done in %s (%s steps)", step.name, format_seconds(outcome.seconds), count)

    def _tidy(self, step: Step) -> None:
        """After an attempt, however it ended, only what is safe to resume from stays."""
        for kind in ("scratch", "lock"):
            remove(self._cache.attempt_path(self._keys[step], kind))
        try:
            self._check_inputs(step)
        except InputError:
            remove(self._cache.attempt_path(self._keys[step], "partial"))
            raise

    def _check_inputs(self, step: Step) -> None:
        for path in step.user_paths:
            if self._cache.user_inputs.changed(path):
                raise InputError(
                    f"changed during the run, so step {step.name} has no result to trust",
                    path=path,
                    remedy="Run again, and leave it as it is until the run ends.",
                )
