"""Steps that choose the raw training pairs. Each adds its rows to the table of what was removed."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import chain, compress, islice
from pathlib import Path
from typing import Any

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import (
    batched,
    count_lines,
    read_lines,
    read_parallel,
    set_user_encoding,
    split_tokens,
)
from nmtsmt.core.output import write_parallel, write_text
from nmtsmt.core.progress import track
from nmtsmt.recipes.steps import Sides
from nmtsmt.text.language_id import LanguageFilter
from nmtsmt.text.pieces import PiecePair
from nmtsmt.text.recase import Recaser

logger = logging.getLogger(__name__)

_SIDES = PiecePair._fields
_TABLE = "filters.json"
_PAIRS_FOR_LANGUAGES, _LINES_FOR_CASING = 100_000, 2_000_000

Pairs = Iterable[Sequence[str]]


def _read(folder: Path) -> Iterator[tuple[str, ...]]:
    return read_parallel(*(folder / side for side in _SIDES))


def _write(folder: Path, pairs: Pairs, prefix: str = "") -> int:
    return write_parallel([folder / f"{prefix}{side}" for side in _SIDES], pairs)


def _hashes(texts: Iterable[str]) -> np.ndarray:
    digests = (blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.fromiter(map(int.from_bytes, digests), np.uint64)


def _add_row(table: list[dict[str, Any]], name: str, left: int, remedy: str = "") -> None:
    removed = table[-1]["left"] - left if table else 0
    table.append({"filter": name, "removed": removed, "left": left})
    if not left:
        raise InputError(f"no training pair is left after the filter for {name}", remedy=remedy)
    if removed:
        level = logging.WARNING if removed > left else logging.INFO
        logger.log(level, "%s: removed %d pairs, leaving %d", name, removed, left)


def filter_pairs(
    out: Path,
    sides: Sides,
    identifier: Path | None,
    mono: list[Path | None],
    languages: list[str],
    confidence: float | None,
    truecase: list[bool],
    seed: int,
) -> None:
    """Drop repeats and wrong languages, and restore capitals. No ``confidence``, no filter."""
    set_user_encoding("utf-8")  # The identifier is the user's file, but the text is a checked copy.
    table: list[dict[str, Any]] = []
    hashes = _hashes(map("\n".join, track(read_parallel(*sides), "Finding duplicates")))
    first = np.zeros(len(hashes), bool)
    first[np.unique(hashes, return_index=True)[1]] = True
    _add_row(table, "none", len(first))
    _add_row(table, "duplicates", total := int(first.sum()))
    pairs: Pairs = track(compress(read_parallel(*sides), first), "Filtering", total)
    if confidence is not None:
        if identifier:
            judge = LanguageFilter.load(identifier, languages)
        else:
            stride = 1 + len(first) // _PAIRS_FOR_LANGUAGES
            judge = LanguageFilter.learn(islice(read_parallel(*sides), 0, None, stride), seed)
        pairs = chain.from_iterable(
            compress(block, judge.accepts(block, confidence)) for block in batched(pairs, 10_000)
        )
    source_case, target_case = (
        Recaser(chain(_some_lines(side), _some_lines(extra))).apply if wanted else str
        for side, extra, wanted in zip(sides, mono, truecase, strict=True)
    )
    left = _write(out, ((source_case(source), target_case(target)) for source, target in pairs))
    if confidence is not None:
        _add_row(table, "language", left, "Check the files' languages, or text.language_filter.")
    write_text(out / _TABLE, json.dumps(table))


def _some_lines(path: Path | None) -> Iterable[str]:
    """Lines from all over a file."""
    if path is None:
        return ()
    return islice(read_lines(path), 0, None, 1 + count_lines(path) // _LINES_FOR_CASING)


def filter_lengths(
    out: Path, filtered: Path, text: Path, max_length: int, max_ratio: float
) -> None:
    """Drop blank, long and lopsided pairs, by their number of pieces."""
    table = json.loads((filtered / _TABLE).read_bytes())
    pieces = PiecePair.load(text)
    pairs = track(_read(filtered), "Measuring lengths", table[-1]["left"])
    lines = (side.encode(line) for pair in pairs for side, line in zip(pieces, pair, strict=True))
    shorter, longer = _lengths(lines)
    kept = (shorter > 0) & (longer <= max_length)
    _add_row(table, "length", int(kept.sum()), "Put a sentence on a line, or raise max_length.")
    kept &= longer <= max_ratio * shorter
    _add_row(table, "ratio", int(kept.sum()), "Raise text.max_ratio.")
    _write(out, compress(_read(filtered), kept))
    write_text(out / _TABLE, json.dumps(table))


def _lengths(lines: Iterable[str]) -> np.ndarray:
    """The shorter and the longer side of pairs, whose sides come in turn."""
    counts = np.fromiter((len(split_tokens(line)) for line in lines), np.int32)
    return np.sort(counts.reshape(-1, 2)).T


def hold_out(
    out: Path, sides: Sides, table: Path | None, count: int, max_length: int, seed: int
) -> None:
    """Draw from the pairs that share neither side with another, as no model then has seen them."""
    shorter, longer = _lengths(chain.from_iterable(read_parallel(*sides)))
    alone = (shorter > 0) & (longer <= max_length)
    for side in sides:
        hashes = _hashes(read_lines(side))
        _, groups, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
        alone &= sizes[groups] == 1
    if (possible := min(int(alone.sum()), len(alone) // 4)) < count:
        logger.warning("the text is small or repetitive: only %d pairs are held out", possible)
    if not possible:
        raise InputError("no pair can be held out for DrNMT", remedy="Set rerank.held_out=0.")
    chosen = np.zeros_like(alone)
    drawn = np.random.default_rng(seed).permutation(np.flatnonzero(alone))
    chosen[drawn[: min(count, possible)]] = True
    rows = json.loads(table.read_bytes()) if table else []
    if not rows:
        _add_row(rows, "none", len(alone))
    _add_row(rows, "held out for DrNMT", _write(out, compress(read_parallel(*sides), ~chosen)))
    _write(out, compress(read_parallel(*sides), chosen), "held.")
    write_text(out / _TABLE, json.dumps(rows))
