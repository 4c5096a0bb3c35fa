"""SMT: the phrase-based model's own scores, for hypotheses from any system."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nmtsmt.features.base import PairFeature
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.spelling.decoder import respelling_decoder


class PhraseBasedFeature(PairFeature):
    """The decoder's feature values under forced decoding."""

    name = "SMT"

    def __init__(self, model: Path, threads: int = 1) -> None:
        self._decoder = respelling_decoder(model) or Decoder.load(model / "moses.ini")
        self._threads = threads

    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> np.ndarray:
        return self._decoder.force(sources, hypotheses, threads=self._threads)
