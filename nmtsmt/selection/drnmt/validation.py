"""Measuring DrNMT on development lists."""

import numpy as np
import torch

from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.core.progress import Progress
from nmtsmt.metrics import Metric
from nmtsmt.nmt.task import Metrics
from nmtsmt.selection.drnmt.lists import ListFiles
from nmtsmt.selection.drnmt.loss import list_losses
from nmtsmt.selection.drnmt.model import Drnmt
from nmtsmt.selection.drnmt.settings import LengthUnit
from nmtsmt.selection.drnmt.weights import FEATURE, tune_weights
from nmtsmt.selection.merge import text_groups


def distinct(nbest: NBest) -> NBest:
    """Each segment's first row with each text."""
    return nbest.take(np.unique(text_groups(nbest)))


class DevLists:
    """Prepared lists with their BLEU statistics."""

    def __init__(self, files: ListFiles, total: int, model: Drnmt, metric: Metric) -> None:
        self._model, self._metric = model, metric
        self._prepared: list[np.ndarray] = []
        blocks, statistics = [], []
        progress = Progress("Preparing the dev lists", total)
        for block, sources, references in files.blocks():
            blocks.append(distinct(block))
            statistics.append(metric.statistics(blocks[-1], references, composed=True))
            self._prepared += model.reader.prepare(sources, blocks[-1].lists())
            progress.advance(len(block))
        if not blocks:
            raise InputError("the list is empty", path=files.nbest, remedy="Give dev lists.")
        self._nbest, self._statistics = NBest.concatenate(blocks), np.concatenate(statistics)
        self.own_bleu = self._bleu_by(self._nbest.totals)
        """The BLEU of the generator's own choices."""

    def measure(self, unit: LengthUnit, seed: int) -> Metrics:
        """The loss, the BLEU of DrNMT alone and with the best weights, and those weights."""
        scores = self._model.score_prepared(self._prepared)
        bleu = self._metric.scores(self._statistics, sentence=True)
        losses = list_losses(
            torch.from_numpy(scores),
            torch.from_numpy(bleu),
            self._nbest.sizes.tolist(),
            self._model.settings.temperature,
        )
        scored = self._nbest.with_feature(FEATURE, scores)
        weights, best = tune_weights(scored, self._statistics, self._metric, unit, seed)
        figures = {"loss": float(losses.mean()), "bleu_alone": self._bleu_by(scores), "bleu": best}
        return {**figures, "weights": weights.model_dump()}

    def _bleu_by(self, scores: np.ndarray) -> float:
        return self._metric.score(self._statistics[self._nbest.best_rows(scores)].sum(0))
