"""Steps from raw text to clean, truecased words, and to subwords."""

import logging
import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import count_lines, count_on, read_lines, read_parallel, unequal_lengths
from nmtsmt.core.output import write_lines, write_parallel
from nmtsmt.core.progress import track
from nmtsmt.core.wmt.files import TextFiles
from nmtsmt.nmt.model_text import load_text
from nmtsmt.nmt.vocabulary import Vocabulary, build_vocabulary
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.steps import Sides
from nmtsmt.recipes.wmt_sets import Columns
from nmtsmt.text.clean import clean_pairs
from nmtsmt.text.marks import replaced_punctuation
from nmtsmt.text.pieces import PiecePair, Pieces, learn_pieces
from nmtsmt.text.processor import TextPair, TextProcessor
from nmtsmt.text.subwords import Bpe, learn_bpe
from nmtsmt.text.tokenize import tokenize
from nmtsmt.text.truecase import Truecaser, train_truecaser

logger = logging.getLogger(__name__)


def tokenize_file(out: Path, text: Path, language: str, threads: int) -> None:
    """Tokenise and escape one file."""
    tokens = tokenize(read_lines(text), language, threads)
    write_lines(out / "tokens", track(tokens, "Tokenising", count_lines(text)))


def learn_casing(
    out: Path, tokens: Path, mono: Path | None, language: str, lines: int, seed: int
) -> None:
    """Train a truecaser on tokenised text and a sample of raw monolingual text."""
    sample = _sample(mono, lines, random.Random(seed)) if mono else ()
    train_truecaser(chain(read_lines(tokens), tokenize(sample, language, 1)), out / "model")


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


def save_text_pair(
    out: Path, truecasers: list[Path | None], languages: list[str], sample: Sides | None = None
) -> None:
    """Gather both sides' text processing. The source is read with a ``sample``'s punctuation."""
    source, target = map(TextProcessor, languages, truecasers)
    marks = replaced_punctuation(read_parallel(*sample)) if sample else {}
    TextPair(replace(source, marks=marks), target).save(out)


def clean_corpus(
    out: Path, sides: Sides, truecasers: Sides, max_length: int, max_ratio: float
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


def encode_pair(out: Path, sides: Sides, text: Path, view: str) -> None:
    """Write both sides in a view."""
    pair = load_text(view, text)
    assert pair
    write_lines(out / "source", pair.source.encode(read_lines(sides[0])))
    write_lines(out / "target", pair.target.encode(read_lines(sides[1])))


def encode_mono(out: Path, lines: Path, text: Path, view: str, threads: int) -> None:
    """Write target text in a view, dropping its blank lines."""
    pair = load_text(view, text)
    assert pair
    encoded = track(
        pair.target.encode(read_lines(lines), threads), "Tokenising", count_lines(lines)
    )
    write_lines(out / "target", filter(None, encoded))


def copy_references(
    out: Path, first: Path, more: list[Path], picks: list[str] | None = None
) -> None:
    """Check and copy a set's further references."""
    wanted = count_lines(first, "utf-8")
    opened = TextFiles()
    columns = Columns(more, picks or [""] * len(more), ["reference"] * len(more)).joined()
    for number, (path, lines) in enumerate(zip(more, opened.columns(columns), strict=True)):
        found = count_on(write_lines(out / str(number), islice(lines, wanted)), lines)
        if found != wanted:
            raise unequal_lengths([("the set", wanted), (path, found)])


def learn_subwords(
    out: Path, sides: Sides, codes: Path | None, merges: int, min_count: int
) -> None:
    """Write joint BPE codes, learnt or given, and the vocabulary that all models share."""
    if codes:
        Bpe(codes)  # A fault is reported under the user's own file name.
        write_lines(out / "bpe.codes", read_lines(codes, "utf-8"))
    else:
        learn_bpe(sides, out / "bpe.codes", merges)
    build_vocabulary(sides, out / "bpe.codes", out / "vocab.yml", min_count)


def train_pieces(out: Path, text: Path, size: int, coverage: float, fold: bool, seed: int) -> None:
    """Learn one language's SentencePiece model, and write its vocabulary for the networks."""
    learn_pieces(read_lines(text), out / "model", size, coverage, fold=fold, seed=seed)
    Vocabulary(Pieces(out / "model").tokens).save(out / "vocab.yml")


def gather_pieces(out: Path, models: list[Path]) -> None:
    """Put both sides' models in one folder."""
    for side, model in zip(PiecePair._fields, models, strict=True):
        link_files(model, out / f"{side}.spm")
