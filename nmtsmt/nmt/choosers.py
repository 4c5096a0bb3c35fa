"""The rules that pick each step's continuations: the best ones, or random ones."""

import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmtsmt.core.errors import InputError
from nmtsmt.nmt.stepper import COLUMN_BLOCK

_USUAL_NUCLEUS = 64


class Grid(NamedTuple):
    """Each live row's cell. A line has ``slots`` cells, a source, and hypotheses ``wanted``."""

    cells: Tensor
    slots: int
    sources: Tensor
    wanted: Tensor


Chooser = Callable[[Tensor, Tensor, Grid], tuple[Tensor, Tensor]]
"""From each row's next log probabilities and its score so far to the rows to extend and their
tokens, line by line of the grid."""


def choose_best(table: Tensor, scores: Tensor, grid: Grid) -> tuple[Tensor, Tensor]:
    """The continuations with the highest scores."""
    cells, slots, _, wanted = grid
    # The k best entries lie in the k blocks with the highest maxima, and taking maxima is
    # many times faster than ranking every entry.
    blocks = table.unflatten(1, (-1, COLUMN_BLOCK))
    per_row, count = blocks.shape[1], int(wanted.max())
    maxima = table.new_full((len(wanted) * slots, per_row), -torch.inf)
    maxima[cells] = blocks.amax(2) + scores[:, None]
    tops, picked = maxima.view(len(wanted), -1).topk(min(count, slots * per_row))
    row_of_cell = cells.new_zeros(len(maxima))
    row_of_cell[cells] = torch.arange(len(cells), device=cells.device)
    rows, columns = row_of_cell.view(-1, slots).gather(1, picked // per_row), picked % per_row
    bases = scores[rows].masked_fill(tops.isinf(), -torch.inf)
    candidates = (blocks[rows, columns] + bases[:, :, None]).flatten(1)
    best, places = candidates.topk(min(count, candidates.shape[1]))
    kept = best.isfinite() & (torch.arange(best.shape[1], device=best.device) < wanted[:, None])
    block = places // COLUMN_BLOCK
    tokens = columns.gather(1, block) * COLUMN_BLOCK + places % COLUMN_BLOCK
    return rows.gather(1, block)[kept], tokens[kept]


class Sampler:
    """One draw for each hypothesis, from each source's own random numbers."""

    def __init__(
        self, randoms: Sequence[np.random.Generator], top_p: float, epsilon: float
    ) -> None:
        self._randoms = randoms
        self._top_p = top_p
        self._epsilon = epsilon
        self._started = False

    def __call__(self, table: Tensor, scores: Tensor, grid: Grid) -> tuple[Tensor, Tensor]:
        weights, tokens = truncate(table.softmax(1), self._top_p, self._epsilon)
        rows = torch.arange(len(table), device=table.device)
        if not self._started:
            rows, self._started = rows.repeat_interleave(grid.wanted), True
        pairs = zip(grid.sources.tolist(), grid.wanted.tolist(), strict=True)
        draws = np.concatenate([self._randoms[source].random(count) for source, count in pairs])
        sums = weights.cumsum(1)[rows]
        # A point in (0, total] never falls on a token without weight.
        points = torch.from_numpy(1 - draws).to(sums)[:, None] * sums[:, -1:]
        return rows, tokens[rows, torch.searchsorted(sums, points)[:, 0]]


def check_beam(beam: int, nbest: int) -> None:
    """Stop unless a beam search can give anything."""
    if min(beam, nbest) < 1:
        raise InputError("the beam and the number of translations must be at least 1")


def check_sampling(count: int, top_p: float, epsilon: float) -> None:
    """Stop unless samples can be drawn with these settings."""
    if count < 1 or not 0 < top_p <= 1 or not 0 <= epsilon < 1:
        raise InputError("sampling needs a count of 1 or more, 0 < top-p <= 1 and 0 <= epsilon < 1")


def sentence_random(seed: int, source: str) -> np.random.Generator:
    """The random numbers for a source's samples, which are the same wherever it stands."""
    digest = hashlib.sha256(f"{seed} {source}".encode(errors="surrogatepass")).digest()
    return np.random.default_rng(int.from_bytes(digest))


def truncate(probabilities: Tensor, top_p: float, epsilon: float) -> tuple[Tensor, Tensor]:
    """Each row's probabilities, zero where cut off, and their tokens. The likeliest stays."""
    size = probabilities.shape[1]
    if top_p == 1:
        floor = probabilities.amax(1, keepdim=True).clamp_max(epsilon)
        tokens = torch.arange(size, device=probabilities.device).expand_as(probabilities)
        return probabilities * (probabilities >= floor), tokens
    count = _USUAL_NUCLEUS
    while True:
        top, tokens = probabilities.topk(min(count, size))
        sums = top.cumsum(1)
        if count >= size or bool((sums[:, -1] >= top_p).all()):
            return top * ((sums - top < top_p) & (top >= top[:, :1].clamp_max(epsilon))), tokens
        count *= 8
