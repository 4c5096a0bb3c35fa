"""Sentence chrF and BLEU as utilities."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.metrics import pairwise
from nmtsmt.metrics.tokenizers import fitting_tokenizer, warn_if_unspaced
from nmtsmt.selection.mbr.utility import Batch, Utility, UtilitySettings


class _NgramUtility(Utility):
    metric: ClassVar[str]
    approximations = ("aggregate",)
    batch_rows = 16384

    def __init__(self, settings: UtilitySettings) -> None:
        super().__init__(settings)
        if settings.model:
            raise InputError(
                f"{self.metric} has no model, but {settings.model!r} is given as one",
                remedy=f"Write {self.metric} or {self.metric}=WEIGHT.",
            )

    def pairwise(
        self, hypotheses: Sequence[str], references: Sequence[str], source: str | None
    ) -> np.ndarray:
        tokenize, threads = self.settings.tokenize, self.settings.threads
        return pairwise.pairwise_scores(
            hypotheses, references, self.metric, tokenize=tokenize, threads=threads
        )

    def expected(self, batch: Batch) -> np.ndarray:
        return pairwise.expected_scores(
            batch.votes,
            self.metric,
            tokenize=self.settings.tokenize,
            include_self=self.settings.include_self,
            aggregate=self.settings.aggregate,
            threads=self.settings.threads,
        )


class ChrfUtility(_NgramUtility):
    """sacreBLEU's sentence chrF."""

    metric = "chrf"
    ignores = ("tokenize", "device")


class BleuUtility(_NgramUtility):
    """sacreBLEU's sentence BLEU."""

    metric = "bleu"
    ignores = ("device",)

    def __init__(self, settings: UtilitySettings) -> None:
        super().__init__(settings)
        pairwise.python_tokenizer(settings.tokenize)  # a missing one stops before any work
        self._warned = False

    def expected(self, batch: Batch) -> np.ndarray:
        if self.settings.by_script and self.settings.tokenize == "13a":
            tokenize = fitting_tokenizer(None, batch.votes.texts)
            self.settings = replace(self.settings, tokenize=tokenize)
        self._warned = self._warned or warn_if_unspaced(
            batch.votes.texts, self.settings.tokenize, "candidates"
        )
        return super().expected(batch)
