"""The segments of an XLIFF 1.x or 2.x file, as the file describes them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from nmtsmt.core.xml_stream import FORBIDDEN, XML_LANG, children, name_of, unit_elements
from nmtsmt.text.corpus.inline import Code
from nmtsmt.text.corpus.units import Pair

Content = tuple[str | Code, ...]

_EXPORT_AGAIN = "Export it again, as XLIFF 1.2 or 2.0."
_PLACEHOLDERS = frozenset({"x", "ph"})
_PAIRED_CODES = frozenset({"bx", "ex", "bpt", "ept", "it", "sc", "ec"})
_TRADOS_SEGMENTS = "{http://sdl.com/FileTypes/SdlXliff/1.0}seg"


class Segment(NamedTuple):
    """A source and its target, which is empty if there is none. So is whatever is not declared."""

    line: int
    name: str
    """The unit's name in the product, or else its id."""
    languages: Pair
    source: Content
    target: Content
    translate: bool
    state: str = ""
    qualifier: str = ""
    approved: bool = False
    equivalent: bool = True
    """False if the target translates other text than its own source."""


def read_segments(path: Path) -> Iterator[Segment]:
    """The segments of every file and group. Suggestions, such as ``<alt-trans>``, are left out."""
    for unit in unit_elements(path, "xliff", ["trans-unit", "unit"], _EXPORT_AGAIN):
        if name_of(unit) == "trans-unit":
            yield from _version_1(unit, path)
        else:
            yield from _version_2(unit, path)


def _version_1(unit: Any, path: Path) -> Iterator[Segment]:
    source, target = _child(unit, "source"), _child(unit, "target")
    languages = (
        _attribute(source, XML_LANG) or _inherited(unit, "source-language"),
        _attribute(target, XML_LANG) or _inherited(unit, "target-language"),
    )
    is_header = unit.get("restype") == "x-gettext-domain-header"
    whole = Segment(
        line=unit.sourceline,
        name=unit.get("resname") or unit.get("id", ""),
        languages=languages,
        source=(),
        target=(),
        translate=_inherited(unit, "translate") != "no" and not is_header,
        state=_attribute(target, "state"),
        qualifier=_attribute(target, "state-qualifier"),
        approved=unit.get("approved") == "yes",
        equivalent=_attribute(target, "equiv-trans") != "no",
    )
    sources, targets = _marked_segments(_child(unit, "seg-source")), _marked_segments(target)
    if not targets or not targets.keys() <= sources.keys():
        sources, targets = {"": source}, {"": target}
    states = {seg.get("id"): seg.get("conf") for seg in unit.iter(_TRADOS_SEGMENTS)}
    for mid, marked in sources.items():
        yield whole._replace(
            source=_content(marked, {}, path),
            target=_content(targets.get(mid), {}, path),
            state=states.get(mid) or whole.state,
        )


def _marked_segments(element: Any) -> dict[str, Any]:
    """The ``<mrk mtype="seg">`` elements by id; none if they cannot be told apart."""
    if element is None:
        return {}
    marks = [mark for mark in element.iter("{*}mrk") if mark.get("mtype") == "seg"]
    by_id = {mark.get("mid"): mark for mark in marks}
    return by_id if len(by_id) == len(marks) else {}


def _version_2(unit: Any, path: Path) -> Iterator[Segment]:
    languages = _inherited(unit, "srcLang"), _inherited(unit, "trgLang")
    translate = _inherited(unit, "translate") != "no"
    data = {item.get("id"): item.text or "" for item in unit.iterfind("{*}originalData/{*}data")}
    for segment in unit.iterchildren("{*}segment"):
        source, target = _child(segment, "source"), _child(segment, "target")
        yield Segment(
            line=segment.sourceline,
            name=unit.get("name") or unit.get("id", ""),
            languages=(languages[0], languages[1] or _attribute(target, XML_LANG)),
            source=_content(source, data, path),
            target=_content(target, data, path),
            translate=translate,
            state=segment.get("state", ""),
        )


def _child(element: Any, name: str) -> Any:
    return next(element.iterchildren(f"{{*}}{name}"), None)


def _attribute(element: Any, name: str) -> str:
    return "" if element is None else element.get(name, "")


def _inherited(element: Any, name: str) -> str:
    while element is not None and not element.get(name):
        element = element.getparent()
    return _attribute(element, name)


def _content(element: Any, data: Mapping[str, str], path: Path) -> Content:
    return () if element is None else tuple(_parts(element, data, path))


def _parts(element: Any, data: Mapping[str, str], path: Path) -> Iterator[str | Code]:
    yield element.text or ""
    for child in children(element, path):
        name, kind = name_of(child), child.get("ctype") or child.get("subType", "")
        if name in _PLACEHOLDERS or name in _PAIRED_CODES:
            native = child.text or _native(child, "", data)
            yield Code(native, kind, standalone=name in _PLACEHOLDERS)
        elif name in ("g", "pc"):
            yield Code(_native(child, "Start", data), kind, standalone=False)
            yield from _parts(child, data, path)
            yield Code(_native(child, "End", data), kind, standalone=False)
        elif name == "cp":
            yield FORBIDDEN
        elif child.get("mtype") != "x-sdl-deleted":  # A tracked change of Trados.
            yield from _parts(child, data, path)
        yield child.tail or ""


def _native(code: Any, end: str, data: Mapping[str, str]) -> str:
    """The original data, or else its nearest description. Angular's ``equiv`` is only a name."""
    original = data.get(code.get(f"dataRef{end}", ""))
    return (
        original or code.get(f"disp{end}") or code.get(f"equiv{end}") or code.get("equiv-text", "")
    )
