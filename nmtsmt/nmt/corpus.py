"""Parallel text as memory-mapped subword ids, and batches of similar length."""

import logging
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_parallel
from nmtsmt.core.progress import track
from nmtsmt.nmt.task import Update
from nmtsmt.nmt.vocabulary import Segmenting

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Batch:
    """Padded ids [sentences, length], with masks that are true where there is a token."""

    sources: Tensor
    source_mask: Tensor
    targets: Tensor
    target_mask: Tensor

    def to(self, device: torch.device) -> "Batch":
        """The same on another device."""
        return Batch(*(tensor.to(device) for tensor in vars(self).values()))


torch.serialization.add_safe_globals([Batch])  # Replicas receive batches with weights_only.


class Bitext:
    """Sentence pairs as one array of ids, with the length of each source and target in turn."""

    def __init__(self, ids: np.ndarray, lengths: Sequence[int]) -> None:
        self.ids = ids
        self.lengths = np.array(lengths, np.int64).reshape(-1, 2)
        self._starts = self.lengths.cumsum().reshape(-1, 2) - self.lengths

    def batch(self, pairs: np.ndarray) -> Any:
        """Some pairs, as the model takes them."""
        raise NotImplementedError

    def plan(self, tokens: int, random: np.random.Generator) -> list[np.ndarray]:
        """One epoch: the pairs of each batch, in random order."""
        widths = self.lengths.max(axis=1)
        difference = self.lengths[:, 0] - self.lengths[:, 1]
        order = np.lexsort((random.random(len(widths)), difference, widths))
        batches = [order[part] for part in split_by_tokens(widths[order], tokens)]
        return [batches[index] for index in random.permutation(len(batches))]

    def updates(self, tokens: int, accumulate: int, seed: int, done: int) -> Iterator[Update]:
        """Without end, the updates after the first ``done``. The seed fixes each epoch's order."""
        for epoch in count():
            plan = self.plan(tokens, np.random.default_rng([seed, epoch]))
            starts = range(0, len(plan), accumulate)
            for start in starts[done:]:
                group = plan[start : start + accumulate]
                size = sum(int(self.lengths[pairs, 1].sum()) for pairs in group)
                epochs = epoch + (start + len(group)) / len(plan)
                yield Update(list(map(self.batch, group)), size, epochs)
            done = max(0, done - len(starts))


class Corpus(Bitext):
    """Sentence pairs in the order in which the model reads them, each side with its end symbol."""

    def __init__(
        self,
        files: Sequence[tuple[StrPath, StrPath]],
        segmenters: tuple[Segmenting, Segmenting],
        store: Path,
        *,
        max_length: int,
        right_to_left: bool,
    ) -> None:
        """Encode tokenised files into the file ``store``, skipping blank and long pairs."""
        lengths = array("i")
        with store.open("wb") as stream:
            for sides in encoded_pairs(files, segmenters, max_length):
                for segmenter, ids in zip(segmenters, sides, strict=True):
                    if right_to_left:
                        ids.reverse()
                    ids.append(segmenter.vocabulary.end)
                    stream.write(array("i", ids))
                    lengths.append(len(ids))
        super().__init__(np.memmap(store, np.intc, "r"), lengths)

    def batch(self, pairs: np.ndarray) -> Batch:
        """The tensors of some pairs."""
        tensors = []
        for side in range(2):
            lengths = self.lengths[pairs, side, None]
            columns = np.arange(lengths.max())
            ids = self.ids[self._starts[pairs, side, None] + np.minimum(columns, lengths - 1)]
            tensors += [np.array(ids, np.int64), columns < lengths]
        return Batch(*map(torch.from_numpy, tensors))


def encoded_pairs(
    files: Sequence[tuple[StrPath, StrPath]], segmenters: Sequence[Segmenting], max_length: int
) -> Iterator[list[list[int]]]:
    """Both sides' ids for each pair of tokenised lines that is neither blank nor long."""
    kept = skipped = 0
    pairs = (pair for paths in files for pair in read_parallel(*paths, encoding="utf-8"))
    for pair in track(pairs, "Splitting into subwords"):
        sides = [side.encode(line) for side, line in zip(segmenters, pair, strict=True)]
        if all(0 < len(ids) <= max_length for ids in sides):
            kept += 1
            yield sides
        else:
            skipped += 1
    names = ", ".join(str(path) for paths in files for path in paths)
    if not kept:
        raise InputError(
            f"{names} hold no pair with 1 to {max_length} subwords on each side",
            remedy="Give more text, or raise max_length.",
        )
    if skipped:
        logger.info("Skipped %d blank or long pairs in %s", skipped, names)


def split_by_tokens(widths: np.ndarray, tokens: int) -> list[slice]:
    """Cut ascending lengths into runs that hold at most ``tokens`` once padded, or one item."""
    parts, start = [], 0
    while start < len(widths):
        window = widths[start : start + tokens // widths[start]]
        size = max(1, int((window * np.arange(1, len(window) + 1) <= tokens).sum()))
        parts.append(slice(start, start + size))
        start += size
    return parts
