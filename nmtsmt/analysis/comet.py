"""COMET as a corpus score: the mean over segments and references."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nmtsmt.core.nbest import NBest
from nmtsmt.core.progress import track
from nmtsmt.metrics import Metric
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.mbr.comet import CometUtility
from nmtsmt.selection.mbr.utility import UtilitySettings

_TEXTS_AT_ONCE = 512


class Comet(Metric):
    """COMET times 100, for translations of ``sources``. Statistics: the score, and 1."""

    name = "comet"

    def __init__(
        self, model: str, sources: Sequence[str], threads: int, device: Device = "auto"
    ) -> None:
        self._model = CometUtility(UtilitySettings(model=model, threads=threads, device=device))
        self._sources = sources
        self._label = Path(model).resolve().name if Path(model).exists() else model

    def signature(self, reference_count: int) -> str:
        """The settings, in the form of sacreBLEU's signatures."""
        return f"nrefs:{reference_count}|model:{self._label}|scale:100"

    def _count(self, nbest: NBest, references: tuple[str, ...], threads: int) -> np.ndarray:
        each = len(references) // len(nbest)
        step = max(_TEXTS_AT_ONCE // int(nbest.sizes.max() * each), 1)
        starts = range(0, len(nbest), step)
        scores = []
        for start in track(starts, "Scoring with COMET", len(starts)):
            block = nbest.block(start, start + step)
            triples = [
                (text, reference, self._sources[segment], segment + 1)
                for text, segment in zip(block.texts, block.row_segments + start, strict=True)
                for reference in references[segment * each : (segment + 1) * each]
            ]
            scores.append(self._model.paired(*zip(*triples, strict=True)))
        means = np.concatenate(scores).reshape(-1, each).mean(axis=1)
        return np.column_stack([means, np.ones(len(means))])

    def _score(self, statistics: np.ndarray, sentence: bool) -> np.ndarray:
        return statistics[:, 0] / statistics[:, 1]
