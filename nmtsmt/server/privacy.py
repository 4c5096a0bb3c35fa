"""Keeping users' text out of logs and off the disk."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nmtsmt.llm.answers import Answer
from nmtsmt.llm.cache import AnswerCache, Entry
from nmtsmt.llm.client import Client
from nmtsmt.llm.endpoints import Endpoints
from nmtsmt.llm.settings import Endpoint

logger = logging.getLogger(__name__)

_FRAMES = 4


def log_failure(subject: str, error: BaseException) -> None:
    """Say what was raised and where. Its message may quote a text, and is left out."""
    frames = traceback.extract_tb(error.__traceback__)[-_FRAMES:]
    places = " < ".join(f"{Path(f.filename).name}:{f.lineno}" for f in reversed(frames))
    logger.warning("%s failed with %s at %s.", subject, type(error).__name__, places)


@contextmanager
def redacted_logs() -> Iterator[None]:
    """Records from outside this package lose all that could be a user's text.

    Ours keep their fixed wording and their numbers. Other libraries format their messages before
    they log them, so only the place is left. That holds for every handler, and for warnings.
    """
    plain = logging.getLogRecordFactory()

    def redacted(*arguments: Any, **keywords: Any) -> logging.LogRecord:
        record = plain(*arguments, **keywords)
        name = record.name or ""
        if name.startswith("nmtsmt.server."):
            return record
        if name.startswith("nmtsmt.") and isinstance(record.args, tuple):
            record.args = tuple(a if isinstance(a, int | float) else "…" for a in record.args)
        else:
            record.msg = "%s has a message at %s:%d, which is left out."
            record.args = (name, record.filename, record.lineno)
        record.exc_info = None
        return record

    logging.setLogRecordFactory(redacted)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        logging.setLogRecordFactory(plain)


class ForgetfulEndpoints(Endpoints):
    """They use the answers that the user's cache has, and add none."""

    def client(self, name: str, *, judges: bool = False) -> Client:
        if name in self.given and name not in self._clients:
            self._clients[name] = _ForgetfulClient(name, self.given[name])
        return super().client(name, judges=judges)


class _ForgetfulClient(Client):
    def __init__(self, name: str, endpoint: Endpoint) -> None:
        super().__init__(name, endpoint)
        self._cache = _ReadOnlyCache()


class _ReadOnlyCache(AnswerCache):
    @contextmanager
    def entry(self, key: str) -> Iterator[Entry]:
        yield _NoEntry()


class _NoEntry(Entry):
    def __init__(self) -> None:
        self.answer = None

    def write(self, answer: Answer) -> None:
        pass
