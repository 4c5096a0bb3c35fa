"""The selector that weighs features: KB-MIRA's, MERT's or PRO's."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from nmtsmt.core.nbest import NBest
from nmtsmt.core.weights import Weights, read_weights, write_weights
from nmtsmt.metrics import metric_named
from nmtsmt.metrics.statistics import References
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.selection.base import Selector
from nmtsmt.selection.columns import DesignMatrix
from nmtsmt.selection.rerank import best_rows, tune


class LinearSelector(Selector):
    """Its ``weights`` are a file that people may edit. With ``indicators``, each list has one."""

    def __init__(
        self,
        weights: Path,
        optimizer: str = "kbmira",
        metric: Literal["bleu", "chrf"] = "bleu",
        indicators: bool = False,
        target_language: str | None = None,
        seed: int = 0,
        threads: int = 1,
    ) -> None:
        self._file, self._optimizer, self._metric = weights, optimizer, metric
        self._indicators, self._language = indicators, target_language or ""
        self._seed, self._threads = seed, threads

    def fit(self, nbest: NBest, sources: Sequence[str], references: References) -> None:
        weights = tune(
            nbest,
            references,
            optimizer=self._optimizer,
            metric=metric_named(self._metric, tokenizer_for(self._language)),
            indicators=self._indicators,
            seed=self._seed,
            threads=self._threads,
        )
        write_weights(self._file, weights)

    @cached_property
    def _weights(self) -> Weights:
        return read_weights(self._file)

    def select(self, nbest: NBest, sources: Sequence[str]) -> list[int]:
        return best_rows(nbest, self._weights).tolist()

    def rank(self, nbest: NBest, sources: Sequence[str]) -> np.ndarray:
        return DesignMatrix(nbest).scores(self._weights)
