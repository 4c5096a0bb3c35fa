"""What a utility is, and the names under which utilities are found."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.core.registry import Registry
from nmtsmt.metrics.votes import Votes
from nmtsmt.nmt.settings import Device


@dataclass(frozen=True)
class UtilitySettings:
    """What the user chose. ``model`` is the part after the colon in ``NAME:MODEL``."""

    model: str | None = None
    include_self: bool = True
    aggregate: bool = False
    centroids: int | None = None
    tokenize: str = "13a"
    threads: int = 1
    device: Device = "auto"
    by_script: bool = False
    """The user did not choose ``tokenize``, so 13a may give way where the text has no spaces."""


@dataclass(frozen=True)
class Batch:
    """Consecutive segments, the first of which is line ``first_line`` of the source."""

    votes: Votes
    sources: Sequence[str | None]
    first_line: int


class Utility(ABC):
    """How good a hypothesis is if a reference is right. Higher is better.

    A subclass needs only ``pairwise``. The built-in ones run from about 0 to 100.
    """

    needs_source: ClassVar[bool] = False
    approximations: ClassVar[tuple[str, ...]] = ()
    """Which of the settings ``aggregate`` and ``centroids`` its ``expected`` follows."""
    ignores: ClassVar[tuple[str, ...]] = ()
    """Which of the settings ``tokenize`` and ``device`` mean nothing to it."""
    batch_rows: ClassVar[int] = 512
    """About how many candidates ``expected`` should be given at once."""

    def __init__(self, settings: UtilitySettings) -> None:
        self.settings = settings

    @abstractmethod
    def pairwise(
        self, hypotheses: Sequence[str], references: Sequence[str], source: str | None
    ) -> np.ndarray:
        """A row of scores for each hypothesis, with a column for each reference."""

    def expected(self, batch: Batch) -> np.ndarray:
        """Each row's mean utility over its segment. Override it to share work between segments."""
        votes = batch.votes
        others, own = np.zeros((2, len(votes.texts)))
        for segment, source in zip(votes.segments(), batch.sources, strict=True):
            if not (texts := votes.texts[segment]):
                continue
            scores = np.array(self.pairwise(texts, texts, source), np.float64)
            if scores.shape != (len(texts), len(texts)):
                raise InputError(
                    f"{type(self).__name__}.pairwise gave the shape {scores.shape} "
                    f"for {len(texts)} hypotheses and {len(texts)} references"
                )
            others[segment], own[segment] = split_diagonal(scores, votes.weights[segment])
        return votes.means(others, own, self.settings.include_self)


def split_diagonal(scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What ``Votes.means`` needs of a square matrix, whose diagonal this sets to zero."""
    own = scores.diagonal().copy()
    np.fill_diagonal(scores, 0)
    return scores @ weights, own


UTILITIES: Registry[type[Utility]] = Registry(
    "utility",
    "nmtsmt.utilities",
    {
        "chrf": "nmtsmt.selection.mbr.ngrams:ChrfUtility",
        "bleu": "nmtsmt.selection.mbr.ngrams:BleuUtility",
        "comet": "nmtsmt.selection.mbr.comet:CometUtility",
        "embedding": "nmtsmt.selection.mbr.embedding:EmbeddingUtility",
    },
)
