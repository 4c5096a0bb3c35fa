"""TMX translation memories."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmtsmt.core.xml_stream import XML_LANG, children, name_of, unit_elements
from nmtsmt.text.corpus.inline import Code, plain_text, unit_fault
from nmtsmt.text.corpus.labels import LanguageLabels
from nmtsmt.text.corpus.units import Layout, Unit

_CODES = frozenset({"bpt", "ept", "it", "ph", "ut"})
_EXPORT_AGAIN = "Export the translation memory again, as TMX."


def read_tmx(path: Path, layout: Layout) -> Iterator[Unit]:
    """A unit for each ``<tu>``. The file's encoding is the one that it declares."""
    labels = LanguageLabels(path, layout.languages)
    for unit in unit_elements(path, "tmx", ["tu"], _EXPORT_AGAIN):
        variants = list(unit.iterchildren("{*}tuv"))
        codes = tuple(tuv.get(XML_LANG) or tuv.get("lang") or "" for tuv in variants)
        sides = [None if n is None else variants[n] for n in labels.sides(codes)]
        source, target = ("" if side is None else _text(side, path) for side in sides)
        changed = _changed(unit) if sides[1] is None else _changed(sides[1], unit)
        yield Unit(path, unit.sourceline, source, target, unit_fault(source, target), changed)
    labels.warn()


def _changed(*elements: Any) -> str:
    dates = (element.get(name) for name in ("changedate", "creationdate") for element in elements)
    return next(filter(None, dates), "")


def _text(variant: Any, path: Path) -> str:
    return " ".join(plain_text(_parts(segment, path)) for segment in variant.iterchildren("{*}seg"))


def _parts(element: Any, path: Path) -> Iterator[str | Code]:
    yield element.text or ""
    for child in children(element, path):
        if (name := name_of(child)) in _CODES:
            yield Code(child.text or "", child.get("type", ""), standalone=name == "ph")
        else:
            yield from _parts(child, path)
        yield child.tail or ""
