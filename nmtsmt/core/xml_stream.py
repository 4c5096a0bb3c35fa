"""The units of an XML file, streamed. No DTD is read, no entity expanded and nothing fetched."""

import codecs
import re
from collections.abc import Iterator, Sequence
from functools import partial
from io import BytesIO
from itertools import chain
from typing import IO, Any

from lxml import etree

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, open_bytes

MAX_UNIT_BYTES = 8 << 20
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
FORBIDDEN = "\ufdd0"
"""A noncharacter that stands in the parsed text for each character that XML forbids."""

_FORBIDDEN_REFERENCE = "&#xFDD0;"
_CHUNK_BYTES = 1 << 16
# NUL is left for the parser to refuse, and ISO 2022 encodings need SO, SI and ESC.
_SUSPECT = re.compile(r"&#(?:x([0-9a-fA-F]{1,8})|([0-9]{1,8}));|[\x01-\x08\v\f\x10-\x1a\x1c-\x1f]")
_CUT_REFERENCE = re.compile(r"&(?:#x?[0-9a-fA-F]{0,8})?\Z")
UTF_16 = {
    b"\xff\xfe": "utf-16-le",
    b"<\0": "utf-16-le",
    b"\xfe\xff": "utf-16-be",
    b"\0<": "utf-16-be",
}


def unit_elements(
    path: StrPath, root: str, units: Sequence[str], remedy: str, content: bytes | None = None
) -> Iterator[Any]:
    """Each element named in ``units``, with its ancestors. It is emptied when the next is read.

    ``content`` is the file's, if it has been read already.
    """
    parser = etree.XMLPullParser(
        ("start", "end"),
        tag=[f"{{*}}{name}" for name in (root, *units)],
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    unfinished, line, checked = 0, 1, False
    try:
        with open_bytes(path) if content is None else BytesIO(content) as stream:
            for chunk in _chunks(stream):
                parser.feed(chunk)
                # At an undefined entity lxml raises nothing, and starts a new document.
                if parser.feed_error_log.filter_from_fatals():
                    raise _malformed(None, parser, path, remedy)
                unfinished += len(chunk)
                for event, element in parser.read_events():
                    line = element.sourceline
                    if not checked:
                        _check_document(element.getroottree(), root, path, remedy)
                        checked = True
                    if event == "end" and name_of(element) in units:
                        yield element
                        _forget(element)
                        unfinished = 0
                if unfinished > MAX_UNIT_BYTES:
                    cause = f"no translation unit ends within {MAX_UNIT_BYTES >> 20} MiB"
                    raise InputError(cause, path=path, line=line, remedy=remedy)
        _check_document(parser.close().getroottree(), root, path, remedy)
    except etree.XMLSyntaxError as error:
        raise _malformed(error, parser, path, remedy) from None


def name_of(element: Any) -> str:
    """An element's name without its namespace."""
    return element.tag.rpartition("}")[2]


def children(element: Any, path: StrPath) -> Iterator[Any]:
    """The elements inside one that holds text, where an entity would be a hole in that text."""
    for child in element:
        if child.tag is etree.Entity:
            raise _entity_error(f"it uses the entity {child.text}", path, element.sourceline)
        yield child


def has_forbidden(text: str) -> bool:
    """Whether the file had a character here that XML forbids. CDATA leaves the mark unparsed."""
    return FORBIDDEN in text or _FORBIDDEN_REFERENCE in text


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    """The file's bytes with forbidden characters marked, as one would end the parsing."""
    first = stream.read(_CHUNK_BYTES)
    chunks = chain([first], iter(partial(stream.read, _CHUNK_BYTES), b""))
    if b"\0\0" in first[:4]:  # UTF-32, which is left as it is.
        yield from chunks
        return
    # The parser decodes. Latin-1 shows the ASCII of the other encodings and loses nothing.
    view = UTF_16.get(first[:2], "latin-1")
    decoder, held = codecs.getincrementaldecoder(view)("surrogatepass"), ""
    for chunk in chunks:
        text = held + decoder.decode(chunk)
        held = cut[0] if (cut := _CUT_REFERENCE.search(text[-11:])) else ""
        yield _SUSPECT.sub(_marked, text.removesuffix(held)).encode(view, "surrogatepass")
    yield held.encode(view) + decoder.getstate()[0]


def _marked(match: re.Match[str]) -> str:
    code = int(match[1], 16) if match[1] else int(match[2] or 0)
    allowed = code in (9, 10, 13) or 0x20 <= code < 0xD800 or 0xE000 <= code < 0xFFFE
    return match[0] if allowed or 0x10000 <= code < 0x110000 else _FORBIDDEN_REFERENCE


def _check_document(tree: Any, root: str, path: StrPath, remedy: str) -> None:
    if (found := name_of(tree.getroot())) != root:
        line = tree.getroot().sourceline
        raise InputError(f"it is <{found}>, not <{root}>", path=path, line=line, remedy=remedy)
    declarations = tree.docinfo.internalDTD
    for entity in declarations.iterentities() if declarations is not None else ():
        raise _entity_error(f"it declares the entity {entity.name}", path, None)


def _entity_error(cause: str, path: StrPath, line: int | None) -> InputError:
    remedy = "Entities are never expanded: write out the characters that they stand for."
    return InputError(cause, path=path, line=line, remedy=remedy)


def _malformed(error: Any, parser: Any, path: StrPath, remedy: str) -> InputError:
    """The exception may only tell of a consequence; the parser's first complaint is the cause."""
    first = next(iter(parser.feed_error_log.filter_from_errors()), None)
    message, line = (first.message, first.line) if first else (error.msg, error.lineno)
    message = re.sub(r",? (?:use|try) XML_PARSE_HUGE.*", "", " ".join(message.split()))
    cause = f"not well-formed XML ({message})"
    return InputError(cause, path=path, line=line or None, remedy=remedy)


def _forget(unit: Any) -> None:
    """Free the unit and all that ended before it, such as earlier groups."""
    unit.clear()
    element = unit
    while (parent := element.getparent()) is not None:
        while element.getprevious() is not None:
            del parent[0]
        element = parent
