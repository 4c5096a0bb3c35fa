"""A finished model folder, ready to translate."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import IOBase
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nmtsmt.checks.checks import flag_names
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError, UnusedOptionError
from nmtsmt.core.lines import StrPath, several
from nmtsmt.core.nbest import NBest
from nmtsmt.llm.endpoints import Endpoints, GivenEndpoints
from nmtsmt.nmt.devices import check_device
from nmtsmt.nmt.settings import Device
from nmtsmt.system.outside import Command, split_command, translated
from nmtsmt.system.system import System
from nmtsmt.system.views import Block, in_blocks

logger = logging.getLogger(__name__)

_SURROGATE = re.compile("[\ud800-\udfff]")


class Translation(NamedTuple):
    """``flags`` names the checks that it fails, since no candidate passed."""

    text: str
    flags: list[str]


class Translator:
    """The systems in a folder that ``nmtsmt run`` wrote. Each model loads when first used.

    ``checks`` overrules the recipe's key, and the patterns in ``protect`` add to the recipe's.
    ``endpoints`` has ``URL[,KEY=VALUE...]`` for each LLM that takes part, by its name. A
    ``glossary`` or ``memory`` is a file or folder of pairs, and comes before the recipe's.
    """

    def __init__(
        self,
        folder: StrPath,
        *,
        threads: int | None = None,
        device: Device = "auto",
        checks: bool | None = None,
        protect: Sequence[str] = (),
        endpoints: GivenEndpoints = None,
        glossary: StrPath | None = None,
        memory: StrPath | None = None,
    ) -> None:
        check_device(device, marian=True)
        self._folder, patterns = Path(folder), list(several(protect, "patterns"))
        self._endpoints, threads = Endpoints.of(endpoints), threads or available_cpus()
        known = [None if path is None else Path(path) for path in (glossary, memory)]
        self._system = System(
            self._folder, threads, device, checks, patterns, self._endpoints, *known
        )
        self._checked: set[str] = set()
        if self._endpoints.given:
            own = self._system.description
            self._endpoints.refuse_others(self._system.llm_names(*own.generators, *own.features))

    @property
    def systems(self) -> list[str]:
        """The names of the generators and selectors, and ``combined``."""
        return self._system.description.systems

    @property
    def best(self) -> str:
        """The system with the best score on dev."""
        return self._system.description.best

    @property
    def languages(self) -> tuple[str | None, str | None]:
        """The codes of the source and the target, where the folder has them."""
        description = self._system.description
        return description.source_language or None, description.target_language or None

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
        found = self.explain(lines, system, first_id=first_id, commands=commands, outputs=outputs)
        return (translation.text for translation in found)

    def explain(
        self,
        lines: Iterable[str],
        system: str | None = None,
        *,
        first_id: int = 0,
        commands: Mapping[str, Command] | None = None,
        outputs: Mapping[str, Iterable[str]] | None = None,
    ) -> Iterator[Translation]:
        """As ``translate``, with the checks that each translation fails."""
        name, blocks = self._blocks(lines, system, first_id, commands or {}, outputs or {})
        return (
            Translation(text, flag_names(flags))
            for chosen in (self._system.translate(block, name) for block in blocks)
            for text, flags in zip(chosen.texts, chosen.row_flags.tolist(), strict=True)
        )

    def nbest(
        self,
        lines: Iterable[str],
        size: int,
        system: str | None = None,
        *,
        first_id: int = 0,
        commands: Mapping[str, Command] | None = None,
        outputs: Mapping[str, Iterable[str]] | None = None,
        unmended: bool = True,
    ) -> Iterator[NBest]:
        """As ``translate``, with up to ``size`` different translations, in blocks of lines.

        With ``unmended``, the last may be a memory's translation of a similar source.
        """
        name, blocks = self._blocks(lines, system, first_id, commands or {}, outputs or {})
        return (self._system.nbest(block, name, size, unmended) for block in blocks)

    def _blocks(
        self,
        lines: Iterable[str],
        system: str | None,
        first_id: int,
        commands: Mapping[str, Command],
        outputs: Mapping[str, Iterable[str]],
    ) -> tuple[str, Iterator[Block]]:
        """Checks the request now, and reads the lines when they are asked for."""
        if any(isinstance(text, str | bytes) for text in (lines, *outputs.values())):
            raise TypeError("translate takes a list of lines, not one string")
        is_file, lines = isinstance(lines, IOBase), _texts(lines, "line", first_id)
        if is_file:  # In a list, a final line feed is part of the text.
            lines = (line.removesuffix("\n") for line in lines)
        name = self._system.checked_name(system)
        self._check_supplied(name, [*commands, *outputs])
        self._check_endpoints(name)
        generators, features = self._system.description.needs(name)
        self._system.check_device(*generators, *features)
        needs = self._system.outside_needs(name)
        if unused := " and ".join(other for other in (*commands, *outputs) if other not in needs):
            users = (n for n in self.systems if len(self._system.outside_needs(n)) > len(needs))
            choices = ", ".join(users)
            option = f"--command or --outputs for {unused}"
            remedy = f"Leave it out{choices and f', or try a --system among {choices}'}."
            if system:
                raise UnusedOptionError(option, f"on the system {name}", remedy)
            # Whoever leaves the choice to the folder need not know which system is its best.
            logger.warning("%s has no effect on the best system, %s. %s", option, name, remedy)
        arguments = {other: _split(other, commands[other]) for other in needs if other in commands}
        saved = {n: _texts(outputs[n], f"{n}'s line", first_id) for n in needs if n in outputs}

        def blocks() -> Iterator[Block]:
            with translated(lines, arguments, saved) as (sources, streams):
                for block, done in in_blocks(sources):
                    given = {other: list(islice(s, len(block))) for other, s in streams.items()}
                    yield Block(block, first_id + done, self._system.views, given)

        return name, blocks()

    def _check_endpoints(self, name: str) -> None:
        if name not in self._checked:
            self._endpoints.require(needs := self._system.llm_needs(name), self._folder)
            if unused := " and ".join(sorted(self._endpoints.given.keys() - needs)):
                logger.warning("the endpoint of %s has no effect on the system %s.", unused, name)
            self._checked.add(name)

    def _check_supplied(self, name: str, supplied: list[str]) -> None:
        needs = {other: self._system.outside_needs(other) for other in self.systems}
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


def _texts(lines: Iterable[object], what: str, first_id: int) -> Iterator[str]:
    for number, line in enumerate(lines, first_id + 1):
        if not isinstance(line, str):
            raise TypeError(f"{what} {number} is {type(line).__name__}, not a string")
        if half := _SURROGATE.search(line):
            cause = f"{what} {number} holds half of a surrogate pair, U+{ord(half[0]):04X}"
            raise InputError(cause, remedy="Decode the text in the encoding that it has.")
        yield line


def _split(name: str, command: Command) -> tuple[str, ...]:
    try:
        return split_command(command)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
