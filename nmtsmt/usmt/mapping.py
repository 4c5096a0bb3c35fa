"""Maps two languages' word vectors into one space, by the method of Artetxe et al. (2018)."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from nmtsmt.core.errors import InputError
from nmtsmt.core.manifest import write_manifest
from nmtsmt.core.progress import Progress
from nmtsmt.nmt.runtime import choose_device, computing
from nmtsmt.usmt.neighbours import Matches, csls_matches, unit
from nmtsmt.usmt.settings import MappingSettings
from nmtsmt.usmt.vector_files import Vectors, write_vectors

logger = logging.getLogger(__name__)

MANIFEST = "mapping.json"
_COMMONEST = 1000
_LEAST_GAIN = 1e-6
_SMALLEST_VARIANCE = 1e-8

Pairs = tuple[Tensor, Tensor]
"""A dictionary: rows of the source, and as many rows of the target."""


@dataclass(frozen=True)
class Mapping:
    """Both languages' vectors in the shared space, and signs of how well they fit."""

    source: Vectors
    target: Vectors
    iterations: int
    similarity: float
    agreement: float

    def failure(self, least: float) -> str:
        """Why a mapping whose agreement is below ``least`` cannot be trusted."""
        return (
            f"the mapping has probably failed: the two directions agree on {self.agreement:.0%} "
            f"of the commonest words, and a usable one has at least {least:.0%}"
        )

    def save(self, folder: Path) -> None:
        """Write ``source.vec``, ``target.vec`` and ``mapping.json``."""
        write_vectors(folder / "source.vec", self.source)
        write_vectors(folder / "target.vec", self.target)
        facts = {key: getattr(self, key) for key in ("iterations", "similarity", "agreement")}
        write_manifest(folder / MANIFEST, "nmtsmt-mapping", 1, facts)


def map_vectors(
    source: Vectors,
    target: Vectors,
    settings: MappingSettings,
    seed: int = 1,
    threads: int | None = None,
) -> Mapping:
    """Seed a dictionary, improve it by self-learning, and map every word with it."""
    device = choose_device(settings.device)
    with computing(threads):
        x, z = (normalize(torch.from_numpy(v.matrix).to(device)) for v in (source, target))
        if settings.init == "identical":
            first, second = torch.tensor(_identical(source.words, target.words), device=device).T
        else:
            first, second = _unsupervised_seed(x, z, settings.seed_words)
        matches, iterations = _self_learn(x, z, (first, second), settings, seed)
        x, z = final_map(x, z, matches.pairs())
    return Mapping(
        Vectors(source.words, x.cpu().numpy()),
        Vectors(target.words, z.cpu().numpy()),
        iterations,
        matches.similarity,
        _agreement(matches),
    )


def _agreement(matches: Matches) -> float:
    """The share of both languages' commonest words that are their own match's match.

    Even after a failure that is about a half. Rare words are left out, since they stay near that
    level after a success too.
    """
    count = min(_COMMONEST, len(matches.forward), len(matches.backward))
    return sum(int((rows < count).sum()) for rows in matches.mutual()) / (2 * count)


def normalize(rows: Tensor) -> Tensor:
    """Unit length, zero mean, and unit length again."""
    rows = unit(rows)
    return unit(rows - rows.mean(0))


def _identical(source: Sequence[str], target: Sequence[str]) -> list[tuple[int, int]]:
    rows = {word: row for row, word in enumerate(target)}
    if pairs := [(row, rows[word]) for row, word in enumerate(source) if word in rows]:
        return pairs
    raise InputError(
        "no word is spelt alike in the two languages", remedy="Use the unsupervised seed."
    )


def _unsupervised_seed(x: Tensor, z: Tensor, words: int) -> Pairs:
    """A word and its translation have much the same similarities within their own languages."""
    count = min(words, len(x), len(z))

    def profiles(rows: Tensor) -> Tensor:
        left, values, _ = torch.linalg.svd(rows[:count], full_matrices=False)
        return normalize(((left * values) @ left.T).sort(dim=1).values)

    return csls_matches(profiles(x), profiles(z)).pairs()


def _self_learn(
    x: Tensor, z: Tensor, pairs: Pairs, settings: MappingSettings, seed: int
) -> tuple[Matches, int]:
    rng = torch.Generator().manual_seed(seed)
    keep, best, stalled, iterations = settings.keep, -torch.inf, 0, 0
    progress = Progress("Mapping vectors")
    while True:
        left, _, right = torch.linalg.svd(x[pairs[0]].T @ z[pairs[1]])
        rotated = x[: settings.words] @ (left @ right)
        matches = csls_matches(rotated, z[: settings.words], keep, rng)
        previous, pairs = pairs, matches.pairs()
        iterations, stalled = iterations + 1, stalled + 1
        progress.advance()
        if matches.similarity >= best + _LEAST_GAIN:
            best, stalled = matches.similarity, 0
        # Without chance, a dictionary that repeats itself will do so for ever.
        if keep == 1 and (stalled >= settings.patience or all(map(torch.equal, pairs, previous))):
            return matches, iterations
        if stalled >= settings.patience:
            keep, stalled = min(2 * keep, 1), 0
            logger.info("Iteration %d: similarity %.4f; keeping %g.", iterations, best, keep)


def final_map(x: Tensor, z: Tensor, pairs: Pairs) -> tuple[Tensor, Tensor]:
    """Whiten, rotate, weigh each dimension by how well the dictionary agrees, and de-whiten."""
    known_x, known_z = x[pairs[0]].double(), z[pairs[1]].double()
    (whiten_x, undo_x), (whiten_z, undo_z) = _whitening(known_x), _whitening(known_z)
    left, values, right = torch.linalg.svd(whiten_x @ (known_x.T @ known_z) @ whiten_z)

    def transform(whiten: Tensor, undo: Tensor, rotation: Tensor) -> Tensor:
        return (whiten @ (rotation * values.sqrt()) @ rotation.T @ undo @ rotation).float()

    return x @ transform(whiten_x, undo_x, left), z @ transform(whiten_z, undo_z, right.T)


def _whitening(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The inverse root of the rows' scatter matrix, and its root."""
    variances, axes = torch.linalg.eigh(rows.T @ rows)
    roots = variances.clamp(min=_SMALLEST_VARIANCE * max(float(variances[-1]), 1)).sqrt()
    return (axes / roots) @ axes.T, (axes * roots) @ axes.T
