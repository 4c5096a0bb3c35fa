"""Estimates an interpolated modified Kneser-Ney language model and writes it as ARPA."""

import logging
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, open_bytes, read_lines, several, split_tokens
from nmtsmt.core.ownership import claim_file
from nmtsmt.core.progress import Progress, track
from nmtsmt.smt.counting.output import write_blocks
from nmtsmt.smt.lm._estimate import KneserNey
from nmtsmt.smt.settings import DEFAULT_BUFFER_MIB, MAX_LM_ORDER

logger = logging.getLogger(__name__)

_RESERVED_WORDS = frozenset({"<s>", "</s>", "<unk>"})
_FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)


def train_lm(
    texts: Sequence[StrPath],
    out_arpa: StrPath,
    order: int = 4,
    threads: int | None = None,
    buffer_mib: int = DEFAULT_BUFFER_MIB,
    *,
    force: bool = False,
) -> None:
    """Estimate one model from all of the tokenised ``texts``.

    N-grams that do not fit in ``buffer_mib`` are sorted in the folder of ``out_arpa``.
    """
    if not 1 <= order <= MAX_LM_ORDER:
        raise InputError(f"the order is {order}", remedy=f"Choose one from 1 to {MAX_LM_ORDER}.")
    for text in several(texts, "files"):
        if not Path(text).is_fifo():
            with open_bytes(text):  # Names a missing file before the others are counted.
                pass
    claim_file(out_arpa, "an ARPA language model", _is_arpa, texts, force=force)
    named = [(text, read_lines(text)) for text in texts]
    estimate_lm(named, out_arpa, order, threads or available_cpus(), buffer_mib)


def estimate_lm(
    texts: Sequence[tuple[StrPath, Iterable[str]]],
    out_arpa: StrPath,
    order: int,
    threads: int,
    buffer_mib: int,
    *,
    prune: bool = False,
    few_words: bool = False,
) -> None:
    """As ``train_lm``, from each text's name and lines.

    ``prune`` leaves out the n-grams of three or more words that occur once. With ``few_words``,
    such as letters or classes, it is no cause for a warning if discounts cannot be estimated.
    """
    names = ", ".join("standard input" if str(text) == "-" else str(text) for text, _ in texts)
    folder = tempfile.gettempdir() if str(out_arpa) == "-" else Path(out_arpa).parent
    with write_blocks(out_arpa, threads) as write:
        model = KneserNey(order, buffer_mib << 20, threads, os.fsencode(folder))
        if prune:
            model.prune_singletons(3)
        if not sum(_count(model, *text) for text in texts):
            raise InputError(
                "there are no words to learn from",
                path=names or None,
                remedy="Give tokenised text, a sentence on each line.",
            )
        tallies = model.adjust_counts()
        level = logging.DEBUG if few_words else logging.WARNING
        model.interpolate([_discounts(t, n, names, level) for n, t in enumerate(tallies, 1)])
        progress = Progress("Writing n-grams", sum(model.sizes))

        def write_ngrams(block: bytes, count: int) -> None:
            write(block)
            progress.advance(count)

        model.write_arpa(write_ngrams)
    logger.debug("Sorting took %d temporary files.", model.spills)
    logger.info("Wrote %s n-grams.", f"{sum(model.sizes):,}")


def _is_arpa(path: Path) -> bool:
    with open_bytes(path) as stream:
        if not re.match(rb"\s*\\data\\\s+ngram +1 *=", stream.read(1 << 10)):
            return False
        if path.suffix in (".gz", ".xz"):  # Their end is a long way off.
            return True
        stream.seek(max(path.stat().st_size - 16, 0))
        return stream.read().rstrip().endswith(b"\\end\\")


def _count(model: KneserNey, text: StrPath, lines: Iterable[str]) -> int:
    words = 0
    for number, line in enumerate(track(lines, "Counting n-grams"), 1):
        line = line.replace("\r", " ")  # No word of an ARPA file can hold one.
        if "<" in line and (reserved := _RESERVED_WORDS.intersection(split_tokens(line))):
            raise InputError(
                f"the word {min(reserved)} is reserved for the language model",
                path=text,
                line=number,
                remedy="Remove it, or escape < and > as &lt; and &gt;, as the tokeniser does.",
            )
        words += model.add_sentence(line)
    return words


def _discounts(tally: Sequence[int], order: int, names: str, level: int) -> Sequence[float]:
    """Chen and Goodman's estimates, from the numbers of n-grams with counts 1 to 4."""
    if all(tally[:3]):
        y = tally[0] / (tally[0] + 2 * tally[1])
        discounts = [k - (k + 1) * y * tally[k] / tally[k - 1] for k in (1, 2, 3)]
        if min(discounts) > 0:
            return discounts
    logger.log(
        level,
        "%s: the text is too small or repetitive to estimate discounts for %d-grams; "
        "using %g, %g and %g.",
        names,
        order,
        *_FALLBACK_DISCOUNTS,
    )
    return _FALLBACK_DISCOUNTS
