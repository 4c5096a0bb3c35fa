"""LM: a hypothesis's fluency."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from nmtsmt.features.base import PairFeature


class SentenceScorer(Protocol):
    """A language model."""

    def score(self, sentences: Sequence[str], /, *, threads: int) -> np.ndarray:
        """Each sentence's natural log probability, its end included."""


class LanguageModelFeature(PairFeature):
    """The log probability of the hypothesis."""

    def __init__(self, model: SentenceScorer, name: str = "LM", threads: int = 1) -> None:
        self.name = name
        self._model = model
        self._threads = threads

    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> np.ndarray:
        texts = [text for segment in hypotheses for text in segment]
        return self._model.score(texts, threads=self._threads)
