"""Standard input from a writer that may wait for answers before it writes on."""

import codecs
import io
import os
import re
import select
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from time import monotonic
from typing import IO, cast

from nmtsmt.core.lines import read_lines, standard_input_from, user_encoding

_CHUNK_BYTES = 1 << 16
_MOST_BYTES_AHEAD = 8 << 20
_SECONDS_FOR_EACH_LINE, _LEAST_SECONDS, _MOST_SECONDS = 0.004, 0.01, 1.0
_TEST_SET = re.compile(
    rb"^[ \t]*<(?:!doctype\s+)?(?:dataset|mteval|(?:src|ref|tst)set)\b"
    rb"|\A\s*<(?:\?xml|doc\s[^<>]*docid|seg\s+id)",
    re.IGNORECASE | re.MULTILINE,
)


class Pipe(io.BufferedIOBase):
    """A stream that can tell whether its next line is there.

    The writer counts as waiting once the reader has idled for a time that grows with the lines in
    hand. So one line is answered at once, and a long text is not cut where its writer stumbles.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._ahead = bytearray()
        self._decoder = codecs.getincrementaldecoder(user_encoding())("ignore")
        self._received = self._taken = 0
        self._idle = 0.0
        self.ended = False
        """Whether the writer has closed its end."""

    def readable(self) -> bool:
        return True

    def read1(self, size: int = -1, /) -> bytes:
        if not self._ahead and not self.ended:
            self._receive()
        chunk = bytes(self._ahead[: size if size >= 0 else None])
        del self._ahead[: len(chunk)]
        return chunk

    def may_be_test_set(self) -> bool:
        """Whether what the writer starts with could be WMT's XML or SGML, which is read whole."""
        if os.isatty(self._descriptor):
            return False
        while len(self._ahead) < _CHUNK_BYTES and not self.ended and self._more(self._received):
            pass
        head = bytes(self._ahead).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
        return head.lstrip().startswith(b"<") and bool(_TEST_SET.search(head))

    def bursts(self) -> Iterator[Iterator[str]]:
        """The lines, in runs that each end where the writer waits. Read each run to its end."""
        lines = read_lines("-")
        yield self._burst(lines)  # Even if it is empty.
        for first in lines:
            self._idle = 0.0
            yield self._burst(chain([first], lines))

    def _burst(self, lines: Iterator[str]) -> Iterator[str]:
        for in_hand, line in enumerate(lines, 1):
            self._taken += 1
            yield line
            while self._received <= self._taken and not self.ended:
                if len(self._ahead) > _MOST_BYTES_AHEAD:  # Its reader will refuse such a line.
                    break
                if not self._more(in_hand):
                    return

    def _more(self, in_hand: int) -> bool:
        """Take in what comes before the patience for so many lines runs out, if anything does."""
        patience = min(max(in_hand * _SECONDS_FOR_EACH_LINE, _LEAST_SECONDS), _MOST_SECONDS)
        timeout, start = max(patience - self._idle, 0) if in_hand else None, monotonic()
        if ready := bool(select.select([self._descriptor], [], [], timeout)[0]):
            self._idle += monotonic() - start if in_hand else 0
            self._receive()
        else:
            self._idle = patience
        return ready

    def _receive(self) -> None:
        chunk = os.read(self._descriptor, _CHUNK_BYTES)
        self._ahead += chunk
        self.ended = not chunk
        try:
            self._received += self._decoder.decode(chunk).count("\n")
        except UnicodeError:  # The reader of the lines names this fault.
            self._received += 1


@contextmanager
def watched_input() -> Iterator[Pipe | None]:
    """Standard input as a ``Pipe``, if it is a pipe, a socket or a terminal."""
    try:
        mode = os.fstat(descriptor := sys.stdin.fileno()).st_mode
    except (OSError, ValueError):
        yield None
        return
    if not (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(descriptor)):
        yield None
        return
    with Pipe(descriptor) as pipe, standard_input_from(cast(IO[bytes], pipe)):
        yield pipe
