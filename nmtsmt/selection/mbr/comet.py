"""COMET, times 100. Each sentence is encoded once; only the small estimator sees every pair."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from nmtsmt.selection import pretrained
from nmtsmt.selection.mbr.centroids import centroid_means
from nmtsmt.selection.mbr.comet_checkpoint import load_comet
from nmtsmt.selection.mbr.utility import Batch, Utility, UtilitySettings, split_diagonal

DEFAULT_MODEL = "Unbabel/wmt22-comet-da"


class CometUtility(Utility):
    """A COMET model that takes a reference, such as COMET-22."""

    needs_source = True
    approximations = ("aggregate", "centroids")
    ignores = ("tokenize",)

    def __init__(self, settings: UtilitySettings) -> None:
        super().__init__(settings)
        device = pretrained.set_up(settings.device, settings.threads)
        self._encoder, self._estimator = load_comet(settings.model or DEFAULT_MODEL, device)

    @torch.inference_mode()
    def pairwise(
        self, hypotheses: Sequence[str], references: Sequence[str], source: str | None
    ) -> np.ndarray:
        vectors = self._encoder.encode([*hypotheses, *references, source or ""])
        parts = vectors.split([len(hypotheses), len(references), 1])
        return _scores(self._estimator(*parts))

    @torch.inference_mode()
    def paired(
        self,
        hypotheses: Sequence[str],
        references: Sequence[str],
        sources: Sequence[str],
        lines: Sequence[int],
    ) -> np.ndarray:
        """Each hypothesis against its own reference and source, which are on ``lines``."""
        vectors = self._encoder.encode([*hypotheses, *references, *sources], [*lines] * 3)
        return _scores(self._estimator.paired(*vectors.chunk(3)))

    @torch.inference_mode()
    def expected(self, batch: Batch) -> np.ndarray:
        votes, settings = batch.votes, self.settings
        clusters = 1 if settings.aggregate else settings.centroids
        withheld = votes.withheld(settings.include_self)
        encoded, sources = self._encoder.encode_batch(batch, with_sources=True)
        others, own = np.zeros((2, len(votes.texts)))
        approximate = np.full(len(votes.texts), False)
        for segment, source in zip(votes.segments(), sources, strict=True):
            vectors, weights = encoded[segment], votes.weights[segment]
            if clusters and np.count_nonzero(weights) > clusters:
                approximate[segment] = True
                others[segment] = 100 * centroid_means(
                    self._estimator, vectors, source, weights, withheld[segment], clusters
                )
            elif len(vectors):
                others[segment], own[segment] = split_diagonal(
                    _scores(self._estimator(vectors, vectors, source)), weights
                )
        text = votes.text_of_row
        exact = votes.means(others, own, settings.include_self)
        return np.where(approximate[text], others[text], exact)


def _scores(estimates: Tensor) -> np.ndarray:
    return 100 * estimates.cpu().double().numpy()
