"""A system of another finished model folder, as one more generator."""

from collections.abc import Sequence
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.nmt.settings import Device
from nmtsmt.system.generators import Supplied
from nmtsmt.system.reranked import RerankedSystems
from nmtsmt.system.translator import check_system, open_systems, outside_needs


class JoinedGenerator:
    """Reads and writes raw text, since the folder has its own text processing."""

    def __init__(
        self, folder: Path, system: str | None, threads: int, device: Device = "auto"
    ) -> None:
        self._systems = open_systems(folder, threads, device)
        self.system = system or self._systems.best
        check_system(self._systems, self.system, folder)
        if outside_needs(self._systems, self.system):
            raise InputError(
                f"its system {self.system} needs the translations of an outside system",
                path=folder,
                remedy="Join another of its systems, and add the outside one to this recipe.",
            )

    def best(self, sources: Sequence[str], first_id: int) -> Sequence[str]:
        return self._systems.translate(sources, first_id, self.system)

    def candidates(self, sources: Sequence[str], first_id: int) -> NBest:
        if isinstance(self._systems, RerankedSystems):
            return self._systems.candidates(sources, first_id, self.system)
        return Supplied(self.best(sources, first_id)).candidates(sources, first_id)
