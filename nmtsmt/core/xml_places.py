"""Where an XML file's elements stand in its text, which lxml does not tell."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lxml import etree

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath
from nmtsmt.core.splicing import Original
from nmtsmt.core.xml_stream import UTF_16, unit_elements

_QUOTED = r""""[^"]*+"|'[^']*+'"""
_MARKUP = re.compile(
    rf"""<!--.*?--> | <!\[CDATA\[.*?\]\]> | <\?.*?\?> | <!(?:[^>"'\[]++|{_QUOTED})*+[>\[]
       | <(?P<closes>/?)(?P<name>[^\s/>]++)(?:[^>"']++|{_QUOTED})*+>""",
    re.DOTALL | re.VERBOSE,
)
_ATTRIBUTE = re.compile(rf"\s++(?P<name>[^\s=]++)\s*=\s*(?P<value>{_QUOTED})")
_DECLARED = re.compile(rb"""<\?xml[^<>]*?\sencoding\s*=\s*["']([\w.-]+)""")


@dataclass
class Place:
    """An element's offsets. Its content is ``text[opened:closing]``; ``name`` is as written."""

    name: str
    start: int
    opened: int
    closing: int
    end: int
    parent: "Place | None"


def xml_text(content: bytes, path: StrPath) -> Original:
    """A file in the encoding that its first bytes or its declaration give."""
    declared = _DECLARED.match(content)
    encoding = UTF_16.get(content[:2]) or (declared[1].decode() if declared else "utf-8")
    return Original(content, encoding, path)


def placed_units(
    content: bytes, path: StrPath, root: str, units: Sequence[str], remedy: str
) -> tuple[Original, Iterator[tuple[Any, dict[Any, Place]]]]:
    """The file's text, and ``unit_elements`` with the place of each element in and above them."""
    for _ in unit_elements(path, root, units, remedy, content):
        pass  # Only in well-formed XML is all that looks like a tag one.
    original = xml_text(content, path)

    def placed() -> Iterator[tuple[Any, dict[Any, Place]]]:
        found = _unit_places(original.text, units)
        for unit in unit_elements(path, root, units, remedy, content):
            elements, own = list(unit.iter(etree.Element)), next(found, [])
            if len(elements) != len(own):
                cause = "a unit stands within another"
                raise InputError(cause, path=path, line=unit.sourceline, remedy=remedy)
            places, above = dict(zip(elements, own, strict=True)), own[0].parent
            for ancestor in unit.iterancestors():
                if above:
                    places[ancestor], above = above, above.parent
            yield unit, places

    return original, placed()


def _unit_places(text: str, units: Sequence[str]) -> Iterator[list[Place]]:
    """For each unit, its own place and those of its descendants. Ancestors are not closed yet."""
    current: Place | None = None
    inside: list[Place] = []
    for tag in _MARKUP.finditer(text):
        if not tag["name"]:
            continue
        if not tag["closes"]:
            current = Place(tag["name"], tag.start(), tag.end(), tag.end(), tag.end(), current)
            if inside or tag["name"].rpartition(":")[2] in units:
                inside.append(current)
        elif current:
            current.closing, current.end = tag.span()
        if current and (tag["closes"] or tag[0].endswith("/>")):
            if inside and current is inside[0]:
                yield inside
                inside = []
            current = current.parent


def attributes(tag: str) -> dict[str, str]:
    """A start tag's attributes by name, each as written and with the space before it."""
    return {found["name"]: found[0] for found in _ATTRIBUTE.finditer(tag)}


def with_attributes(tag: str, values: dict[str, str | None]) -> str:
    """A start tag with these attributes changed in place, added at its end, or if None removed."""
    rest = dict(values)

    def changed(found: re.Match[str]) -> str:
        if found["name"] not in rest:
            return found[0]
        value, quote = rest.pop(found["name"]), found["value"][0]
        return (
            "" if value is None else found[0].removesuffix(found["value"]) + quote + value + quote
        )

    tag = _ATTRIBUTE.sub(changed, tag)
    end = len(tag[:-1].removesuffix("/").rstrip())
    added = "".join(f' {name}="{value}"' for name, value in rest.items() if value is not None)
    return tag[:end] + added + tag[end:]
