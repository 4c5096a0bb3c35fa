"""Unpacking ``.gz`` and ``.xz`` files, of which a few megabytes can stand for days of reading.

Real text may be very repetitive for a while, so the limit is not on a file's ratio. It is on how
far any stretch of the file gets ahead of a rate that even lists of equal candidates stay under.
"""

import gzip
import io
import lzma
import os
import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import IO, Any, cast

from nmtsmt.core.errors import InputError

BYTES_PER_PACKED_BYTE = {".gz": 500, ".xz": 4000}
LINES_PER_PACKED_BYTE = {".gz": 50, ".xz": 200}
SPARE_BYTES, SPARE_BYTES_PER_FILE_BYTE = 64 << 20, 16
SPARE_LINES, SPARE_LINES_PER_FILE_BYTE = 1_000_000, 1

_PACKED_STEP, _UNPACKED_STEP = 1 << 13, 1 << 16
_SUSPECT_BYTES, _SUSPECT_LINES = 1 << 20, 1 << 14


def unpacked(raw: IO[bytes], path: str | PathLike[str]) -> IO[bytes]:
    """The content of the open file ``raw``. Reading it raises if it is damaged or past a limit."""
    chunks = _chunks(raw, path, look_ahead=Path(path).is_file())
    return io.BufferedReader(_Stream(chunks), _UNPACKED_STEP)


@dataclass
class _Lead:
    """How far the latest stretch of a file is ahead of ``rate`` units for each packed byte."""

    unit: str
    rate: int
    most: int
    suspect: int
    amount: int = 0

    def add(self, packed: int, units: int) -> None:
        self.amount = max(self.amount - self.rate * packed, 0) + units


def _chunks(raw: IO[bytes], path: str | PathLike[str], *, look_ahead: bool) -> Iterator[bytes]:
    suffix, size = Path(path).suffix, os.fstat(raw.fileno()).st_size
    most_bytes = SPARE_BYTES + SPARE_BYTES_PER_FILE_BYTE * size
    most_lines = SPARE_LINES + SPARE_LINES_PER_FILE_BYTE * size
    leads = (
        _Lead("bytes", BYTES_PER_PACKED_BYTE[suffix], most_bytes, _SUSPECT_BYTES),
        _Lead("lines", LINES_PER_PACKED_BYTE[suffix], most_lines, _SUSPECT_LINES),
    )
    meter, line = _Meter(raw), 1
    packed = cast(IO[bytes], meter)
    try:
        with gzip.open(packed) if suffix == ".gz" else lzma.open(packed) as stream:
            while chunk := stream.read1(_UNPACKED_STEP):
                taken, meter.taken, ends = meter.taken, 0, _line_ends(chunk)
                for lead, units in zip(leads, (len(chunk), ends), strict=True):
                    lead.add(taken, units)
                    if lead.amount > lead.most:
                        raise _expands_too_far(lead, path, line)
                    if look_ahead and lead.amount > lead.suspect:
                        # Unpacking alone gets to the limit long before the caller's work would.
                        look_ahead = False
                        with Path(path).open("rb") as again:
                            deque(_chunks(again, path, look_ahead=False), maxlen=0)
                line += ends
                yield chunk
    except (gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError) as error:
        raise InputError(
            f"is not a whole {suffix} file ({error})",
            path=path,
            remedy="Copy it again, or drop the suffix if it is plain text.",
        ) from None


def _line_ends(chunk: bytes) -> int:
    """On text, this is twice as fast as ``count``."""
    return len(chunk) - len(chunk.replace(b"\n", b""))


def _expands_too_far(lead: _Lead, path: str | PathLike[str], line: int) -> InputError:
    return InputError(
        f"it keeps unpacking to more than {lead.rate:,} {lead.unit} for each packed byte",
        path=path,
        line=line,
        remedy="See what is repeated there. If the text is right, unpack the file first.",
    )


class _Meter:
    """Counts what a decompressor takes, in small steps. A named pipe cannot ``tell``."""

    def __init__(self, raw: IO[bytes]) -> None:
        self._raw = raw
        self.taken = 0

    def read(self, size: int) -> bytes:
        data = self._raw.read(min(size, _PACKED_STEP))
        self.taken += len(data)
        return data


class _Stream(io.RawIOBase):
    """Chunks as a file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size
