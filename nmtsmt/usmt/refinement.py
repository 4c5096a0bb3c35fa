"""Phrase tables from synthetic parallel text."""

import math
from collections.abc import Iterator
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import batched, byte_lines
from nmtsmt.core.output import write_bytes
from nmtsmt.smt.phrases.tables import PHRASE_TABLE, REORDERING_TABLE

WEIGHTS = (0.2, 0.2, 0.2, 0.2)
BACKED_OFF_WEIGHTS = (*WEIGHTS, -0.5, 0.5)
"""Beside the induced table there are two more scores: one over the pair's count, and a constant."""

_SEPARATOR = b" ||| "


def select_pairs(
    tables: Path, forward: Path | None, out: Path, min_count: int, backed_off: bool
) -> int:
    """Write the pairs of ``tables`` that were seen often enough, and return their number.

    For joint refinement ``tables`` comes from real target text, and ``forward`` from real source
    text. Only pairs in both are kept, and each probability is taken from the side where the
    phrase that it predicts is real.
    """
    reordering = _Lookup(tables / REORDERING_TABLE)
    kept = 0
    with write_bytes(out / PHRASE_TABLE) as phrases, write_bytes(out / REORDERING_TABLE) as moves:
        for pairs in batched(_pairs(tables, forward, min_count, backed_off), 4096):
            phrases.write(b"".join(key + scores + b"\n" for key, scores in pairs))
            moves.write(b"".join(reordering.find(key) for key, _ in pairs))
            kept += len(pairs)
    if not kept:
        raise InputError(
            "the synthetic text gave no phrase pair to keep",
            remedy="Raise refinement.lines, or lower refinement.min_count.",
        )
    return kept


def _pairs(
    tables: Path, forward: Path | None, min_count: int, backed_off: bool
) -> Iterator[tuple[bytes, bytes]]:
    other = _Lookup(forward / PHRASE_TABLE) if forward else None
    for line in byte_lines(tables / PHRASE_TABLE):
        source, target, scores, _, counts, *_ = line.split(_SEPARATOR)
        if (count := float(counts.split()[2])) < min_count:
            continue
        key = source + _SEPARATOR + target + _SEPARATOR
        if other:
            if not (twin := other.find(key)):
                continue
            scores = b" ".join(twin[len(key) :].split()[:2] + scores.split()[2:])
        yield key, scores + (b" %.4g %.4g" % (math.exp(1 / count), math.e) if backed_off else b"")


class _Lookup:
    """Finds the lines of a table in byte order, as both engines write it, for rising keys."""

    def __init__(self, table: Path) -> None:
        self._lines = byte_lines(table)
        self._line = next(self._lines, b"")

    def find(self, key: bytes) -> bytes:
        while self._line and self._line < key:
            self._line = next(self._lines, b"")
        return self._line if self._line.startswith(key) else b""
