"""The selector that weighs features: KB-MIRA's, MERT's or PRO's."""

from collections.abc import Sequence
from dataclasses import dataclass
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
from nmtsmt.selection.omissions import as_linear
from nmtsmt.selection.rerank import best_rows, tune


@dataclass(eq=False)
class LinearSelector(Selector):
    """Its ``weights`` are a file that people may edit. With ``indicators``, each list has one.

    With ``checks``, rows pay for their omissions, unless the weights say otherwise.
    """

    weights: Path
    optimizer: str = "kbmira"
    metric: Literal["bleu", "chrf"] = "bleu"
    indicators: bool = False
    target_language: str | None = None
    checks: bool = True
    seed: int = 0
    threads: int = 1

    def fit(self, nbest: NBest, sources: Sequence[str], references: References) -> None:
        weights = tune(
            nbest,
            references,
            optimizer=self.optimizer,
            metric=metric_named(self.metric, tokenizer_for(self.target_language or "")),
            indicators=self.indicators,
            checks=self.checks,
            omitted=self.checks,
            seed=self.seed,
            threads=self.threads,
        )
        write_weights(self.weights, weights)

    @cached_property
    def _stored(self) -> Weights:
        return read_weights(self.weights)

    def select(self, nbest: NBest, sources: Sequence[str]) -> list[int]:
        return best_rows(*as_linear(nbest, self._stored, self.checks)).tolist()

    def rank(self, nbest: NBest, sources: Sequence[str]) -> np.ndarray:
        nbest, weights = as_linear(nbest, self._stored, self.checks)
        return DesignMatrix(nbest).scores(weights)
