"""DRNMT: the score of a neural reranker."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nmtsmt.core.component import RAW
from nmtsmt.features.base import PairFeature
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.drnmt.weights import FEATURE


class DrnmtFeature(PairFeature):
    """What a trained DrNMT model thinks of a hypothesis."""

    view, name = RAW, FEATURE

    def __init__(self, model: Path, threads: int = 1, device: Device = "auto") -> None:
        from nmtsmt.selection.drnmt.model import Drnmt

        self._model = Drnmt.load(model, threads, device)

    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> np.ndarray:
        return self._model.score(sources, hypotheses)
