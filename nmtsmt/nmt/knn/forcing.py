"""A model's keys for parallel text, a batch at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor

from nmtsmt.core.lines import StrPath
from nmtsmt.nmt.corpus import Batch, Corpus
from nmtsmt.nmt.model import MAX_SOURCE_SUBWORDS, NmtModel

_BATCH_TOKENS = 4000


@contextmanager
def shuffled_batches(
    model: NmtModel, pair: tuple[StrPath, StrPath]
) -> Iterator[tuple[Iterator[Batch], int]]:
    """Tokenised files as batches in a fixed random order, and their number of target tokens."""
    with TemporaryDirectory() as scratch:
        corpus = Corpus(
            [pair],
            (model.source, model.target),
            Path(scratch, "ids"),
            max_length=MAX_SOURCE_SUBWORDS,
            right_to_left=model.right_to_left,
        )
        plan = corpus.plan(_BATCH_TOKENS, np.random.default_rng(0))
        batches = (corpus.batch(pairs).to(model.network.device) for pairs in plan)
        yield batches, int(corpus.lengths[:, 1].sum())


@torch.inference_mode()
def force(model: NmtModel, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """For each target token: its key, the state that predicts it, and its id."""
    network, real = model.network, batch.target_mask
    keys: list[Tensor] = []
    memory = network.encode(batch.sources, batch.source_mask)
    states = network.force(memory, batch.targets, keys.append)
    return keys[0][real], states[real], batch.targets[real]
