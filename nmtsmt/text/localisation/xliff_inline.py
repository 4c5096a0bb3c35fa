"""An XLIFF source as text and codes, and its translation as XML again."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from nmtsmt.core.splicing import Original
from nmtsmt.core.xml_places import Place, with_attributes
from nmtsmt.core.xml_stream import children, has_forbidden, name_of
from nmtsmt.text.corpus.inline import replacement
from nmtsmt.text.corpus.xliff_segments import (
    CLOSED_BY,
    CONTAINERS,
    code_of,
    inherited,
    is_translatable,
    is_whole,
    original_data,
    says_translate,
)
from nmtsmt.text.localisation.gaps import Kept, Parts, Role, Text

_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_INDENTATION = re.compile(r"(?<=\S)[ \t]*\n[ \t]+(?=\S)|\A[ \t]*\n[ \t]+|[ \t]*\n[ \t]+\Z")


class Unit:
    """One unit's elements, with their places in the file's text. Read its sources in order."""

    def __init__(
        self, element: Any, places: Mapping[Any, Place], original: Original, path: Path
    ) -> None:
        self.element, self.places, self._original, self._path = element, places, original, path
        self._data = original_data(element)
        self._pairs = count(1)
        # Each marker that says whether to translate, with what it says. <sm> spans segments.
        self._scopes = [("", is_translatable(element))]

    def start_tag(self, element: Any) -> str:
        """As it is written."""
        return self._original.text[self.places[element].start : self.places[element].opened]

    def content(self, element: Any) -> str:
        """As it is written."""
        return self._original.text[self.places[element].opened : self.places[element].closing]

    def text(self, source: Any) -> Text | None:
        """What a source or a marked segment holds. None if it is blank, or to stay as it is."""
        is_wanted = self._scopes[-1][1]
        nested: set[int] = set()
        parts = _paired(list(self._parts(source, nested)))
        has_words = any(isinstance(part, str) and part.strip() for part in parts)
        if not has_words and not (is_wanted and len(source)):
            return None
        if any(child.get("canReorder", "yes") != "yes" for child in source.iter("{*}*")):
            return Text(parts, partial(_reordered, _codes(parts)))
        return Text(parts, partial(_misnested, _parents(parts, nested), nested))

    def _parts(self, element: Any, nested: set[int]) -> Iterator[str | Kept | tuple[Any, Kept]]:
        """A code that may be half of a pair comes with its element."""
        yield self._prose(element.text, element)
        for child in children(element, self._path):
            name, place = name_of(child), self.places[child]
            inside = self._original.text[place.opened : place.end]
            tag, says = self._copied_tag(child), says_translate(child)
            if name in CONTAINERS and not is_whole(child):
                nested.add(pair := next(self._pairs))
                scope = f" {pair}"  # No id has a space.
                self._enter(scope, says)
                yield Kept(tag, "opens", pair)
                yield from self._parts(child, nested)
                yield Kept(self._original.text[place.closing : place.end], "closes", pair)
                self._leave(scope)
            else:
                if name == "sm":
                    self._enter(child.get("id", "?"), says)
                elif name == "em":
                    self._leave(child.get("startRef", "?"))
                yield child, self._code(child, tag + inside)
            yield self._prose(child.tail, element)

    def _enter(self, scope: str, says: bool | None) -> None:
        if says is not None:
            self._scopes.append((scope, says))

    def _leave(self, scope: str) -> None:
        self._scopes[1:] = [own for own in self._scopes[1:] if own[0] != scope]

    def _prose(self, text: str | None, parent: Any) -> str | Kept:
        if not text or not text.strip() or self._scopes[-1][1]:
            is_exact = inherited(parent, _XML_SPACE) == "preserve"
            return (text or "") if is_exact else _INDENTATION.sub(" ", text or "")
        return Kept(markup([text], self._original))

    def _code(self, code: Any, written: str) -> Kept:
        if name_of(code) in CONTAINERS:
            return Kept(written, "variable" if code.text or len(code) else "mark")
        shown = replacement(code_of(code, self._data)) or ""
        role: Role = "break" if shown == " " else "variable" if shown else "mark"
        return Kept(written, role, shown=shown)

    def _copied_tag(self, child: Any) -> str:
        """In a target of version 1.2, the schema lets a marker's id name only a segment."""
        if child.get("mid") and name_of(child.getparent()) == "source":
            return with_attributes(self.start_tag(child), {"mid": None})
        return self.start_tag(child)

    def is_damaged(self) -> bool:
        """Whether the file has a character here that XML forbids."""
        return any(map(has_forbidden, self.element.itertext()))


def markup(parts: Parts, original: Original) -> str:
    """Text and codes as XML that the file's encoding can hold."""
    return "".join(_escaped(p, original) if isinstance(p, str) else p.written for p in parts)


def _escaped(text: str, original: Original) -> str:
    text = escape(text, {"\r": "&#13;"}).replace("\n", original.newline)
    if original.holds(text):
        return text
    return "".join(c if original.holds(c) else f"&#{ord(c)};" for c in text)


def _paired(found: list[str | Kept | tuple[Any, Kept]]) -> Parts:
    """Halves such as ``<bpt>`` and ``<ept>`` become a pair where both are there."""
    parts = [part[1] if isinstance(part, tuple) else part for part in found]
    unclosed: dict[tuple[str, str], tuple[int, Kept]] = {}
    for index, part in enumerate(found):
        if not isinstance(part, tuple):
            continue
        (element, code), name = part, name_of(part[0])
        key = code_of(element, {}).pair
        if name in CLOSED_BY:
            unclosed[CLOSED_BY[name], key] = index, code
        elif start := unclosed.pop((name, key), None):
            parts[start[0]] = Kept(start[1].written, "opens", -index)
            parts[index] = Kept(code.written, "closes", -index)
    return parts


def _codes(parts: Parts) -> list[Kept]:
    return [part for part in parts if isinstance(part, Kept)]


def _parents(parts: Parts, nested: set[int]) -> dict[Kept, int] | None:
    """The element that each code lies in. None if a pair is crossed, or closes before it opens."""
    parents, unclosed, opened = {}, [0], set()
    for code in _codes(parts):
        is_element = code.pair in nested
        if code.role == "closes" and (
            code.pair not in opened or (is_element and unclosed.pop() != code.pair)
        ):
            return None
        parents[code] = unclosed[-1]
        if code.role == "opens":
            opened.add(code.pair)
            unclosed += [code.pair] * is_element
    return parents


def _misnested(parents: dict[Kept, int] | None, nested: set[int], parts: Parts) -> str | None:
    return None if _parents(parts, nested) == parents else "whose translation breaks its tags"


def _reordered(codes: list[Kept], parts: Parts) -> str | None:
    return None if _codes(parts) == codes else "whose translation moves a fixed code"
