"""Induces both directions' phrase tables from two inventories in one space."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor

from nmtsmt.core.progress import Progress
from nmtsmt.usmt.likeness import likeness
from nmtsmt.usmt.neighbours import RunningTop, tiles
from nmtsmt.usmt.settings import MAX_BETA, InductionSettings
from nmtsmt.usmt.space import word_rows
from nmtsmt.usmt.vector_files import Vectors

_LEXICAL_FLOOR = 0.001
_LIKENESS_FLOOR = 0.3
_SMALLEST_SCORE = 1e-30
_PAIRS_PER_BLOCK = 20_000
_ROWS_PER_PRODUCT = 4096
# Cosines are shifted by this before exp, which then stays in range up to the highest beta.
_SHIFT = 0.5
_LOWEST_EXPONENT = -70.0
_BETA_SAMPLE = 1000
_BETA_BLOCK = 50
_BINS = 2001


@dataclass(frozen=True)
class Side:
    """One language's inventory, with what a pass over all pairs found for each entry."""

    inventory: Vectors
    beta: float
    neighbours: np.ndarray
    cosines: np.ndarray
    log_sums: np.ndarray
    """The softmax's denominator over all of the other inventory, and over its words only."""


def compare(
    source: Vectors, target: Vectors, targets: int, beta: float, device: torch.device
) -> tuple[Side, Side]:
    """Compare every pair of unit vectors once, a tile at a time, for both directions."""
    inventories = (source, target)
    x, z = (torch.from_numpy(side.matrix).to(device) for side in inventories)
    tops = [RunningTop(x, min(targets, len(z))), RunningTop(z, min(targets, len(x)))]
    sums = [side.new_zeros((len(side), 2), dtype=torch.float64) for side in (x, z)]
    # Multiplying by these two columns sums over every entry, and over the words.
    counted = [x.new_tensor([(1, " " not in p) for p in side.words]) for side in inventories]
    progress = Progress("Comparing phrases", len(x) * len(z))
    for rows, columns, scores in tiles(x, z):
        tops[0].add(rows, columns, scores)
        tops[1].add(columns, rows, scores.T)
        terms = scores.sub_(_SHIFT).mul_(beta).clamp_(min=_LOWEST_EXPONENT).exp_()
        sums[0][rows] += terms @ counted[1][columns]
        sums[1][columns] += (counted[0][rows].T @ terms).T
        progress.advance(scores.numel())
    first, second = (
        Side(
            inventory,
            beta,
            top.indices.cpu().numpy(),
            top.values.cpu().numpy(),
            total.log().cpu().numpy() + beta * _SHIFT,
        )
        for inventory, top, total in zip(inventories, tops, sums, strict=True)
    )
    return first, second


