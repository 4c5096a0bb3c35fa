"""The segments of an XLIFF 1.x or 2.x file, as the file describes them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from nmtsmt.core.xml_stream import FORBIDDEN, XML_LANG, children, name_of, unit_elements
from nmtsmt.text.corpus.inline import Code, Content, Half
from nmtsmt.text.corpus.units import Pair

EXPORT_AGAIN = "Export it again, as XLIFF 1.2 or 2.0."
PLACEHOLDERS = frozenset({"x", "ph"})
PAIRED_CODES = frozenset({"bx", "ex", "bpt", "ept", "it", "sc", "ec"})
CONTAINERS = ("g", "pc", "mrk")
CLOSED_BY = {"bx": "ex", "bpt": "ept", "sc": "ec", "sm": "em"}
_HALVES: dict[str, Half] = dict.fromkeys(CLOSED_BY, "opens")
_HALVES.update(dict.fromkeys(CLOSED_BY.values(), "closes"))
TRADOS_SEGMENTS = "{http://sdl.com/FileTypes/SdlXliff/1.0}seg"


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
    for unit in unit_elements(path, "xliff", ["trans-unit", "unit"], EXPORT_AGAIN):
        if name_of(unit) == "trans-unit":
            yield from _version_1(unit, path)
        else:
            yield from _version_2(unit, path)


def _version_1(unit: Any, path: Path) -> Iterator[Segment]:
    source, target = child_of(unit, "source"), child_of(unit, "target")
    whole = Segment(
        line=unit.sourceline,
        name=unit.get("resname") or unit.get("id", ""),
        languages=languages_of(source, target, unit),
        source=(),
        target=(),
        translate=is_translatable(unit),
        state=attribute(target, "state"),
        qualifier=attribute(target, "state-qualifier"),
        approved=unit.get("approved") == "yes",
        equivalent=attribute(target, "equiv-trans") != "no",
    )
    sources, targets = marked_segments(child_of(unit, "seg-source")), marked_segments(target)
    if not targets or not targets.keys() <= sources.keys():
        sources, targets = {"": source}, {"": target}
    states = {seg.get("id"): seg.get("conf") for seg in unit.iter(TRADOS_SEGMENTS)}
    for mid, marked in sources.items():
        yield whole._replace(
            source=_content(marked, {}, path),
            target=_content(targets.get(mid), {}, path),
            state=states.get(mid) or whole.state,
        )


def marked_segments(element: Any) -> dict[str, Any]:
    """The ``<mrk mtype="seg">`` elements by id; none if they cannot be told apart."""
    if element is None:
        return {}
    marks = [mark for mark in element.iter("{*}mrk") if mark.get("mtype") == "seg"]
    by_id = {mark.get("mid"): mark for mark in marks}
    return by_id if len(by_id) == len(marks) else {}


def _version_2(unit: Any, path: Path) -> Iterator[Segment]:
    translate, data = is_translatable(unit), original_data(unit)
    for segment in unit.iterchildren("{*}segment"):
        source, target = child_of(segment, "source"), child_of(segment, "target")
        yield Segment(
            line=segment.sourceline,
            name=unit.get("name") or unit.get("id", ""),
            languages=languages_of(source, target, unit),
            source=_content(source, data, path),
            target=_content(target, data, path),
            translate=translate,
            state=segment.get("state", ""),
        )


def languages_of(source: Any, target: Any, unit: Any) -> Pair:
    """The languages that are declared for a unit's source and target. Either may be absent."""
    if name_of(unit) == "unit":
        return inherited(unit, "srcLang"), inherited(unit, "trgLang") or attribute(target, XML_LANG)
    return (
        attribute(source, XML_LANG) or inherited(unit, "source-language"),
        attribute(target, XML_LANG) or inherited(unit, "target-language"),
    )


def is_translatable(unit: Any) -> bool:
    """Whether neither a unit nor the nearest group or file that speaks of it forbids that."""
    return inherited(unit, "translate") != "no" and unit.get("restype") != "x-gettext-domain-header"


def original_data(unit: Any) -> dict[str, str]:
    """What the inline codes of an XLIFF 2 unit stand for, by id."""
    return {item.get("id"): item.text or "" for item in unit.iterfind("{*}originalData/{*}data")}


def code_of(element: Any, data: Mapping[str, str]) -> Code:
    """The code that a placeholder, or one half of a pair, stands for."""
    native = element.text or _native(element, "", data)
    name, link = name_of(element), element.get("id") or native
    pair = element.get("startRef") or element.get("rid") or element.get("id", "")
    return Code(native, _kind(element), name in PLACEHOLDERS, link, pair, _HALVES.get(name))


def says_translate(marker: Any) -> bool | None:
    """Whether an inline element's text is to be translated, if it says."""
    if marker.get("mtype") in ("protected", "x-sdl-deleted"):
        return False
    said = (value for name, value in marker.items() if name.rpartition("}")[2] == "translate")
    return {"yes": True, "no": False}.get(next(said, ""))


def is_whole(container: Any) -> bool:
    """Whether an inline element is empty, or all of it is to stay as it is."""
    if says_translate(container) is False:
        return not any(map(says_translate, container.iter("{*}*")))
    return not container.text and not len(container)


def _kind(code: Any) -> str:
    return code.get("ctype") or code.get("subType", "")


def child_of(element: Any, name: str) -> Any:
    """The first child of that name, or None."""
    return next(element.iterchildren(f"{{*}}{name}"), None)


def attribute(element: Any, name: str) -> str:
    """An attribute's value, which is empty if it or the element is absent."""
    return "" if element is None else element.get(name, "")


def inherited(element: Any, name: str) -> str:
    """An attribute's value on the element, or else on its nearest ancestor that has one."""
    while element is not None and not element.get(name):
        element = element.getparent()
    return attribute(element, name)


def _content(element: Any, data: Mapping[str, str], path: Path) -> Content:
    return () if element is None else tuple(_parts(element, data, path))


def _parts(element: Any, data: Mapping[str, str], path: Path) -> Iterator[str | Code]:
    yield element.text or ""
    for child in children(element, path):
        name, mtype = name_of(child), child.get("mtype", "")
        if name in PLACEHOLDERS or name in PAIRED_CODES or name in _HALVES:
            yield code_of(child, data)
        elif name == "cp":
            yield FORBIDDEN
        elif mtype == "x-sdl-deleted":  # A tracked change of Trados.
            pass
        elif name in CONTAINERS and mtype != "seg":
            link = child.get("id", mtype)
            half: Half = "whole" if is_whole(child) else "opens"
            start = Code(_native(child, "Start", data), _kind(child), False, link, link, half)
            yield start
            yield from _parts(child, data, path)
            yield start._replace(native=_native(child, "End", data), half="closes")
        else:
            yield from _parts(child, data, path)
        yield child.tail or ""


def _native(code: Any, end: str, data: Mapping[str, str]) -> str:
    """The original data, or else its nearest description. Angular's ``equiv`` is only a name."""
    original = data.get(code.get(f"dataRef{end}", ""))
    return (
        original or code.get(f"disp{end}") or code.get(f"equiv{end}") or code.get("equiv-text", "")
    )
