"""A finished model folder, ready to translate."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Protocol

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError, UnusedOptionError
from nmtsmt.core.json_text import read_json
from nmtsmt.core.lines import StrPath, batched
from nmtsmt.core.progress import silenced
from nmtsmt.nmt.devices import check_device
from nmtsmt.nmt.settings import Device
from nmtsmt.system.description import BLOCK_LINES, COMBINED, MANIFEST
from nmtsmt.system.outside import Command, split_command, translated
from nmtsmt.system.reranked import RerankedSystems
from nmtsmt.system.staged import names as staged

logger = logging.getLogger(__name__)


def in_blocks(sources: Iterable[str]) -> Iterator[tuple[list[str], int]]:
    """Blocks of sources, each with the number of lines before it."""
    for index, block in enumerate(batched(sources, BLOCK_LINES)):
        yield block, index * BLOCK_LINES


class Systems(Protocol):
    """The systems of one kind of model folder, and the best of them on dev."""

    names: list[str]
    best: str

    def check_device(self, name: str) -> None:
        """Stop unless this system can run on the device."""

    def translate(self, lines: Sequence[str], first_id: int, name: str) -> list[str]:
        """One block of raw lines, which has ``first_id`` lines before it."""


def open_systems(folder: Path, threads: int, device: Device = "auto") -> Systems:
    """The systems in a model folder of any kind."""
    manifest = folder / MANIFEST
    match manifest.is_file() and read_json(manifest, remedy="Copy the model folder again."):
        case {"format": staged.FORMAT}:
            from nmtsmt.system.staged.systems import StagedSystems

            return StagedSystems(folder, threads, device)
    return RerankedSystems(folder, threads, device)


def check_system(systems: Systems, name: str, folder: Path) -> None:
    """Stop unless the folder has a system of this name."""
    if name not in systems.names:
        raise InputError(
            f"it has no system called {name!r}",
            path=folder,
            remedy=f"Choose one of: {', '.join(systems.names)}.",
        )


def outside_needs(systems: Systems, name: str) -> list[str]:
    """The outside systems whose translations a system has to be given."""
    return systems.needs(name) if isinstance(systems, RerankedSystems) else []


class Translator:
    """The systems in a folder that ``nmtsmt run`` wrote. Each model loads when first used."""

    def __init__(
        self, folder: StrPath, *, threads: int | None = None, device: Device = "auto"
    ) -> None:
        check_device(device, marian=True)
        self._folder = Path(folder)
        self._systems = open_systems(self._folder, threads or available_cpus(), device)

    @property
    def systems(self) -> list[str]:
        """The names of the single systems, and ``combined``."""
        return self._systems.names

    @property
    def best(self) -> str:
        """The system with the best score on dev."""
        return self._systems.best

    def translate(
        self,
        lines: Iterable[str],
        system: str | None = None,
        *,
        first_id: int = 0,
        commands: Mapping[str, Command] | None = None,
        outputs: Mapping[str, Iterable[str]] | None = None,
    ) -> Iterator[str]:
        """One translation for each raw line, by the named system or else the best.

        ``first_id`` is the number of lines before these, if they are part of a longer text. Each
        outside system that takes part needs a command, or its outputs for these lines.
        """
        commands, outputs = commands or {}, outputs or {}
        if any(isinstance(text, str) for text in (lines, *outputs.values())):
            raise TypeError("translate takes a list of lines, not one string")
        name = system or self.best
        check_system(self._systems, name, self._folder)
        self._check_supplied(name, [*commands, *outputs])
        self._systems.check_device(name)
        needs = outside_needs(self._systems, name)
        if unused := " and ".join(other for other in (*commands, *outputs) if other not in needs):
            option, remedy = f"--command or --outputs for {unused}", f"Try --system {COMBINED}."
            if system:
                raise UnusedOptionError(option, f"on the system {name}", remedy)
            # Whoever leaves the choice to the folder need not know which system is its best.
            logger.warning("%s has no effect on the best system, %s. %s", option, name, remedy)
        arguments = {other: _split(other, commands[other]) for other in needs if other in commands}
        saved = {other: outputs[other] for other in needs if other in outputs}
        return self._translate(lines, name, first_id, arguments, saved)

    def _check_supplied(self, name: str, supplied: list[str]) -> None:
        needs = {other: outside_needs(self._systems, other) for other in self.systems}
        outside = [other for other in needs if other in needs[other]]
        for other in supplied:
            if other not in outside:
                raise InputError(
                    f"it has no outside system called {other!r}",
                    path=self._folder,
                    remedy=f"It has: {', '.join(outside)}." if outside else "Leave that out.",
                )
            if supplied.count(other) > 1:
                raise InputError(f"{other} has both a command and outputs", remedy="Give one.")
        if missing := [other for other in needs[name] if other not in supplied]:
            alone = ", ".join(other for other in needs if not needs[other])
            raise InputError(
                f"its system {name} needs the translations of {' and '.join(missing)}, "
                "and a model folder runs no command by itself",
                path=self._folder,
                remedy=f"Add --command {missing[0]}='PROGRAM ARGUMENTS' or --outputs "
                f"{missing[0]}=FILE, or choose a --system that needs none: {alone}.",
            )

    def _translate(
        self,
        lines: Iterable[str],
        name: str,
        first_id: int,
        commands: Mapping[str, Sequence[str]],
        outputs: Mapping[str, Iterable[str]],
    ) -> Iterator[str]:
        with translated(lines, commands, outputs) as (sources, streams):
            for block, done in in_blocks(sources):
                given = {other: list(islice(s, len(block))) for other, s in streams.items()}
                with silenced():
                    if isinstance(self._systems, RerankedSystems):
                        translations = self._systems.translate(block, first_id + done, name, given)
                    else:
                        translations = self._systems.translate(block, first_id + done, name)
                yield from translations


def _split(name: str, command: Command) -> tuple[str, ...]:
    try:
        return split_command(command)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
