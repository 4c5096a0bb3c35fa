"""XLIFF files: which of their segments are translations between the two languages."""

import logging
from collections.abc import Iterator
from pathlib import Path

from nmtsmt.text.corpus.inline import coded, plain_text, unit_fault
from nmtsmt.text.corpus.keys import is_key
from nmtsmt.text.corpus.labels import LanguageLabels, by_language, language_in_name
from nmtsmt.text.corpus.units import Layout, Pair, Unit
from nmtsmt.text.corpus.xliff_segments import Segment, read_segments

logger = logging.getLogger(__name__)

_NOT_TRANSLATED = frozenset({"initial", "new", "needs-translation"})
# The capitalised states are those of Trados.
_FINISHED = frozenset(
    {"translated", "signed-off", "final", "Translated", "ApprovedTranslation", "ApprovedSignOff"}
)
_UNFINISHED = ("needs-", "Draft", "Rejected")
_SUGGESTIONS = frozenset({"fuzzy-match", "leveraged-mt", "mt-suggestion", "tm-suggestion"})


def read_xliff(path: Path, layout: Layout) -> Iterator[Unit]:
    """A unit for each segment, whichever way the file translates."""
    labels = LanguageLabels(path, layout.languages)
    named = language_in_name(path, layout.languages)
    assumed: dict[str, None] = {}
    for segment in read_segments(path):
        texts = plain_text(segment.source), plain_text(segment.target)
        codes = _completed(segment.languages, named, layout.languages)
        if texts[1] and not all(segment.languages):
            assumed["-".join(codes)] = None
        sides, contents = labels.sides(codes), (segment.source, segment.target)
        source, target = ("" if n is None else texts[n] for n in sides)
        both = coded(*(() if n is None else contents[n] for n in sides))
        yield Unit(path, segment.line, source, target, _fault(segment, *texts), coded=both)
    if assumed:
        logger.warning("%s does not declare both languages; read as %s", path, ", ".join(assumed))
    labels.warn()


def _completed(declared: Pair, named: str | None, languages: Pair) -> Pair:
    """An undeclared target is the language in the file's name, or else the other of the two."""
    source, target = declared[0], declared[1] or named
    if not source:
        source = languages[by_language((target or "",), languages)[0] == 0]
    return source, target or languages[by_language((source,), languages)[1] is None]


def _fault(segment: Segment, source: str, target: str) -> str | None:
    if not segment.translate:
        return "not to be translated"
    if not target:
        return "untranslated" if source else "without text"
    if segment.state in _NOT_TRANSLATED:
        return f"in the state {segment.state}"
    if not segment.approved and segment.state not in _FINISHED:
        if segment.state.startswith(_UNFINISHED) or segment.qualifier.startswith("rejected-"):
            return "marked as needing work or review"
        if segment.qualifier in _SUGGESTIONS:
            return "only suggested by a memory or a machine"
    if not segment.equivalent:
        return "marked as not a direct translation"
    if source == segment.name and is_key(source, target):
        return "whose source is a key"
    return unit_fault(source, target)
