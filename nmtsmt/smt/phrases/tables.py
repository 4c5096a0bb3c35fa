"""Extracts and scores phrase pairs, and writes the four tables."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_parallel
from nmtsmt.core.progress import Progress, track
from nmtsmt.smt.counting.output import write_blocks
from nmtsmt.smt.phrases._phrases import PhraseTrainer
from nmtsmt.smt.settings import TrainingSettings

logger = logging.getLogger(__name__)

PHRASE_TABLE = "phrase-table.gz"
REORDERING_TABLE = "reordering-table.gz"
COUNT_WEIGHTS = {
    "the pair was seen once": 0.4,
    "one over the root of the pair's count": 0.3,
    "the same for its source phrase": 0.2,
    "and for its target phrase": 0.2,
}
"""The first weight of each count score. Its logarithm is minus what is named here."""


def check_no_separator(paths: Iterable[StrPath], lines: Iterable[str], number: int) -> None:
    """Stop if one of these files' lines holds what separates a table's fields."""
    for path, line in zip(paths, lines, strict=True):
        if "|||" in line:
            raise InputError(
                "the text holds |||, which separates the fields of a phrase table",
                path=path,
                line=number,
                remedy="Escape each | as &#124;, as the tokeniser does.",
            )


def write_tables(
    source: StrPath,
    target: StrPath,
    alignment: StrPath,
    folder: Path,
    settings: TrainingSettings,
    threads: int,
    *,
    count_scores: bool = False,
) -> None:
    """Write the phrase and reordering tables, ``lex.e2f`` and ``lex.f2e`` into ``folder``.

    With ``count_scores``, the scores of ``COUNT_WEIGHTS`` follow Moses' four.
    """
    trainer = PhraseTrainer(
        settings.max_phrase_length, settings.buffer_mib << 20, threads, os.fsencode(folder)
    )
    if settings.reordering == "hier":
        trainer.use_hierarchical_orientations()
    if count_scores:
        trainer.add_count_scores()
    rows = track(read_parallel(source, target, alignment), "Extracting phrases")
    for number, row in enumerate(rows, 1):
        check_no_separator((source, target), row[:2], number)
        try:
            trainer.add_pair(*row)
        except ValueError as error:
            raise InputError(
                str(error),
                path=alignment,
                line=number,
                remedy="Links are SOURCE-TARGET positions, from 0, in the same tokenised text.",
            ) from None
    pairs = trainer.score()
    if not pairs:
        raise InputError(
            f"no phrase pair can be extracted from {source} and {target}",
            remedy="Give tokenised parallel text, and an alignment that has links.",
        )
    for name, predict_target in (("lex.f2e", True), ("lex.e2f", False)):
        with write_blocks(folder / name, threads) as write:
            trainer.write_lexicon(predict_target, write)
    progress = Progress("Writing phrase pairs", pairs)
    with (
        write_blocks(folder / PHRASE_TABLE, threads) as write,
        write_blocks(folder / REORDERING_TABLE, threads) as write_reordering,
    ):

        def write_phrases(block: bytes, count: int) -> None:
            write(block)
            progress.advance(count)

        trainer.write_tables(write_phrases, write_reordering)
    logger.debug("Sorting took %d temporary files.", trainer.spills)
    logger.info("Wrote %s phrase pairs.", f"{pairs:,}")
