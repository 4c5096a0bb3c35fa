"""SMT: the phrase-based model's own scores, for hypotheses from any system."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from nmtsmt.features.base import PairFeature


class ForcedDecoder(Protocol):
    """A decoder that can be made to produce a given translation."""

    def force(
        self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]], /, *, threads: int
    ) -> np.ndarray:
        """The feature values of each hypothesis's best derivation."""


class PhraseBasedFeature(PairFeature):
    """The decoder's feature values under forced decoding."""

    name = "SMT"

    def __init__(self, decoder: ForcedDecoder, threads: int = 1) -> None:
        self._decoder = decoder
        self._threads = threads

    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> np.ndarray:
        return self._decoder.force(sources, hypotheses, threads=self._threads)
