"""Translating a gettext catalogue or an XLIFF file."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import NamedTuple, Protocol

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, batched, whole_bytes
from nmtsmt.core.progress import Progress
from nmtsmt.core.splicing import Edit
from nmtsmt.text.corpus.formats import format_of
from nmtsmt.text.corpus.po_entries import MAX_CATALOGUE_BYTES
from nmtsmt.text.localisation.attempts import Translate, translate_texts
from nmtsmt.text.localisation.destination import Destination
from nmtsmt.text.localisation.gaps import Document, Gap, Left
from nmtsmt.text.localisation.languages import Languages
from nmtsmt.text.localisation.po import PoDocument
from nmtsmt.text.localisation.xliff import XliffDocument

logger = logging.getLogger(__name__)

_GAPS_AT_ONCE = 250
_SECONDS_BETWEEN_DRAFTS = 20

_Commands = Mapping[str, str | Sequence[str]]


class Translates(Protocol):
    """What is used here of a ``Translator``."""

    @property
    def languages(self) -> tuple[str | None, str | None]: ...

    def explain(
        self, lines: Iterable[str], system: str | None = None, *, commands: _Commands | None = None
    ) -> Iterator[tuple[str, list[str]]]: ...


class Flagged(NamedTuple):
    """An entry or unit whose translation fails these checks, by its line in the input."""

    line: int
    flags: list[str]


@dataclass
class FileReport:
    """What became of a file's untranslated entries or units, each named by its line."""

    filled: int = 0
    flagged: list[Flagged] = field(default_factory=list)
    """Those of the filled ones that fail a check."""
    left: list[Left] = field(default_factory=list)
    """Those that stay untranslated."""


def translate_file(
    translator: Translates,
    path: StrPath,
    out: StrPath,
    system: str | None = None,
    *,
    commands: _Commands | None = None,
    force: bool = False,
    settings: Sequence[object] = (),
) -> FileReport:
    """Fill what is untranslated in a PO, POT or XLIFF file, and mark it as needing review.

    Every other byte stays. ``out`` may be ``path``. An interrupted run is continued by the next
    that has the same input, ``system`` and ``settings``: whatever else decides the translations.
    A ``Path`` among those is an input, which is never replaced.
    """
    path, out = Path(path), Path(out)
    translate = partial(translator.explain, system=system, commands=commands)
    translate([])  # Refuses an unknown system even if there is nothing to do.
    content, document = open_document(translator, path, out)
    destination = Destination(path, content, out, (translator.languages, system, *settings), force)
    if destination.draft and destination.draft.is_file():
        logger.info("Continuing an interrupted run. To start anew, delete %s.", destination.draft)
        document = open_document(translator, path, out, destination.draft)[1]
    report, gaps = FileReport(left=list(document.survey.left)), document.survey.gaps
    edits: list[Edit] = []
    progress, saved = Progress("Translating", len(gaps)), monotonic()
    try:
        for block in batched(gaps, _GAPS_AT_ONCE):
            edits += _filled(block, translate, report)
            progress.advance(len(block))
            if edits and monotonic() - saved >= _SECONDS_BETWEEN_DRAFTS:
                destination.save_draft(document.edited(edits))
                saved = monotonic()
    except BaseException:
        if edits:
            destination.save_draft(document.edited(edits))
        raise
    destination.finish(document.edited(edits))
    report.left.sort()
    return report


def rehearse_file(translator: Translates, path: Path, out: Path, system: str | None) -> None:
    """Ask for each translation once and write nothing, so that a dry run can count the calls."""
    for block in batched(open_document(translator, path, out)[1].survey.gaps, _GAPS_AT_ONCE):
        texts = [text for gap in block for text in gap.texts]
        translate_texts(texts, partial(_echoed, partial(translator.explain, system=system)))


def _echoed(translate: Translate, sources: list[str]) -> list[tuple[str, list[str]]]:
    return [(source, []) for source, _ in zip(sources, translate(sources), strict=True)]


def open_document(
    translator: Translates, path: Path, out: Path, draft: Path | None = None
) -> tuple[bytes, Document]:
    """The bytes of a file, or of a ``draft`` of it, and what they hold. Its suffix says what."""
    is_catalogue = (kind := format_of(path)) in (".po", ".pot")
    if not is_catalogue and not kind.endswith(("xlf", "xliff", ".xml")):
        raise InputError(
            "its name does not say that it is PO or XLIFF",
            path=path,
            remedy="Give a .po, .pot, .xlf or .xliff file. Plain text goes to standard input.",
        )
    content, languages = whole_bytes(draft or path, MAX_CATALOGUE_BYTES), translator.languages
    if is_catalogue:
        return content, PoDocument(content, path, out, Languages(*languages))
    return content, XliffDocument(content, path, Languages(*languages))


def _filled(gaps: Sequence[Gap], translate: Translate, report: FileReport) -> list[Edit]:
    """The edits of those gaps for which every text has a translation that the file can take."""
    results = iter(translate_texts([text for gap in gaps for text in gap.texts], translate))
    edits = []
    for gap in gaps:
        own = list(islice(results, len(gap.texts)))
        if fault := next((result.fault for result in own if result.fault), None):
            report.left.append(Left(gap.line, fault))
            continue
        flags = list(dict.fromkeys(flag for result in own for flag in result.flags))
        edits += gap.fill([result.parts for result in own], flags)
        report.filled += 1
        if flags:
            report.flagged.append(Flagged(gap.line, flags))
    return edits
