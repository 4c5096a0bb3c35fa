"""The one way in for sources, references and systems' outputs, be they plain text or test sets."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, in_parallel, is_pipe, read_lines, split_pick
from nmtsmt.core.wmt.join import Join
from nmtsmt.core.wmt.labels import Languages, check_labels, expected_languages
from nmtsmt.core.wmt.model import Dataset, Pick, Role
from nmtsmt.core.wmt.opening import open_file, open_pipe
from nmtsmt.core.wmt.picking import how_to_pick, pick_texts

logger = logging.getLogger(__name__)

Column = tuple[StrPath, Role]


class TextFiles:
    """The texts of one command, each named ``FILE`` or ``FILE#NAME,...``.

    A test set is parsed once and kept. Plain files are streamed, unless they go with one.
    """

    def __init__(self, languages: Languages | None = None) -> None:
        self._languages = languages
        self._datasets: dict[str, Dataset | None] = {}
        self._unread: dict[str, Iterator[str]] = {}
        self._picks: dict[tuple[str, Role], Pick] = {}
        self._said: set[str] = set()

    def dataset(self, path: StrPath) -> Dataset | None:
        """The test set that a file holds. What is typed at a terminal is never one."""
        file, names = split_pick(path)
        if (key := str(file)) not in self._datasets:
            self._datasets[key] = self._open(file)
        if names and not self._datasets[key]:
            cause = f"it is not a test set in XML or SGML, so #{names} picks nothing"
            raise InputError(cause, path=file, remedy="Leave that out.")
        return self._datasets[key]

    def _open(self, file: StrPath) -> Dataset | None:
        if not is_pipe(file):
            with suppress(OSError):  # Its reader will say what is wrong with it.
                return open_file(file) if Path(file).is_file() else None
        elif not (str(file) == "-" and sys.stdin.isatty()):
            if isinstance(found := open_pipe(file), Dataset):
                return found
            self._unread[str(file)] = found
        return None

    def picks(self, path: StrPath, role: Role) -> dict[Path, Pick]:
        """The texts that a test set gives in a role, each under a path that means it alone."""
        if pick := self._picks.get((str(path), role)):
            return {Path(path): pick}
        if not (dataset := self.dataset(path)):
            return {}
        file, names = split_pick(path)
        picks = pick_texts(dataset, names, role)
        found = {Path(path): picks[0]}
        if len(picks) > 1:
            within = "".join(f"{name}," for name in sorted(picks[0].collections))
            found = {Path(f"{file}#{within}{pick.text.name}"): pick for pick in picks}
        self._picks |= {(str(own), role): pick for own, pick in found.items()}
        return found

    def each(self, paths: Iterable[StrPath], role: Role) -> list[StrPath]:
        """The paths, with one for each text in place of a test set."""
        return [one for path in paths for one in self.picks(path, role) or (path,)]

    def pick(self, path: StrPath, role: Role) -> Pick | None:
        """The one text that a test set gives in a role."""
        picks = list(self.picks(path, role).values())
        if len(picks) > 1:
            names = [pick.text.name for pick in picks]
            raise InputError(
                f"it gives {len(picks)} texts where one {role} is read: {', '.join(names)}",
                path=picks[0].dataset.path,
                remedy=how_to_pick(picks[0].dataset, f"Pick one, as in FILE#{names[0]}."),
            )
        return picks[0] if picks else None

    def languages(self, columns: Sequence[Column]) -> Languages:
        """The languages that were given, or else those that the files name. They must agree."""
        return check_labels(self._keyed(columns), self._languages or expected_languages())

    def join(self, columns: Sequence[Column]) -> Join | None:
        """How the files' segments line up, if any of them is a test set."""
        if not (picks := self._keyed(columns)):
            return None
        self.languages(columns)
        return Join(picks, scored=any(role == "reference" for _, role in columns))

    def columns(self, columns: Sequence[Column]) -> list[Iterator[Any]]:
        """Each file's lines; None where a system lacks a document of a test set."""
        if not (join := self.join(columns)):
            return [self.plain_lines(path) for path, _ in columns]
        lines: list[Sequence[str | None]] = [
            join.column(pick, role)
            if (pick := self.pick(path, role))
            else join.plain(self.plain_lines(path), path)
            for path, role in columns
        ]
        for level, note in join.notes:
            if note not in self._said:
                self._said.add(note)
                logger.log(level, "%s", note)
        return list(map(iter, lines))

    def rows(self, columns: Sequence[Column]) -> Iterator[tuple[Any, ...]]:
        """The ``columns`` side by side. Plain files of unequal length raise at their end."""
        if self._keyed(columns):
            return zip(*self.columns(columns), strict=True)
        return in_parallel([path for path, _ in columns], self.columns(columns))

    def plain_lines(self, path: StrPath) -> Iterator[str]:
        """The lines of a file that has to be plain text."""
        if self.dataset(path):
            remedy = "Give plain text here, such as `nmtsmt corpus import` makes of it."
            raise InputError("it is a test set in XML or SGML", path=path, remedy=remedy)
        return self._unread.pop(str(path), None) or read_lines(path)

    def _keyed(self, columns: Sequence[Column]) -> list[tuple[Pick, Role]]:
        return [(pick, role) for path, role in columns if (pick := self.pick(path, role))]

    def columns_of(
        self,
        source: StrPath | None,
        references: Iterable[StrPath] = (),
        systems: Iterable[StrPath] = (),
    ) -> list[Column]:
        """The source, each reference that the files hold, and the systems."""
        columns: list[Column] = [] if source is None else [(source, "source")]
        columns += [(path, "reference") for path in self.each(references, "reference")]
        columns += [(path, "system") for path in systems]
        return columns
