"""The selector that weighs features, as any of the optimisers finds best."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import PositiveInt

from nmtsmt.core.nbest import NBest
from nmtsmt.core.weights import Weights, read_weights, write_weights
from nmtsmt.metrics import metric_named
from nmtsmt.metrics.statistics import References
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.selection.base import Selector
from nmtsmt.selection.columns import DesignMatrix
from nmtsmt.selection.omissions import as_linear
from nmtsmt.selection.rerank import best_rows, tune
from nmtsmt.selection.shortlist import shortlist

_MOST_LOST = 0.1
"""A shortlist that loses more points on the tuning set is made longer."""


@dataclass(eq=False)
class LinearSelector(Selector):
    """Its ``weights`` are a file that people may edit. With ``indicators``, each list has one.

    With ``checks``, rows pay for their omissions, unless the weights say otherwise.
    ``first_pass`` has the weights that keep ``size`` texts for the ``costly`` features to score.
    """

    weights: Path
    optimizer: str = "kbmira"
    metric: Literal["bleu", "chrf"] = "bleu"
    indicators: bool = False
    first_pass: Path | None = None
    costly: tuple[str, ...] = ()
    size: PositiveInt = 10
    target_language: str | None = None
    checks: bool = True
    seed: int = 0
    threads: int = 1

    def fit(
        self, nbest: NBest, sources: Sequence[str], references: References
    ) -> dict[str, int] | None:
        metric = metric_named(self.metric, tokenizer_for(self.target_language or ""))
        tuned = partial(
            tune,
            references=references,
            optimizer=self.optimizer,
            metric=metric,
            indicators=self.indicators,
            checks=self.checks,
            omitted=self.checks,
            seed=self.seed,
            threads=self.threads,
        )
        write_weights(self.weights, tuned(nbest))
        if not self.first_pass:
            return None
        write_weights(self.first_pass, tuned(self._cheap(nbest)))

        def score(rows: NBest) -> float:
            texts = [rows.texts[row] for row in self.select(rows, sources)]
            return metric.corpus_score(texts, references)

        least = score(nbest) - _MOST_LOST
        while self.size < nbest.sizes.max() and score(nbest.take(self.shortlist(nbest))) < least:
            self.size *= 2
        return {"size": self.size}

    def _cheap(self, nbest: NBest) -> NBest:
        return nbest.with_only(name for name in nbest.features if name not in self.costly)

    def shortlist(self, nbest: NBest) -> np.ndarray:
        if not self.first_pass:
            return super().shortlist(nbest)
        cheap, weights = as_linear(self._cheap(nbest), self._first_weights, self.checks)
        return shortlist(nbest, DesignMatrix(cheap).scores(weights), self.size)

    @cached_property
    def _first_weights(self) -> Weights:
        assert self.first_pass
        return read_weights(self.first_pass)

    @cached_property
    def _stored(self) -> Weights:
        return read_weights(self.weights)

    def select(self, nbest: NBest, sources: Sequence[str]) -> list[int]:
        return best_rows(*as_linear(nbest, self._stored, self.checks)).tolist()

    def rank(self, nbest: NBest, sources: Sequence[str]) -> np.ndarray:
        nbest, weights = as_linear(nbest, self._stored, self.checks)
        return DesignMatrix(nbest).scores(weights)
