"""TMX translation memories."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmtsmt.core.xml_stream import XML_LANG, children, name_of, unit_elements
from nmtsmt.text.corpus.inline import Code, Content, Half, coded, plain_text, unit_fault
from nmtsmt.text.corpus.labels import LanguageLabels
from nmtsmt.text.corpus.units import Layout, Unit

_CODES = frozenset({"bpt", "ept", "it", "ph", "ut"})
_HALVES: dict[str, Half] = {"bpt": "opens", "ept": "closes"}
_EXPORT_AGAIN = "Export the translation memory again, as TMX."


def read_tmx(path: Path, layout: Layout) -> Iterator[Unit]:
    """A unit for each ``<tu>``. The file's encoding is the one that it declares."""
    labels = LanguageLabels(path, layout.languages)
    for unit in unit_elements(path, "tmx", ["tu"], _EXPORT_AGAIN):
        variants = list(unit.iterchildren("{*}tuv"))
        codes = tuple(tuv.get(XML_LANG) or tuv.get("lang") or "" for tuv in variants)
        sides = [None if n is None else variants[n] for n in labels.sides(codes)]
        (source, first), (target, second) = (_read(side, path) for side in sides)
        changed = _changed(unit) if sides[1] is None else _changed(sides[1], unit)
        fault = unit_fault(source, target)
        yield Unit(path, unit.sourceline, source, target, fault, changed, coded(first, second))
    labels.warn()


def _changed(*elements: Any) -> str:
    dates = (element.get(name) for name in ("changedate", "creationdate") for element in elements)
    return next(filter(None, dates), "")


def _read(variant: Any, path: Path) -> tuple[str, Content]:
    """A side's plain text, and its content if it is one segment, as the standard wants."""
    segments = () if variant is None else variant.iterchildren("{*}seg")
    contents = [tuple(_parts(segment, path)) for segment in segments]
    return " ".join(map(plain_text, contents)), contents[0] if len(contents) == 1 else ()


def _parts(element: Any, path: Path) -> Iterator[str | Code]:
    yield element.text or ""
    for child in children(element, path):
        name, native, kind = name_of(child), child.text or "", child.get("type", "")
        if name in _CODES:
            link = child.get("x") or f"{kind} {native}"
            yield Code(native, kind, name == "ph", link, child.get("i", ""), _HALVES.get(name))
        elif name == "hi":
            start = Code("", "", False, child.get("x") or kind, name, "opens")
            yield from (start, *_parts(child, path), start._replace(half="closes"))
        else:
            yield from _parts(child, path)
        yield child.tail or ""
