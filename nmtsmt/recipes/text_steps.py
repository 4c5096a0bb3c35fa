"""Steps from raw text to clean, truecased tokens."""

import logging
import random
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import count_lines, read_lines, read_parallel
from nmtsmt.core.output import write_lines, write_parallel
from nmtsmt.core.progress import track
from nmtsmt.text.clean import clean_pairs
from nmtsmt.text.processor import TextPair, TextProcessor
from nmtsmt.text.tokenize import tokenize
from nmtsmt.text.truecase import Truecaser, train_truecaser

logger = logging.getLogger(__name__)


def tokenize_file(out: Path, text: Path, language: str, threads: int) -> None:
    """Tokenise and escape one file."""
    tokens = tokenize(read_lines(text), language, threads)
    write_lines(out / "tokens", track(tokens, "Tokenising", count_lines(text)))


def learn_casing(
    out: Path, parallel: Path, mono: Path | None, language: str, lines: int, seed: int
) -> None:
    """Train a truecaser on tokenised parallel text and a sample of raw monolingual text."""
    sample = _sample(mono, lines, random.Random(seed)) if mono else ()
    train_truecaser(chain(read_lines(parallel), tokenize(sample, language, 1)), out / "model")


def copy_truecaser(out: Path, model: Path) -> None:
    """Check a user's truecasing model, and take it in place of a trained one."""
    Truecaser(model)
    write_lines(out / "model", read_lines(model, "utf-8"))


def _sample(path: Path, wanted: int, generator: random.Random) -> Iterator[str]:
    """Knuth's selection sampling: exactly ``wanted`` lines, with none held in memory."""
    total = count_lines(path)
    for seen, line in enumerate(read_lines(path)):
        if generator.random() * (total - seen) < wanted:
            wanted -= 1
            yield line


def save_text_pair(out: Path, truecasers: list[Path], languages: list[str]) -> None:
    """Gather both sides' text processing in one folder."""
    TextPair(*map(TextProcessor, languages, truecasers)).save(out)


def truecase_file(out: Path, tokens: Path, truecaser: Path) -> None:
    """Truecase monolingual text, dropping its blank lines."""
    write_lines(out / "tokens", map(Truecaser(truecaser).apply, filter(None, read_lines(tokens))))


def clean_corpus(
    out: Path, sides: list[Path], truecasers: list[Path], max_length: int, max_ratio: float
) -> None:
    """Truecase the parallel text and drop its empty, long and lopsided pairs."""
    source_casing, target_casing = map(Truecaser, truecasers)
    pairs = clean_pairs(read_parallel(*sides), max_length, max_ratio)
    cased = ((source_casing.apply(source), target_casing.apply(target)) for source, target in pairs)
    kept = write_parallel([out / "source", out / "target"], cased)
    total = count_lines(sides[0])
    logger.log(
        logging.WARNING if 0 < kept < total / 2 else logging.INFO,
        "cleaning kept %d of %d training pairs",
        kept,
        total,
    )
    if not kept:
        raise InputError(
            f"no training pair has 1 to {max_length} tokens a side and a ratio within {max_ratio}",
            remedy="Put one sentence on each line, or raise text.max_length and text.max_ratio.",
        )


def encode_set(out: Path, sides: list[Path], text: Path) -> None:
    """Prepare a dev or test set exactly as ``translate`` prepares its input."""
    pair = TextPair.load(text)
    write_lines(out / "source", pair.source.encode(read_lines(sides[0])))
    write_lines(out / "target", pair.target.encode(read_lines(sides[1])))
