"""LM: a hypothesis's fluency."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import PositiveInt

from nmtsmt.features.base import PairFeature
from nmtsmt.smt.ini import LANGUAGE_MODEL, read_ini
from nmtsmt.smt.lm.model import LanguageModel


class LanguageModelFeature(PairFeature):
    """The log probability of the hypothesis.

    A phrase-based model stands for its first ``count`` language models, each with a column.
    """

    name = "LM"

    def __init__(self, model: Path, threads: int = 1, count: PositiveInt = 1) -> None:
        files = [model]
        if model.is_dir():
            files = [lm.file for lm in read_ini(model / "moses.ini").of_kind(LANGUAGE_MODEL)]
        self._models, self._threads = list(map(LanguageModel, files[:count])), threads

    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> np.ndarray:
        texts = [text for segment in hypotheses for text in segment]
        columns = [model.score(texts, threads=self._threads) for model in self._models]
        return columns[0] if len(columns) == 1 else np.column_stack(columns)
