"""KNN: a neural model's opinion of a hypothesis, when its datastore has a vote."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nmtsmt.features.base import PairFeature
from nmtsmt.nmt.engine import engine_named
from nmtsmt.nmt.knn.settings import Vote
from nmtsmt.nmt.settings import Device


class KnnFeature(PairFeature):
    """The model's own log probability, and that of kNN-MT. ``store`` holds this model's keys."""

    name = "KNN"

    def __init__(
        self,
        model: Path,
        store: Path,
        vote: Vote | None = None,
        threads: int = 1,
        device: Device = "auto",
    ) -> None:
        from nmtsmt.nmt.knn.datastore import Datastore

        self._model, self._threads = engine_named("torch").load_shared(model, device), threads
        self._revise = Datastore(store, self._model, threads).revise(vote or Vote())

    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> np.ndarray:
        return self._model.score(sources, hypotheses, threads=self._threads, revise=self._revise)[0]
