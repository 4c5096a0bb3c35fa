"""Steps that learn to respell words."""

import logging
from itertools import islice
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_lines
from nmtsmt.smt.counting.words import count_words, read_counts, write_counts
from nmtsmt.smt.spelling.speller import (
    FEWEST_PAIRS,
    SOURCE_WORDS,
    SPELLER,
    TARGET_WORDS,
    Speller,
    is_spellable,
    train_speller,
)

logger = logging.getLogger(__name__)

_LEAST_SHARE = 0.5


def list_words(out: Path, text: Path, favoured: Path) -> None:
    """Count all words, and list those that are not much rarer in the favoured text."""
    everywhere = count_words(text)
    inside = everywhere if favoured == text else count_words(favoured)
    least = _LEAST_SHARE * inside.total() / everywhere.total()
    write_counts(out / "all", everywhere)
    write_counts(out / "favoured", {w: n for w, n in inside.items() if n >= least * everywhere[w]})


def learn_spelling(
    out: Path, pairs: Path, phrases: Path, words: Path, backwards: bool, limit: int, seed: int
) -> None:
    """Write the folder of a spelling table, and the best spelling of the inventory's words."""
    rows = (line.split("\t") for line in islice(read_lines(pairs), limit))
    examples = [(b, a) if backwards else (a, b) for a, b in rows]
    if len(examples) < FEWEST_PAIRS:
        raise InputError(
            f"only {len(examples)} words are spelt like their translations, too few to learn from",
            remedy="For languages that are not close, set spelling.candidates=0.",
        )
    (folder := out / "spelling").mkdir(exist_ok=True)
    vocabulary = filter(is_spellable, read_counts(words / "favoured"))
    accuracy = train_speller(examples, vocabulary, folder / SPELLER, seed)
    logger.info(
        "Learnt from %d pairs; %.0f%% of held-out ones are right.", len(examples), 100 * accuracy
    )
    known = {word: count for word, count in read_counts(phrases).items() if " " not in word}
    write_counts(folder / SOURCE_WORDS, known)
    write_counts(folder / TARGET_WORDS, read_counts(words / "all"))
    spellable = list(filter(is_spellable, known))
    best = (next(iter(options)) for options in Speller(folder / SPELLER).spellings(spellable, 1))
    write_lines(out / "respelt.tsv", map("\t".join, zip(spellable, best, strict=True)))
