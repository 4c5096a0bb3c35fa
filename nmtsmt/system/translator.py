"""A finished model folder, ready to translate."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, batched
from nmtsmt.core.progress import silenced
from nmtsmt.system.description import BLOCK_LINES
from nmtsmt.system.reranked import RerankedSystems


def in_blocks(sources: Iterable[str]) -> Iterator[tuple[list[str], int]]:
    """Blocks of sources, each with the number of lines before it."""
    for index, block in enumerate(batched(sources, BLOCK_LINES)):
        yield block, index * BLOCK_LINES


class Translator:
    """The systems in a folder that ``nmtsmt run`` wrote. Each model loads when first used."""

    def __init__(self, folder: StrPath, *, threads: int | None = None) -> None:
        self._folder = Path(folder)
        self._systems = RerankedSystems(self._folder, threads or available_cpus())

    @property
    def systems(self) -> list[str]:
        """The names of the single systems, and ``combined``."""
        return self._systems.names

    @property
    def best(self) -> str:
        """The system with the best score on dev."""
        return self._systems.best

    def translate(
        self, lines: Iterable[str], system: str | None = None, *, first_id: int = 0
    ) -> Iterator[str]:
        """One translation for each raw line, by the named system or else the best.

        ``first_id`` is the number of lines before these, if they are part of a longer text.
        """
        if isinstance(lines, str):
            raise TypeError("translate takes a list of lines, not one string")
        name = system or self.best
        if name not in self.systems:
            raise InputError(
                f"it has no system called {name!r}",
                path=self._folder,
                remedy=f"Choose one of: {', '.join(self.systems)}.",
            )
        return self._translate(lines, name, first_id)

    def _translate(self, lines: Iterable[str], name: str, first_id: int) -> Iterator[str]:
        for block, done in in_blocks(lines):
            with silenced():
                translations = self._systems.translate(block, first_id + done, name)
            yield from translations
