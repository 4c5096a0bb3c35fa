"""MBR: a hypothesis's expected utility."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from nmtsmt.core.component import RAW
from nmtsmt.core.nbest import NBest
from nmtsmt.features.base import Feature
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.mbr.stored import FEATURE, Utilities, expected_utilities, load_mbr


class MbrFeature(Feature):
    """The mean utility against all the other rows of the segment."""

    view, name = RAW, FEATURE

    def __init__(
        self,
        utility: Utilities = ("chrf",),
        models: dict[str, Path] | None = None,
        target_language: str | None = None,
        threads: int = 1,
        device: Device = "auto",
    ) -> None:
        self._mbr = load_mbr(utility, models or {}, target_language, threads, device)

    def compute(self, nbest: NBest, sources: Sequence[str]) -> Mapping[str, np.ndarray]:
        return {self.name: expected_utilities(nbest, sources, self._mbr)}
