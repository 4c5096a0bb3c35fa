"""Nearest neighbours between two sets of vectors, without ever holding all their similarities."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

TILE = 2800
"""Rows and columns of the similarities that are held at one time."""

_GROUP = 16
_CLASSES = 256
_CSLS_NEIGHBOURS = 10
_QUERIES_PER_DRAW = 192


def unit(rows: Tensor) -> Tensor:
    """Each row at length one. A row of zeros stays."""
    return normalize(rows, dim=1)


def tiles(x: Tensor, z: Tensor) -> Iterator[tuple[slice, slice, Tensor]]:
    """Each tile of ``x @ z.T`` with its rows and columns. The next tile overwrites it."""
    room = x.new_empty(min(TILE, len(x)) * min(TILE, len(z)))
    for row in range(0, len(x), TILE):
        for column in range(0, len(z), TILE):
            rows, columns = slice(row, row + TILE), slice(column, column + TILE)
            left, right = x[rows], z[columns]
            out = room[: len(left) * len(right)].view(len(left), len(right))
            yield rows, columns, torch.mm(left, right.T, out=out)


def top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Each row's ``k`` highest values, in no order, and their columns.

    They all lie in the ``k`` groups of columns with the highest maxima, and maxima are several
    times as fast to take as a selection.
    """
    count, width = scores.shape
    groups = width // _GROUP
    if groups < 2 * k:
        return scores.topk(min(k, width), sorted=False)
    whole = groups * _GROUP
    if scores.stride(1) == 1:
        maxima = scores[:, :whole].unflatten(1, (_GROUP, groups)).amax(1)
    else:
        maxima = scores.T[:whole].unflatten(0, (_GROUP, groups)).amax(0).T
    best = maxima.topk(k, sorted=False).indices
    members = best[:, :, None] + torch.arange(0, whole, groups, device=scores.device)
    rest = torch.arange(whole, width, device=scores.device).expand(count, -1)
    columns = torch.cat([members.flatten(1), rest], 1)
    values, places = scores.gather(1, columns).topk(k, sorted=False)
    return values, columns.gather(1, places)


class RunningTop:
    """Each query's ``k`` highest scores among the tiles seen so far, and whose they are."""

    def __init__(self, queries: Tensor, k: int) -> None:
        self.values = queries.new_full((len(queries), k), -torch.inf)
        self.indices = queries.new_zeros((len(queries), k), dtype=torch.int32)

    def add(self, queries: slice, candidates: slice, scores: Tensor) -> None:
        """Take in a tile. The lists stay sorted, highest first."""
        k = self.values.shape[1]
        values, columns = top_k(scores, k)
        indices = torch.cat([self.indices[queries], columns.int() + candidates.start], 1)
        self.values[queries], places = torch.cat([self.values[queries], values], 1).topk(k)
        self.indices[queries] = indices.gather(1, places)


def nearest(x: Tensor, z: Tensor, k: int) -> tuple[RunningTop, RunningTop]:
    """The ``k`` nearest rows of ``z`` for each row of ``x``, and the reverse, from one product."""
    forward, backward = RunningTop(x, min(k, len(z))), RunningTop(z, min(k, len(x)))
    for rows, columns, scores in tiles(x, z):
        forward.add(rows, columns, scores)
        backward.add(columns, rows, scores.T)
    return forward, backward


class Matches(NamedTuple):
    """Each row's match in the other language, and the mean cosine of the nearest neighbours."""

    forward: Tensor
    backward: Tensor
    similarity: float

    def pairs(self) -> tuple[Tensor, Tensor]:
        """The source and target rows of both directions' matches, repeats included."""
        sources, targets = _numbers(self.forward), _numbers(self.backward)
        return torch.cat([sources, self.backward]), torch.cat([self.forward, targets])

    def mutual(self) -> tuple[Tensor, Tensor]:
        """The source and target rows that are each other's match."""
        sources = (self.backward[self.forward] == _numbers(self.forward)).nonzero()[:, 0]
        return sources, self.forward[sources]


def _numbers(rows: Tensor) -> Tensor:
    return torch.arange(len(rows), device=rows.device)


def csls_matches(
    x: Tensor, z: Tensor, keep: float = 1, rng: torch.Generator | None = None
) -> Matches:
    """Match by CSLS, each row among a random share ``keep`` of the other language's rows."""
    if keep < 1 and min(len(x), len(z)) > _CLASSES:
        of_x, of_z = _roughly_nearest(x, z)
    else:
        of_x, of_z = (top.values for top in nearest(x, z, _CSLS_NEIGHBOURS))
    return Matches(
        _best(x, z, of_z.mean(1), keep, rng),
        _best(z, x, of_x.mean(1), keep, rng),
        float(of_x[:, 0].mean() + of_z[:, 0].mean()) / 2,
    )


def _roughly_nearest(x: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's highest cosines, counting one for each class of rows in the other language.

    The highest is exact. One time in six a lower one gives way to the next, which is nothing
    beside dropping candidates at random, and no similarity has to leave the processor's cache.
    """
    x_padded, z_padded = (pad(side, (0, 0, 0, -len(side) % _CLASSES)) for side in (x, z))
    of_x, of_z = [], z.new_full((_CLASSES, len(z_padded)), -torch.inf)
    scores = torch.empty_like(of_z)
    for block in x_padded.split(_CLASSES):
        torch.mm(block, z_padded.T, out=scores)
        of_x.append(scores.view(_CLASSES, -1, _CLASSES).amax(1))
        torch.maximum(of_z, scores, out=of_z)
    maxima = torch.cat(of_x)[: len(x)], of_z.T[: len(z)].contiguous()
    first, second = (side.topk(_CSLS_NEIGHBOURS).values for side in maxima)
    return first, second


def _best(
    queries: Tensor,
    candidates: Tensor,
    density: Tensor,
    keep: float,
    rng: torch.Generator | None,
) -> Tensor:
    """Candidates are drawn first, for a block of queries, so dropped ones are never scored."""
    # One more dimension makes the product subtract half of each candidate's density.
    queries = pad(queries, (0, 1), value=-0.5)
    candidates = torch.cat([candidates, density[:, None]], 1)
    kept, drawn = _numbers(candidates), candidates
    found = []
    for block in queries.split(_QUERIES_PER_DRAW):
        if keep < 1:
            order = torch.randperm(len(candidates), generator=rng)
            kept = order[: max(round(keep * len(order)), 1)].to(candidates.device)
            drawn = candidates.index_select(0, kept)
        found.append(kept[top_k(block @ drawn.T, 1)[1][:, 0]])
    return torch.cat(found)
