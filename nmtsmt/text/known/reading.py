"""The pairs of a glossary or a memory, from any file that ``corpus import`` reads."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import base_language
from nmtsmt.core.lines import read_lines
from nmtsmt.text.corpus.formats import format_of, read_units
from nmtsmt.text.corpus.labels import language_of
from nmtsmt.text.corpus.units import Layout, LayoutError, Pair, Tally, Unit

logger = logging.getLogger(__name__)

_BOM = "\ufeff"

Languages = tuple[str | None, str | None]
"""A model's source and target, as far as it knows them."""


def usable_units(files: Sequence[Path], languages: Languages) -> Iterator[Unit]:
    """The units with both sides, as they were written. A warning counts the others."""
    source, target = languages
    codes = (source, target) if source and target else _languages_in(files[0], target)
    tally, usable = Tally(), False
    for unit in _units(files, codes):
        if _BOM in unit.source:  # Files that were joined keep theirs.
            unit = unit._replace(source=unit.source.replace(_BOM, ""))
        if not unit.fault and unit.source.strip() and unit.target.strip():
            usable = True
            yield unit
        else:
            list(tally.pairs([unit], codes))
    skipped, path = ", ".join(tally.reasons()), files[0] if len(files) == 1 else None
    if not usable:
        cause = f"there is no {'-'.join(codes)} pair{skipped and f'; skipped {skipped}'}"
        raise InputError(cause, path=path, remedy="Check the file and its language codes.")
    if skipped:
        logger.warning("%s: skipped %s", path or files[0].parent, skipped)


def _units(files: Sequence[Path], codes: Pair) -> Iterator[Unit]:
    try:
        yield from read_units(files, Layout(codes))
    except LayoutError as error:
        remedy = "Save it as CSV, under a header that names two of its columns {} and {}."
        if format_of(error.path) in (".jsonl", ".ndjson"):
            remedy = "Give its records the keys {} and {}."
        remedy = remedy.format(*codes)
        raise InputError(error.cause, path=error.path, line=error.line, remedy=remedy) from None


def _languages_in(path: Path, target: str | None) -> Pair:
    """For a model that has no language codes: the file's own two, in their order."""
    from nmtsmt.core.xml_stream import XML_LANG, unit_elements

    codes: list[str] = []
    if format_of(path) == ".tmx":
        for unit in unit_elements(path, "tmx", ["tu"], "Export it again, as TMX."):
            codes = [v.get(XML_LANG) or v.get("lang") or "" for v in unit.iterchildren("{*}tuv")]
            break
    elif format_of(path) in (".tsv", ".tab", ".txt", ".csv"):
        cells = next(read_lines(path), "").replace(",", "\t").replace(";", "\t").split("\t")
        codes = [language_of(cell.strip('"')) for cell in cells]
    if len(codes) != 2 or any(len(base_language(code)) != 2 for code in codes):
        return "source", target or "target"
    turned = target and base_language(codes[0]) == base_language(target)
    return (codes[1], codes[0]) if turned else (codes[0], codes[1])
