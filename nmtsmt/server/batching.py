"""Requests share batches, and take turns in them."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from time import monotonic

from nmtsmt.server.limits import Refusal
from nmtsmt.server.privacy import log_failure
from nmtsmt.system.description import BLOCK_LINES

Work = Callable[[Sequence[tuple[str, int]]], list[list[str]]]
"""From texts, each with the number of alternatives wanted, to their translations, best first."""

BATCH_CHARACTERS = 4000
_BATCH_SECONDS = 1.0


@dataclass(eq=False)
class _Job:
    """One request's texts. ``taken`` of them have been put into batches."""

    texts: Sequence[str]
    alternatives: int
    answer: asyncio.Future[list[list[str]]]
    taken: int = 0
    found: list[list[str]] = field(default_factory=list)


_Batch = dict[_Job, list[str]]


class Lane:
    """One thread, which alone loads and uses a translator, and the requests that wait for it.

    A batch is full at ``characters``, or at what takes about a second if that is more.
    """

    def __init__(
        self, name: str, load: Callable[[], Work], characters: int = BATCH_CHARACTERS
    ) -> None:
        self._name, self._work = name, cache(load)
        self._least = self._characters = characters
        self._thread = ThreadPoolExecutor(1)
        self._jobs: deque[_Job] = deque()
        self._task: asyncio.Task[None] | None = None
        self._expected, self._all_here = 0, asyncio.Event()

    def try_out(self, text: str) -> None:
        """Load the translator and use it once. Any failure is raised as it is."""
        self._thread.submit(lambda: self._work()([(text, 0)])).result()

    def close(self) -> None:
        """End the thread, and let go of the translator."""
        self._thread.shutdown(cancel_futures=True)
        self._work.cache_clear()

    async def translate(self, texts: Sequence[str], alternatives: int) -> list[list[str]]:
        """Each text's translations. Cancelling this drops the texts that are not yet begun."""
        if not texts:
            return []
        job = _Job(texts, alternatives, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        if len(self._jobs) >= self._expected:
            self._all_here.set()
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._run())
        return await job.answer

    async def _run(self) -> None:
        while batch := self._take():
            start = monotonic()
            await self._answer(batch)
            seconds = monotonic() - start
            size = sum(len(text) for texts in batch.values() for text in texts)
            self._characters = max(self._least, int(size * _BATCH_SECONDS / max(seconds, 1e-3)))
            answered = sum(job.answer.done() for job in batch)
            await self._await_more(answered, min(seconds / 2, 0.02 + seconds / 20))

    async def _await_more(self, count: int, seconds: float) -> None:
        """Clients that were just answered often ask again. They would miss every other batch."""
        self._expected = len(self._jobs) + count
        self._all_here.clear()
        if count and self._expected > 1:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._all_here.wait()

    def _take(self) -> _Batch:
        """A text of each request in turn, until the batch is full."""
        batch: _Batch = {}
        count = size = 0
        while self._jobs and count < BLOCK_LINES and size < self._characters:
            if (job := self._jobs.popleft()).answer.done():
                continue
            batch.setdefault(job, []).append(text := job.texts[job.taken])
            job.taken, count, size = job.taken + 1, count + 1, size + len(text)
            if job.taken < len(job.texts):
                self._jobs.append(job)
        return batch

    async def _answer(self, batch: _Batch) -> None:
        """If a batch fails, its halves are tried, until the request at fault is alone."""
        jobs = [job for job in batch if not job.answer.done()]
        if not (asked := [(text, job.alternatives) for job in jobs for text in batch[job]]):
            return
        found = await asyncio.wrap_future(self._thread.submit(self._attempt, asked))
        if not isinstance(found, BaseException):
            lists = iter(found)
            for job in jobs:
                job.found += [next(lists) for _ in batch[job]]
                if len(job.found) == len(job.texts) and not job.answer.done():
                    job.answer.set_result(job.found)
        elif half := len(jobs) // 2:
            for some in (jobs[:half], jobs[half:]):
                await self._answer({job: batch[job] for job in some})
        else:
            log_failure(f"A request to {self._name}", found)
            if not jobs[0].answer.done():
                message = f"{self._name} could not translate this. `nmtsmt translate` can say why."
                jobs[0].answer.set_exception(Refusal(500, message))

    def _attempt(self, asked: Sequence[tuple[str, int]]) -> list[list[str]] | BaseException:
        try:
            return self._work()(asked)
        except BaseException as error:  # A panic in a Rust library is no Exception.
            return error
