"""QE: the score of a reference-free quality model."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from nmtsmt.core.component import RAW
from nmtsmt.core.errors import InputError
from nmtsmt.core.folders import is_hub_name
from nmtsmt.core.nbest import NBest
from nmtsmt.features.base import Feature
from nmtsmt.features.settings import DEFAULT_QE_MODEL
from nmtsmt.nmt.settings import Device


class QeFeature(Feature):
    """COMET-QE, CometKiwi or MetricX-24, from the folder ``model`` or by its name on the ``hub``.

    Higher is better, so MetricX's score is negated.
    """

    view, name = RAW, "QE"

    def __init__(
        self,
        model: Path | None = None,
        hub: str | None = None,
        threads: int = 1,
        device: Device = "auto",
    ) -> None:
        from nmtsmt.selection.pretrained import set_up
        from nmtsmt.selection.qe.loading import load_qe

        if model and hub is not None:
            raise InputError("QE is given both model and hub", remedy="Give one of them.")
        if hub is not None and not is_hub_name(hub):
            cause = f"QE's hub is a name such as {DEFAULT_QE_MODEL}, not {hub!r}"
            raise InputError(cause, remedy="Give a folder as model=DIR.")
        self._model = load_qe(model or hub or DEFAULT_QE_MODEL, set_up(device, threads))

    def compute(self, nbest: NBest, sources: Sequence[str]) -> Mapping[str, np.ndarray]:
        score = partial(self._model.score, sources, first_line=nbest.first_id + 1)
        return {self.name: nbest.by_distinct_text(score)}
