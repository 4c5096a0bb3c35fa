"""What ``nmtsmt translate`` reads and prints: a whole text, a waiting writer's lines, or a file."""

import json
import logging
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmtsmt.cli.submission import Printer
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import batched
from nmtsmt.core.output import write_lines
from nmtsmt.core.pipe import Pipe, watched_input
from nmtsmt.core.progress import Progress
from nmtsmt.core.shard import Shard, shard_lines, spooled

if TYPE_CHECKING:
    from nmtsmt.system.translator import Translator

logger = logging.getLogger(__name__)


@dataclass
class Job:
    """A translator, with the options that say what to ask of it."""

    translator: "Translator"
    system: str | None
    commands: Mapping[str, str]
    nbest: int | None
    explain: bool
    dry_run: bool
    _counts: Counter[tuple[str, ...]] = field(default_factory=Counter)

    def fill(self, file: Path, out: Path, force: bool, settings: list[object]) -> None:
        """Translate a PO or XLIFF file, and say what became of it."""
        from nmtsmt.text.localisation.files import rehearse_file, translate_file

        if self.dry_run:
            rehearse_file(self.translator, file, out, self.system)
            return
        options: dict[str, Any] = {"commands": self.commands, "force": force, "settings": settings}
        report = translate_file(self.translator, file, out, self.system, **options)
        if report.filled or report.left:
            logger.info("Entries filled and marked for review: %d.", report.filled)
        else:
            logger.info("Nothing is untranslated.")
        if kinds := _kinds(Counter(tuple(flags) for _, flags in report.flagged)):
            logger.info("Flagged, with a note: %d%s.", len(report.flagged), kinds)
        first = {reason: line for line, reason in reversed(report.left)}
        for reason, count in Counter(reason for _, reason in report.left).most_common():
            logger.warning(
                "left untranslated: %d %s (first: line %d)", count, reason, first[reason]
            )

    def answer_input(
        self, files: Mapping[str, str], name: str | None, plain: bool, shard: Shard | None
    ) -> None:
        """Translate standard input. ``files`` has outside systems' translations of it."""
        from nmtsmt.core.wmt.files import TextFiles

        instead = "--nbest" if self.nbest else "--explain" if self.explain else None
        opened = TextFiles(self.translator.languages)
        if sys.stdin.isatty() and not files:  # Refuses before anything is typed.
            self.translator.translate([], self.system, commands=self.commands)
        with watched_input() as pipe, ExitStack() as stack:
            if pipe and not (files or shard or pipe.may_be_test_set()):
                self._converse(pipe, Printer(opened, [], name, plain, instead))
            else:
                columns = opened.columns_of("-", (), files.values())
                printer = Printer(opened, columns, name, plain, instead)
                # Beside a plain source, each output is taken in its own order.
                groups = [columns] if opened.dataset("-") else [[column] for column in columns]
                sources, *supplied = (lines for group in groups for lines in opened.columns(group))
                lines, first_id, count, total = stack.enter_context(
                    shard_lines("-", shard, sources)
                )
                saved = {
                    other: _saved(other, file, read, shard, total, stack)
                    for (other, file), read in zip(files.items(), supplied, strict=True)
                }
                progress = Progress("Translating", count)
                self._answer(lines, printer, shard, progress, first_id=first_id, outputs=saved)
        if not self.dry_run:
            self._summarise()

    def _converse(self, pipe: Pipe, printer: Printer) -> None:
        """Answer all that has come whenever the writer waits, which a fast one never does."""
        from nmtsmt.system.description import BLOCK_LINES

        done = 0
        for burst in pipe.bursts():
            with spooled(burst) as (lines, count):
                is_long = count > BLOCK_LINES or (pipe.ended and not done)
                progress = Progress("Translating", count) if is_long else None
                self._answer(lines, printer, None, progress, first_id=done)
            done += count

    def _answer(
        self,
        lines: Iterable[str],
        printer: Printer,
        shard: Shard | None,
        progress: Progress | None,
        **options: Any,
    ) -> None:
        from nmtsmt.core.nbest_io import write_nbest
        from nmtsmt.system.description import BLOCK_LINES

        options["commands"] = self.commands

        def texts() -> Iterator[str]:
            for block in batched(
                self.translator.explain(lines, self.system, **options), BLOCK_LINES
            ):
                self._counts.update(tuple(line.flags) for line in block)
                yield from (_as_json(line) if self.explain else line.text for line in block)
                if progress:
                    progress.advance(len(block))

        if not self.nbest:
            for block in batched(printer.lines(texts(), shard), BLOCK_LINES):
                write_lines("-", () if self.dry_run else block)
            return
        for candidates in self.translator.nbest(lines, self.nbest, self.system, **options):
            write_nbest("-", [] if self.dry_run else [candidates], form="raw")
            if progress:
                progress.advance(len(candidates))

    def _summarise(self) -> None:
        total, kinds = self._counts.total(), _kinds(self._counts)
        if kinds or self.explain:
            flagged = total - self._counts[()]
            advice = "" if self.explain else " --explain shows which."
            logger.info("%d of %d lines are flagged%s.%s", flagged, total, kinds, advice)


def _saved(
    name: str,
    file: str,
    read: Iterable[str | None],
    shard: Shard | None,
    total: int | None,
    stack: ExitStack,
) -> Iterator[str]:
    """The shard's part of an outside system's translations, once they are known to be complete."""
    from nmtsmt.system.outside import check_length

    if total is None:
        raise InputError("--outputs needs files", remedy="Save the input and the outputs.")
    present = (line for line in read if line is not None)
    lines, _, _, found = stack.enter_context(shard_lines(file, shard, present))
    check_length(name, found or 0, total, file)
    return lines


def _as_json(line: Any) -> str:
    return json.dumps(line._asdict(), ensure_ascii=False)


def _kinds(counts: Counter[tuple[str, ...]]) -> str:
    kinds = Counter(name for flags in counts.elements() for name in flags)
    return f" ({', '.join(f'{n} {name}' for name, n in kinds.most_common())})" if kinds else ""
