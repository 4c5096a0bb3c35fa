"""Many requests side by side, each of which is sent only if no process has had its answer."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from threading import Event, Thread
from typing import Any, NamedTuple

from nmtsmt.llm.answers import Answer
from nmtsmt.llm.cache import AnswerCache, digest
from nmtsmt.llm.connection import Connection
from nmtsmt.llm.settings import Endpoint


class Request(NamedTuple):
    """``draw`` tells samples apart, even for a server that is sent no seed."""

    body: dict[str, Any]
    draw: int | None = None


class Client:
    """One component's endpoint. In a ``dry_run`` it needs no key, and only counts."""

    def __init__(self, name: str, endpoint: Endpoint, dry_run: bool = False) -> None:
        self._endpoint, self._cache = endpoint, AnswerCache()
        self._connection = None if dry_run else Connection(name, endpoint)
        self.cached: set[str] = set()
        self.unsent: set[str] = set()
        """With ``cached``, the keys of the requests that a dry run has seen."""

    def ask(self, requests: Sequence[Request]) -> list[Answer | None]:
        """An answer to each. Only a dry run gives None, for one that is not cached."""
        keys = [digest([self._endpoint.completions, *request]) for request in requests]
        bodies = {key: request.body for key, request in zip(keys, requests, strict=True)}
        answers = {key: answer for key in bodies if (answer := self._cache.find(key))}
        if self._connection:
            self._send(deque(item for item in bodies.items() if item[0] not in answers), answers)
        else:
            self.cached |= answers.keys()
            self.unsent |= bodies.keys() - answers.keys()
        return [answers.get(key) for key in keys]

    def _send(self, queue: deque[tuple[str, dict[str, Any]]], answers: dict[str, Answer]) -> None:
        """After a failure nothing more is sent, but answers that are under way are still cached."""
        stop = Event()
        failures: list[Exception] = []

        def work() -> None:
            try:
                while not stop.is_set() and (item := _next(queue)):
                    if answer := self._fetch(*item, stop):
                        answers[item[0]] = answer
            except Exception as failure:
                failures.append(failure)
                stop.set()

        # Python waits for a pool's threads as it exits, which would hold up Ctrl-C for minutes.
        count = min(self._endpoint.parallel, len(queue))
        threads = [Thread(target=work, daemon=True) for _ in range(count)]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        finally:
            stop.set()
        if failures:
            raise failures[0]

    def _fetch(self, key: str, body: dict[str, Any], stop: Event) -> Answer | None:
        assert self._connection
        with self._cache.entry(key) as entry:
            if entry.answer:
                return entry.answer
            with self._cache.slot(self._endpoint.origin, self._endpoint.parallel, stop):
                try:
                    result = self._connection.complete(body, stop)
                except Exception:
                    stop.set()  # Before a thread that waits for this slot can send.
                    raise
            # A rejection has cost nothing, and the server's settings may change.
            if result and result[1]:
                entry.write(result[0])
            return result[0] if result else None


def _next(queue: deque[tuple[str, dict[str, Any]]]) -> tuple[str, dict[str, Any]] | None:
    with suppress(IndexError):
        return queue.popleft()
    return None
