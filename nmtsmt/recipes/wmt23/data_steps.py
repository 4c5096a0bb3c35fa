"""Steps from raw pairs to filtered pieces. Each adds its rows to the table of what was removed."""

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
from nmtsmt.core.output import write_lines, write_parallel, write_text
from nmtsmt.core.progress import track
from nmtsmt.recipes.files import link_files
from nmtsmt.text.language_id import LanguageFilter
from nmtsmt.text.pieces import PiecePair, Pieces, learn_pieces
from nmtsmt.text.recase import Recaser

logger = logging.getLogger(__name__)

_SIDES = PiecePair._fields
_TABLE = "filters.json"
_PAIRS_FOR_LANGUAGES, _LINES_FOR_CASING = 100_000, 2_000_000

Pairs = Iterable[Sequence[str]]


def _read(folder: Path, prefix: str = "") -> Iterator[tuple[str, ...]]:
    return read_parallel(*(folder / f"{prefix}{side}" for side in _SIDES))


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
    sides: list[Path],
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


def train_pieces(out: Path, text: Path, size: int, coverage: float, fold: bool, seed: int) -> None:
    """Learn one language's SentencePiece model, and write its vocabulary for the networks."""
    from nmtsmt.nmt.vocabulary import Vocabulary

    learn_pieces(read_lines(text), out / "model", size, coverage, fold=fold, seed=seed)
    Vocabulary(Pieces(out / "model").tokens).save(out / "vocab.yml")


def gather_pieces(out: Path, models: list[Path]) -> None:
    """Put both sides' models in one folder."""
    for side, model in zip(_SIDES, models, strict=True):
        link_files(model, out / f"{side}.spm")


def encode_pairs(out: Path, sides: list[Path], text: Path) -> None:
    """Split a set into pieces, as ``translate`` splits its input."""
    for name, side, pieces in zip(_SIDES, sides, PiecePair.load(text), strict=True):
        write_lines(out / name, map(pieces.encode, read_lines(side)))


def split_pairs(
    out: Path,
    filtered: Path,
    text: Path,
    max_length: int,
    max_ratio: float,
    held_out: int,
    seed: int,
) -> None:
    """Apply the length filters. Write the generators' pieces, and the raw pairs for DrNMT."""
    table = json.loads((filtered / _TABLE).read_bytes())
    pieces = PiecePair.load(text)

    def encode(pair: Sequence[str]) -> tuple[str, str]:
        return pieces.source.encode(pair[0]), pieces.target.encode(pair[1])

    pairs = track(_read(filtered), "Measuring lengths", table[-1]["left"])
    counts = (len(split_tokens(line)) for pair in pairs for line in encode(pair))
    shorter, longer = np.sort(np.fromiter(counts, np.int32).reshape(-1, 2)).T
    kept = (shorter > 0) & (longer <= max_length)
    _add_row(table, "length", int(kept.sum()), "Put a sentence on a line, or raise max_length.")
    kept &= longer <= max_ratio * shorter
    _add_row(table, "ratio", int(kept.sum()), "Raise text.max_ratio.")
    for_drnmt = kept
    if held_out:
        for_drnmt = _hold_out(filtered, kept, held_out, seed)
        kept = kept & ~for_drnmt
        _add_row(table, "held out for DrNMT", int(kept.sum()))
    _write(out, map(encode, track(compress(_read(filtered), kept), "Writing", int(kept.sum()))))
    _write(out, compress(_read(filtered), for_drnmt), "drnmt.")
    write_text(out / _TABLE, json.dumps(table))


def _hold_out(filtered: Path, kept: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Draw from the pairs that share neither side with another, as no model then has seen them."""
    alone = kept.copy()
    for side in _SIDES:
        hashes = _hashes(read_lines(filtered / side))
        _, groups, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
        alone &= sizes[groups] == 1
    if (possible := min(int(alone.sum()), int(kept.sum()) // 4)) < count:
        logger.warning("the text is small or repetitive: only %d pairs are held out", possible)
    if not possible:
        raise InputError("no pair can be held out for DrNMT", remedy="Set rerank.held_out=0.")
    chosen = np.zeros_like(kept)
    drawn = np.random.default_rng(seed).permutation(np.flatnonzero(alone))
    chosen[drawn[: min(count, possible)]] = True
    return chosen
