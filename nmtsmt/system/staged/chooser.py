"""Each system's choice from a scored pool."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nmtsmt.core.nbest import NBest
from nmtsmt.core.weights import Weights, read_weights
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.drnmt.stages import first_stage, rows_of, second_stage
from nmtsmt.selection.mbr.decision import Mbr
from nmtsmt.selection.rerank import rerank
from nmtsmt.system.description import WEIGHTS_FILE
from nmtsmt.system.staged import names
from nmtsmt.system.staged.description import Staged
from nmtsmt.system.staged.features import MbrFeature
from nmtsmt.system.staged.utility import load_mbr, within


@dataclass
class Chooser:
    """The rules of a description, and of the KB-MIRA weights in ``folder``."""

    description: Staged
    folder: Path
    threads: int
    device: Device = "auto"

    @cached_property
    def mbr(self) -> Mbr:
        """The decision rule of both kinds of MBR."""
        utility = [within(self.folder, term) for term in self.description.utility]
        return load_mbr(utility, self.description.tokenize, self.threads, self.device)

    @cached_property
    def _kbmira(self) -> Weights:
        return read_weights(self.folder / WEIGHTS_FILE)

    def lists(self, system: str) -> list[str]:
        """The lists that a system chooses from."""
        if system in (names.MBR, names.TWO_STAGE, names.KBMIRA):
            return list(self.description.weights)
        return [names.list_name(names.ENSEMBLE if system == names.DRNMT else system, names.BEAM)]

    def choose(self, system: str, pool: NBest, sources: Sequence[str]) -> list[str]:
        """One text for each segment. The pool needs the system's lists and features."""
        weights = {name: self.description.weights[name] for name in self.lists(system)}
        match system:
            case names.DRNMT:
                return list(first_stage(pool, weights).texts)
            case names.KBMIRA:
                return rerank(pool, self._kbmira)
            case names.MBR:
                rows = pool.best_rows(pool.feature(MbrFeature.name)[:, 0])
            case names.TWO_STAGE:
                pool = first_stage(pool, weights)
                rows = second_stage(pool, sources, self.mbr)
            case _:
                pool = pool.take(rows_of(pool, *weights))
                rows = pool.offsets[:-1]
        return [pool.texts[row] for row in rows.tolist()]
