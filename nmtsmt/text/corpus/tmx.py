"""TMX translation memories, streamed. No DTD is read, no entity expanded and nothing fetched."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import open_bytes
from nmtsmt.text.corpus.labels import by_language
from nmtsmt.text.corpus.units import Layout, Unit

logger = logging.getLogger(__name__)

MAX_UNIT_BYTES = 8 << 20
_CHUNK_BYTES = 1 << 16
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_NATIVE_CODE = frozenset({"bpt", "ept", "it", "ph", "ut"})
"""These inline tags hold the original document's markup, and no text."""
_LINE_BREAK = re.compile(r"<(?:\w+:)?(?:br|tab)\b|\\n|\\line|\n", re.IGNORECASE)
_MOST_CODES_NAMED = 12
_EXPORT_AGAIN = "Export the translation memory again, as TMX."


def read_tmx(path: Path, layout: Layout) -> Iterator[Unit]:
    """A unit for each ``<tu>``. The file's encoding is the one that it declares."""
    seen: dict[str, None] = {}
    taken: tuple[set[str], set[str]] = set(), set()
    for unit in _unit_elements(path):
        variants = list(unit.iterchildren("{*}tuv"))
        codes = tuple((tuv.get(_LANGUAGE) or tuv.get("lang") or "").lower() for tuv in variants)
        if len(seen) < _MOST_CODES_NAMED:
            seen.update(dict.fromkeys(codes))
        texts = ["", ""]
        for side, position in enumerate(by_language(codes, layout.languages)):
            if position is not None:
                taken[side].add(codes[position])
                segments = variants[position].iterchildren("{*}seg")
                texts[side] = " ".join(_text(segment, path) for segment in segments)
        yield Unit(path, unit.sourceline, *texts)
    for language, used in zip(layout.languages, taken, strict=True):
        if seen and not used:
            found = ", ".join(filter(None, seen)) or "not marked"
            logger.warning("%s has no %s text; its languages are %s", path, language, found)
        elif len(used) > 1:
            logger.warning("%s: %s were all taken as %s", path, ", ".join(sorted(used)), language)


def _unit_elements(path: Path) -> Iterator[Any]:
    parser = etree.XMLPullParser(
        ("start", "end"),
        tag=("{*}tmx", "{*}tu"),
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    unfinished, line = 0, 1
    try:
        with open_bytes(path) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                parser.feed(chunk)
                unfinished += len(chunk)
                for event, element in parser.read_events():
                    line = element.sourceline
                    if event == "start" and _name(element) == "tmx":
                        _refuse_declared_entities(element, path)
                    elif event == "end" and _name(element) == "tu":
                        yield element
                        _forget(element)
                        unfinished = 0
                if unfinished > MAX_UNIT_BYTES:
                    cause = f"no translation unit ends within {MAX_UNIT_BYTES >> 20} MiB"
                    raise InputError(cause, path=path, line=line, remedy=_EXPORT_AGAIN)
        root = parser.close()
    except etree.XMLSyntaxError as error:
        raise _malformed(error, parser, path) from None
    if _name(root) != "tmx":
        raise InputError(f"it is <{_name(root)}>, not <tmx>", path=path, remedy=_EXPORT_AGAIN)


def _malformed(error: Any, parser: Any, path: Path) -> InputError:
    """The exception may only tell of a consequence; the parser's first complaint is the cause."""
    first = next(iter(parser.feed_error_log.filter_from_errors()), None)
    message, line = (first.message, first.line) if first else (error.msg, error.lineno)
    message = re.sub(r",? (?:use|try) XML_PARSE_HUGE.*", "", " ".join(message.split()))
    return InputError(
        f"not well-formed XML ({message})", path=path, line=line or None, remedy=_EXPORT_AGAIN
    )


def _name(element: Any) -> str:
    return element.tag.rpartition("}")[2]


def _forget(unit: Any) -> None:
    unit.clear()
    while unit.getprevious() is not None and unit.getparent() is not None:
        del unit.getparent()[0]


def _refuse_declared_entities(root: Any, path: Path) -> None:
    declarations = root.getroottree().docinfo.internalDTD
    for entity in declarations.iterentities() if declarations is not None else ():
        raise _entity_error(f"it declares the entity {entity.name}", path, None)


def _entity_error(cause: str, path: Path, line: int | None) -> InputError:
    remedy = "Entities are never expanded: write out the characters that they stand for."
    return InputError(cause, path=path, line=line, remedy=remedy)


def _text(element: Any, path: Path) -> str:
    parts = [element.text or ""]
    for child in element:
        if child.tag is etree.Entity:
            raise _entity_error(f"it uses the entity {child.text}", path, element.sourceline)
        if _name(child) not in _NATIVE_CODE:
            parts.append(_text(child, path))
        elif child.get("type") == "lb" or _LINE_BREAK.match(child.text or ""):
            parts.append(" ")
        parts.append(child.tail or "")
    return "".join(parts)
