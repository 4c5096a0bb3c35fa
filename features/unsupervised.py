"""SMT for an unsupervised model, whose table of respellings is made for each text."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from nmtsmt.features.base import PairFeature
from nmtsmt.usmt.model import UsmtDecoder


class UnsupervisedFeature(PairFeature):
    """The decoder's feature values under forced decoding, with up to ``spellings`` of each word."""

    name = "SMT"

    def __init__(
        self, model: Path, spellings: Annotated[int, Field(ge=0, le=100)], threads: int = 1
    ) -> None:
        self._decoder, self._threads = UsmtDecoder(model, spellings), threads

    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> np.ndarray:
        return self._decoder.force(sources, hypotheses, threads=self._threads)
