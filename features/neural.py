"""L2R and R2L: a neural model's opinion of a hypothesis."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from nmtsmt.features.base import PairFeature


class TranslationScorer(Protocol):
    """A sequence-to-sequence model, reading in either direction."""

    def score(
        self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]], /, *, threads: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each hypothesis's log probability and its number of subwords, the end included."""


class NeuralFeature(PairFeature):
    """The log probability of the hypothesis given the source, whole or per subword."""

    def __init__(
        self, model: TranslationScorer, name: str, per_subword: bool = False, threads: int = 1
    ) -> None:
        self.name = name
        self._model = model
        self._per_subword = per_subword
        self._threads = threads

    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> np.ndarray:
        log_probabilities, lengths = self._model.score(sources, hypotheses, threads=self._threads)
        return log_probabilities / lengths if self._per_subword else log_probabilities
