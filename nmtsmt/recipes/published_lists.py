"""The scored lists that a run publishes, in Moses' format and by line."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nmtsmt.checks.checks import eligible
from nmtsmt.core.component import RAW, WORDS
from nmtsmt.core.lines import read_lines, unequal_lengths
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import read_nbest, write_nbest
from nmtsmt.core.output import write_lines
from nmtsmt.core.weights import read_weights
from nmtsmt.recipes.parts.component_steps import fidelity_of, splits
from nmtsmt.recipes.parts.stored_lists import read_blocks, scored_blocks, write_blocks
from nmtsmt.selection.columns import FIRST, ORIGIN
from nmtsmt.selection.merge import interleave
from nmtsmt.selection.omissions import OMITTED, as_linear
from nmtsmt.selection.rerank import best_rows
from nmtsmt.system.description import SPLICE
from nmtsmt.text.faithful import Split


def publish_list(
    out: Path, source: Path, lists: list[Path], weights: Path | None, words: bool, **fidelity: Any
) -> None:
    """Write the rows that may win, perhaps their ``words``, and generators' choices that failed."""
    chunks, joined = scored_blocks(lists), out / "lines"
    parts = splits(fidelity_of(**fidelity), source)
    write_blocks(joined, (_lines(split, split.take(chunks), weights) for split in parts))

    def rows(failed: bool) -> Iterator[NBest]:
        return (b.take(np.flatnonzero(b.row_flags == failed)) for b in read_blocks(joined))

    write_nbest(out / "nbest.gz", rows(failed=False), form=RAW)
    write_nbest(out / "failed.gz", rows(failed=True), form=RAW)
    if words:
        tokens = (str(row) for block in rows(failed=False) for row in block.views[WORDS])
        write_lines(out / "words.gz", tokens)
    joined.unlink()


def _lines(split: Split, nbest: NBest, weights: Path | None) -> NBest:
    """The joined list, in which a row's flag is 1 if it may not win.

    A line of several sentences also gets the row that the ``weights`` make of them.
    """
    failed = np.ones(len(nbest.texts), np.int32)
    failed[allowed := eligible(nbest, nbest.row_flags)] = 0
    nbest = replace(nbest, flags=failed)
    passed, own = split.join([nbest.take(allowed)]), split.join([nbest])
    parts = [own.take(np.flatnonzero(own.row_flags)), passed]
    if weights and len(nbest) > len(passed):
        best = allowed[best_rows(*as_linear(nbest.take(allowed), read_weights(weights)))]
        chosen = split.join_rows(nbest, [[best[line].tolist()] for line in split.segments])
        if SPLICE in chosen.origin_names:
            chosen.origins[:] = chosen.origin_names.index(SPLICE)
        new = [text not in texts for text, texts in zip(chosen.texts, passed.lists(), strict=True)]
        parts.append(chosen.take(np.flatnonzero(new)))
    return interleave(parts)


def read_list(files: Mapping[str, Path], segments: int, origins: Sequence[str]) -> NBest:
    """A published list, with its rows' words and the failed rows if those were published too."""
    nbest = read_nbest(files["nbest.gz"], expected=segments, encoding="utf-8", form=RAW)
    if path := files.get("words.gz"):
        if len(rows := list(read_lines(path, "utf-8"))) != len(nbest.texts):
            raise unequal_lengths([(files["nbest.gz"], len(nbest.texts)), (path, len(rows))])
        nbest = replace(nbest, views={WORDS: rows})
    if (path := files.get("failed.gz")) and any(read_lines(path, "utf-8")):
        failed = read_nbest(path, expected=segments, allow_gaps=True, encoding="utf-8", form=RAW)
        views = dict.fromkeys(nbest.views, failed.texts)
        failed = replace(failed, flags=np.ones(len(failed.texts), np.int32), views=views)
        nbest = interleave([nbest, failed])
    # The first line may lack a row of some list.
    return nbest.ordered_as([n for n in origins if n in nbest.origin_names])


def with_unscored(nbest: NBest, weights: Mapping[str, np.ndarray]) -> NBest:
    """The list with the weighted features that no row has a value for, and so no file shows."""
    for name in weights:
        if name not in (*nbest.features, OMITTED) and not name.startswith((ORIGIN, FIRST)):
            missing = np.full((len(nbest.texts), len(weights[name])), np.nan)
            nbest = nbest.with_feature(name, missing)
    return nbest
