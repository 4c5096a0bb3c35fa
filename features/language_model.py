"""LM: a hypothesis's fluency."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nmtsmt.features.base import PairFeature
from nmtsmt.smt.ini import LANGUAGE_MODEL, read_ini
from nmtsmt.smt.lm.model import LanguageModel


class LanguageModelFeature(PairFeature):
    """The log probability of the hypothesis. A phrase-based model stands for its first LM."""

    name = "LM"

    def __init__(self, model: Path, threads: int = 1) -> None:
        if model.is_dir():
            model = read_ini(model / "moses.ini").of_kind(LANGUAGE_MODEL)[0].file
        self._model, self._threads = LanguageModel(model), threads

    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> np.ndarray:
        texts = [text for segment in hypotheses for text in segment]
        return self._model.score(texts, threads=self._threads)
