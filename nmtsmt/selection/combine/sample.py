"""The segments that a combination is fitted on."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.core.segments import Segment
from nmtsmt.selection.combine.shortlist import choose_depths, list_ranks

logger = logging.getLogger(__name__)

_FOLDS = 5
_FEW_SEGMENTS = 100
# Memory grows with the outputs' size; the gain has levelled off long before this.
_MAX_OUTPUT_BYTES = 12_000_000


class Sample(NamedTuple):
    """Some segments, with their ``numbers`` among all."""

    nbest: NBest
    segments: list[Segment]
    numbers: np.ndarray


def usable_segments(
    nbest: NBest, segments: Sequence[Segment], rated: np.ndarray | None = None
) -> Sample:
    """Those with a source, a candidate and, if any are given, a reference.

    If they are too many, it takes an even sample, of the ``rated`` ones first.
    """
    referenced = any(segment.references for segment in segments)
    usable = [
        all("".join(part).strip() for part in (segment.source or "", texts))
        and (not referenced or bool("".join(segment.references).strip()))
        for segment, texts in zip(segments, nbest.lists(), strict=True)
    ]
    kept = np.flatnonzero(usable)
    rated = np.zeros(len(segments), bool) if rated is None else rated
    needs = f"a source{', a reference' * referenced} and an output"
    if len(kept) < 2:
        raise InputError(
            f"too little to fit on: {len(kept)} of the segments have {needs}",
            remedy=f"Give {_FEW_SEGMENTS} or more, or use `nmtsmt combine apply --lang`, "
            "which needs no fitting.",
        )
    if len(kept) < _FEW_SEGMENTS:
        logger.warning("only %d segments to fit on; a few hundred gain more", len(kept))
    if lost := int(rated.sum() - rated[kept].sum()):
        logger.warning("%d rated segments are left out, as each needs %s.", lost, needs)
    depth = max(choose_depths(nbest).values())
    counted = np.isin(nbest.row_segments, kept) & (list_ranks(nbest) < depth)
    size = sum(len(nbest.texts[row].encode()) for row in np.flatnonzero(counted).tolist())
    if size > _MAX_OUTPUT_BYTES:
        count = max(2, len(kept) * _MAX_OUTPUT_BYTES // size)
        logger.info("Fitting on %d evenly spaced segments of the %d.", count, len(kept))
        first = _evenly(kept[rated[kept]], count)
        kept = np.union1d(first, _evenly(kept[~rated[kept]], count - len(first)))
    rows = nbest.take(np.flatnonzero(np.isin(nbest.row_segments, kept)))
    rows = replace(rows, offsets=np.cumsum([0, *nbest.sizes[kept]]))
    return Sample(rows, [segments[n] for n in kept.tolist()], kept)


def folds_of(count: int) -> np.ndarray:
    """The fold of each of so many segments."""
    return np.arange(count) % _FOLDS


def _evenly(numbers: np.ndarray, most: int) -> np.ndarray:
    count = min(most, len(numbers))
    return numbers[np.arange(count) * len(numbers) // max(count, 1)]