def table_lines(
    source: Side, target: Side, settings: InductionSettings, respelt: Mapping[str, str]
) -> Iterator[str]:
    """A Moses phrase table: p(f|e), lex(f|e), p(e|f), lex(e|f), and perhaps two likenesses.

    ``respelt`` has source words as the target language would probably write them.
    """
    phrases, translations = source.inventory.words, target.inventory.words
    members = _member_rows(phrases), _member_rows(translations)
    pattern = "%s ||| %s |||" + " %.4g" * (6 if settings.edit_distance else 4)
    targets = source.neighbours.shape[1]
    step = max(_PAIRS_PER_BLOCK // targets, 1)
    progress = Progress("Writing induced phrase pairs", len(phrases))
    for start in range(0, len(phrases), step):
        block = slice(start, start + step)
        columns = source.neighbours[block].ravel()
        rows = start + np.arange(len(columns)) // targets
        logits = source.beta * source.cosines[block].ravel().astype(np.float64)
        words = _WordPairs(members[0][rows], members[1][columns])
        word_logits = source.beta * _dots(source, target, words.sources, words.targets)
        backward = np.exp(word_logits - target.log_sums[words.targets, 1])
        forward = np.exp(word_logits - source.log_sums[words.sources, 1])
        scores = [
            np.exp(logits - target.log_sums[columns, 0]),
            words.product(backward, _SOURCE, settings.lexical, _LEXICAL_FLOOR),
            np.exp(logits - source.log_sums[rows, 0]),
            words.product(forward, _TARGET, settings.lexical, _LEXICAL_FLOOR),
        ]
        if settings.edit_distance:
            own = [phrases[row] for row in words.sources.tolist()]
            other = [translations[row] for row in words.targets.tolist()]
            alike = np.maximum(
                likeness(own, other), likeness([respelt.get(word, word) for word in own], other)
            )
            scores += [words.product(alike, s, "max", _LIKENESS_FLOOR) for s in (_SOURCE, _TARGET)]
        values = np.stack(scores, 1).clip(_SMALLEST_SCORE, 1).tolist()
        for row, column, numbers in zip(rows.tolist(), columns.tolist(), values, strict=True):
            yield pattern % (phrases[row], translations[column], *numbers)
        progress.advance(len(columns) // targets)


def _member_rows(phrases: Sequence[str]) -> np.ndarray:
    """The rows of each phrase's words, padded with -1."""
    rows = {phrases[row]: row for row in word_rows(phrases)}
    members = np.full((len(phrases), max(p.count(" ") for p in phrases) + 1), -1, np.int64)
    for own, phrase in zip(members, phrases, strict=True):
        words = phrase.split(" ")
        own[: len(words)] = [rows[word] for word in words]
    return members


def _dots(source: Side, target: Side, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    x, z = source.inventory.matrix, target.inventory.matrix
    parts = (slice(i, i + _ROWS_PER_PRODUCT) for i in range(0, len(rows), _ROWS_PER_PRODUCT))
    return np.concatenate([np.einsum("ij,ij->i", x[rows[p]], z[columns[p]]) for p in parts])


_SOURCE, _TARGET = 0, 1


class _WordPairs:
    """The distinct pairs of a source and a target word inside some phrase pairs."""

    def __init__(self, sources: np.ndarray, targets: np.ndarray) -> None:
        self._present = (sources >= 0, targets >= 0)
        self._cells = self._present[_SOURCE][:, :, None] & self._present[_TARGET][:, None, :]
        keys = (sources[:, :, None] << 32 | targets[:, None, :])[self._cells]
        keys, self._pair_of_cell = np.unique(keys, return_inverse=True)
        self.sources, self.targets = np.divmod(keys, 1 << 32)

    def product(self, values: np.ndarray, side: int, pooling: str, floor: float) -> np.ndarray:
        """Multiply, over one side's words, the mean or highest value with the other side's."""
        grid = np.zeros(self._cells.shape)
        grid[self._cells] = values[self._pair_of_cell]
        if pooling == "max":
            pooled = grid.max(2 - side)
        else:
            pooled = grid.sum(2 - side) / self._present[1 - side].sum(1, keepdims=True)
        return np.where(self._present[side], np.maximum(pooled, floor), 1).prod(1)


def fit_beta(x: Tensor, z: Tensor) -> float:
    """The inverse temperature that makes a phrase likeliest given its nearest neighbour.

    This needs no dictionary (Artetxe et al., 2019). The loss is convex, so it is minimised
    outright, on evenly spaced phrases of both languages.
    """
    cosines, histograms = zip(_observations(x, z), _observations(z, x), strict=True)
    mean, counts = np.concatenate(cosines).mean(), np.concatenate(histograms)
    centres = np.linspace(-1, 1, _BINS)

    def loss(beta: float) -> float:
        return float(np.log(counts @ np.exp(beta * (centres - 1))).mean() + beta * (1 - mean))

    return float(minimize_scalar(loss, bounds=(1, MAX_BETA), method="bounded").x)


def _observations(own: Tensor, other: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Each sampled phrase's cosine to its neighbour, and a histogram of that one's cosines."""
    cosines, histograms = [], []
    for block in own[:: max(len(own) // _BETA_SAMPLE, 1)].split(_BETA_BLOCK):
        values, neighbours = (block @ other.T).max(1)
        bins = ((other[neighbours] @ own.T + 1) * (_BINS // 2)).round().long().clamp(0, _BINS - 1)
        cosines.append(values)
        histograms += [torch.bincount(row, minlength=_BINS) for row in bins]
    return torch.cat(cosines).cpu().numpy(), torch.stack(histograms).double().cpu().numpy()
