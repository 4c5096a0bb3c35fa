"""Restoring the capitals of raw lines that have none, as in some corpora of subtitles."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import regex

from nmtsmt.text.truecase import Truecaser, detruecase, train_truecaser

_TOKEN = regex.compile(r"\w+(?:[.'’]\w+)*|[^\w\s]")


class Recaser:
    """Learns each word's usual case from those ``lines`` that have capitals."""

    def __init__(self, lines: Iterable[str]) -> None:
        cased = (" ".join(_TOKEN.findall(line)) for line in lines if not line.islower())
        with TemporaryDirectory() as scratch:
            train_truecaser(cased, Path(scratch, "model"))
            # A word alone starts a sentence, so it always gets its usual case.
            self._usual = lru_cache(1 << 18)(Truecaser(Path(scratch, "model")).apply)

    def apply(self, line: str) -> str:
        """Truecase a line that is all in lower case, and capitalise its sentences."""
        if not line.islower():
            return line
        tokens = iter(detruecase(" ".join(map(self._usual, _TOKEN.findall(line)))).split(" "))
        return _TOKEN.sub(lambda _: next(tokens), line)
