"""The loop that starts ready steps, listens to them and publishes their results."""

import logging
import os
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from time import monotonic

import psutil

from nmtsmt.core.errors import InputError, ProgramError
from nmtsmt.pipeline.cache import Cache, Usage, input_encoding
from nmtsmt.pipeline.display import Display, format_seconds
from nmtsmt.pipeline.executor import THIS_MACHINE, Executor, MachineLost, Outcome
from nmtsmt.pipeline.files import remove
from nmtsmt.pipeline.job import Event, Job, encode_path, encode_setting, import_name
from nmtsmt.pipeline.resources import GIB, Resources, next_step, suits
from nmtsmt.pipeline.step import Step, map_inputs

_log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS = 0.5
_MOST_LOSSES = 5


@dataclass
class _Attempt:
    """A running step: its share, and bytes of memory held now, at most, and by the whole run."""

    machine: str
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
        self._ready: list[Step] = []
        self._losses: Counter[Step] = Counter()
        self._ran: set[Step] = set()
        self._news: SimpleQueue[tuple[Step, _Attempt, Event | Future[Outcome]]] = SimpleQueue()

    def run(self) -> set[Step]:
        """Finish every step; return those that had to run."""
        try:
            self._find_ready()
            # A cluster's workers come and go, so there each step is checked as it starts.
            if self._ready and (local := self._executor.machines().get(THIS_MACHINE)):
                local.check_gpus(step for step in self._needs if step not in self._cache.finished)
            while self._ready or self._running:
                self._start_what_fits(self._executor.machines())
                self._listen()
        finally:
            self._executor.shutdown()
            for step in self._running:
                with suppress(OSError, InputError):
                    self._tidy(step)
        self._cache.record_use(self._keys.items(), self._run_name, complete=True)
        return self._ran

    def _listen(self) -> None:
        """Take in news until a step ends, or it is time to look at the machines again."""
        # A signal that reaches another thread would not end an endless wait, either.
        deadline = monotonic() + _SECONDS_BETWEEN_LOOKS
        while (left := deadline - monotonic()) > 0:
            try:
                step, attempt, news = self._news.get(timeout=left)
            except Empty:
                return
            if isinstance(news, Future):
                self._finish(step, news)
                self._find_ready()
                return
            if self._running.get(step) is attempt:
                self._hear(step, news)

    def _find_ready(self) -> None:
        """The steps that must run and can; those found in the cache are finished on the way."""
        finished = self._cache.finished
        self._ready = []
        for step, needs in self._needs.items():
            if step in finished or step in self._running:
                continue
            if all(needed in finished for needed in needs):
                if step not in self._keys:
                    self._keys[step] = self._cache.key(step)
                if not self._cache.find(step, self._keys[step]):
                    self._ready.append(step)
        if self._ready:
            self._cache.record_use(self._keys.items(), self._run_name, complete=False)

    def _start_what_fits(self, machines: Mapping[str, Resources]) -> None:
        """One step at a time, each on the machine with the most idle threads that can take one."""

        def shares(name: str) -> dict[Step, Resources]:
            return {step: a.share for step, a in self._running.items() if a.machine == name}

        def idle(name: str) -> int:
            return machines[name].threads - sum(share.threads for share in shares(name).values())

        kinds = set(machines.values())
        while True:
            # A step with the key of a running one waits for that result.
            busy = {self._keys[step] for step in self._running}
            ready = [step for step in self._ready if self._keys[step] not in busy]
            for name in sorted(machines, key=idle, reverse=True):
                suited = [step for step in ready if suits(machines[name], step, kinds)]
                if choice := next_step(suited, shares(name), machines[name]):
                    machines[name].check_gpus([choice[0]], name)
                    self._start(*choice, name)
                    break
            else:
                return

    def _start(self, step: Step, share: Resources, machine: str) -> None:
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
            attempt=os.urandom(8).hex(),
            log=str(self._logs / f"{step.name.replace('/', '-')}.log"),
            threads=share.threads,
            gpus=list(share.gpus),
        )
        job.claim()
        _log.info("%s: started%s", step.name, machine and f" on {machine}")
        self._display.report("", 0, None, step.name)
        self._ready.remove(step)
        attempt = self._running[step] = _Attempt(machine, share)

        def tell(news: Event | Future[Outcome]) -> None:
            self._news.put((step, attempt, news))

        self._executor.submit(job, machine, tell).add_done_callback(tell)

    def _hear(self, step: Step, event: Event) -> None:
        if event["kind"] == "progress":
            self._display.report(event["description"], event["done"], event["total"], step.name)
        elif event["kind"] == "warning":
            _log.warning("%s: %s", step.name, event["message"])
        elif event["kind"] == "news":
            _log.info("%s: %s", step.name, event["message"])
        elif event["kind"] == "memory":
            self._note_memory(self._running[step], event["bytes"])

    def _note_memory(self, attempt: _Attempt, held: int) -> None:
        attempt.memory, attempt.peak = held, max(attempt.peak, held)
        attempts = self._running.values()
        total = psutil.Process().memory_info().rss + sum(other.memory for other in attempts)
        for other in attempts:
            other.total_peak = max(other.total_peak, total)

    def _finish(self, step: Step, future: Future[Outcome]) -> None:
        if isinstance(loss := future.exception(), MachineLost):
            self._give_up_attempt(step, loss)
            return
        self._tidy(step)
        try:
            outcome = future.result()
        except ProgramError as error:
            raise ProgramError(f"step {step.name} failed: {error}") from None
        attempt = self._running.pop(step)
        # Samples may miss a brief peak, which the system's count for one process does not.
        peak = max(attempt.peak, outcome.peak_bytes)
        cost = Usage(
            seconds=round(outcome.seconds, 2),
            cpu_seconds=round(outcome.cpu_seconds, 2),
            peak_memory_gib=round(peak / GIB, 3),
            total_memory_gib=round(max(peak, attempt.total_peak) / GIB, 3),
            resumed=outcome.resumed,
        )
        self._cache.publish(step, self._keys[step], outcome.files, cost)
        self._ran.add(step)
        self._display.finish(step.name)
        count = f"{len(self._cache.finished)} of {len(self._needs)}"
        _log.info("%s: done in %s (%s steps)", step.name, format_seconds(outcome.seconds), count)

    def _give_up_attempt(self, step: Step, loss: MachineLost) -> None:
        """The lock stays, since the attempt may live on: the next one waits for it to end."""
        self._losses[step] += 1
        if self._losses[step] == _MOST_LOSSES:
            raise ProgramError(
                f"step {step.name} lost its worker {_MOST_LOSSES} times. It may need more memory "
                "or time than a worker has. Run again to resume."
            )
        _log.warning("%s: %s, so it will resume on another", step.name, loss)
        del self._running[step]
        self._display.finish(step.name)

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
