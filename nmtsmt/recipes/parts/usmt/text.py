"""Steps from one language's raw text to its tokens, phrases and vectors."""

import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_bytes, write_lines
from nmtsmt.smt.counting.words import read_counts, write_counts
from nmtsmt.text.processor import TextProcessor
from nmtsmt.text.truecase import Truecaser
from nmtsmt.usmt.phrases import find_phrases
from nmtsmt.usmt.settings import PhraseSettings, VectorSettings

_HELD_OUT = 2000
_LINES_PER_HELD_OUT = 20
_FEWEST_WORDS = 20
_LINES_FOR_VARIANTS = 2_000_000


def split_text(out: Path, tokens: Path, truecaser: Path, language: str, seed: int) -> None:
    """Truecase the text, and hold out a few lines that no model sees, for round-trip tuning."""

    def lines() -> Iterator[str]:
        return filter(None, read_lines(tokens))

    total = sum(1 for _ in lines())
    if total < _LINES_PER_HELD_OUT:
        raise InputError(
            f"mono.{language} has only {total} lines",
            remedy="Give hundreds of thousands of lines, with a sentence on each.",
        )
    wanted = min(_HELD_OUT, total // _LINES_PER_HELD_OUT)
    held_out = dict.fromkeys(random.Random(seed).sample(range(total), wanted), "")
    with write_bytes(out / "tokens") as kept:
        for number, line in enumerate(map(Truecaser(truecaser).apply, lines())):
            if number in held_out:
                held_out[number] = line
            else:
                kept.write(f"{line}\n".encode())
    write_lines(out / "held-out", held_out.values())


def focus_text(
    out: Path, text: Path, sample: Path, truecaser: Path, language: str, share: float
) -> None:
    """Write the lines that are most like a sample of raw text."""
    from nmtsmt.usmt.focus import like_lines

    tokens = TextProcessor(language, truecaser).encode(read_lines(sample))
    write_lines(out / "tokens", like_lines(text, tokens, share))


def list_variants(out: Path, text: Path, sample: Path, truecaser: Path, language: str) -> None:
    """Write the words that a sample of raw text would spell otherwise, each with that spelling."""
    from nmtsmt.usmt.variants import find_variants

    tokens = TextProcessor(language, truecaser).encode(read_lines(sample))
    variants = find_variants(islice(read_lines(text), _LINES_FOR_VARIANTS), tokens)
    write_lines(out / "variants.tsv", map("\t".join, variants.items()))


def respell_text(out: Path, text: Path, variants: Path) -> None:
    """Write the text without those variants."""
    from nmtsmt.usmt.variants import respell

    spellings = dict(line.split("\t") for line in read_lines(variants))
    write_lines(out / "tokens", respell(read_lines(text), spellings))


def list_phrases(out: Path, text: Path, language: str, settings: PhraseSettings) -> None:
    """Write the inventory, with counts."""
    counts = find_phrases(text, settings)
    if (words := sum(" " not in phrase for phrase in counts)) < _FEWEST_WORDS:
        raise InputError(
            f"only {words} words of mono.{language} are common enough to get a vector",
            remedy="Give more text, lower phrases.min_count, or raise phrases.size.",
        )
    write_counts(out / "counts", counts)


def embed_words(
    out: Path, text: Path, phrases: Path, settings: VectorSettings, seed: int, threads: int
) -> None:
    """Write a vector for each word of the inventory."""
    from nmtsmt.usmt.embedding import train_vectors
    from nmtsmt.usmt.vector_files import write_vectors

    words = [phrase for phrase in read_counts(phrases) if " " not in phrase]
    write_vectors(out / "words.vec", train_vectors(text, words, settings, seed, threads))


def embed_contexts(out: Path, text: Path, phrases: Path, dimensions: int, seed: int) -> None:
    """Write a context vector for each entry of the inventory."""
    import numpy as np

    from nmtsmt.usmt.contexts import context_vectors

    vectors = context_vectors(text, list(read_counts(phrases)), dimensions, seed)
    with write_bytes(out / "contexts.npy") as file:
        np.save(file, vectors)
