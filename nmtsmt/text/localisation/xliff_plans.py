"""Where an XLIFF unit's translations go, worked out before there are any."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from lxml import etree

from nmtsmt.core.splicing import Edit, Original
from nmtsmt.core.xml_places import Place, attributes, with_attributes
from nmtsmt.core.xml_stream import name_of
from nmtsmt.text.corpus.xliff_segments import (
    TRADOS_SEGMENTS,
    attribute,
    child_of,
    marked_segments,
)
from nmtsmt.text.localisation.gaps import Parts, Text, note
from nmtsmt.text.localisation.xliff_inline import Unit, markup

_REVIEW_1: dict[str, str | None] = {
    "state": "needs-review-translation",
    "state-qualifier": "mt-suggestion",
}
# Version 2 has no state for this, and most tools take "translated" for finished.
_REVIEW_2: dict[str, str | None] = {"state": "initial", "subState": "nmtsmt:needs-review"}
_REVIEW_TRADOS: dict[str, str | None] = {"conf": "Draft", "origin": "mt"}
_CLOSED = ("final", "signed-off", "reviewed")
_NEW = ("new", "needs-translation", "initial")

_Template = list[str | int]
"""XML, with the number of a text where its translation goes."""


@dataclass
class Plan:
    """A unit's untranslated ``texts``, and the edits that will hold them."""

    original: Original
    texts: list[Text] = field(default_factory=list)
    edits: list[tuple[int, int, _Template]] = field(default_factory=list)
    note: tuple[int, str, str] = (0, "", "")
    """Where a note goes, and the XML before and after its words."""

    def slot(self, text: Text) -> int:
        """Take on a text, and give its number."""
        self.texts.append(text)
        return len(self.texts) - 1

    def fill(self, translations: Sequence[Parts], flags: Sequence[str]) -> list[Edit]:
        """The edits, with a note if a check failed."""
        xml = [markup(parts, self.original) for parts in translations]
        edits = [
            Edit(start, end, "".join(p if isinstance(p, str) else xml[p] for p in template))
            for start, end, template in self.edits
        ]
        if flags:
            place, before, after = self.note
            edits.append(Edit(place, place, before + note(flags) + after))
        return edits


class Planner:
    """Plans one unit of either version."""

    def __init__(self, unit: Unit, original: Original) -> None:
        self._unit, self._places, self._text = unit, unit.places, original.text
        self.plan = Plan(original)
        element = unit.element
        self._prefix = "".join(self._places[element].name.rpartition(":")[:2])
        if element.get("approved") == "yes" or _is_locked(element):
            return
        if name_of(element) == "trans-unit":
            self._version_1(element)
        else:
            self._version_2(element)

    def _version_1(self, unit: Any) -> None:
        source, segmented, target = (child_of(unit, n) for n in ("source", "seg-source", "target"))
        if source is None or attribute(target, "state") in _CLOSED:
            return
        is_new, segments = attribute(target, "state") in _NEW, marked_segments(segmented)
        is_empty = any(_is_open(target, own, is_new) for own in (source, segmented))
        before = source if segmented is None else segmented
        if segments and (present := marked_segments(target)):
            for mid, segment in segments.items():
                is_open = mid in present and _is_open(present[mid], segment, is_new)
                if is_open and (number := self._segment(segment)) is not None:
                    self._replace(present[mid], {}, [number])
            self._retag(target, _REVIEW_1)
        elif segments and is_empty:
            self._target(target, before, _REVIEW_1, self._skeleton(segmented, segments))
        elif is_empty and (text := self._unit.text(source)):
            self._target(target, before, _REVIEW_1, [self.plan.slot(text)])
        last = self._places[before if target is None else target]
        name = f"{self._prefix}note"
        self.plan.note = last.end, f'{self._indent(last)}<{name} from="nmtsmt">', f"</{name}>"

    def _segment(self, segment: Any) -> int | None:
        """The number of a marked segment's text, unless it is to stay. Trados keeps its state."""
        mid = segment.get("mid", "").replace("_x0020_", " ")
        states = [own for own in self._unit.element.iter(TRADOS_SEGMENTS) if own.get("id") == mid]
        if any(map(_is_locked, states)) or not (text := self._unit.text(segment)):
            return None
        for state in states:
            self._retag(state, _REVIEW_TRADOS)
        return self.plan.slot(text)

    def _skeleton(self, segmented: Any, segments: dict[str, Any]) -> _Template:
        """All that stands between the segments is copied."""
        template: _Template = []
        position = self._places[segmented].opened
        for segment in segments.values():
            place = self._places[segment]
            if place.start >= position and (number := self._segment(segment)) is not None:
                template += [self._text[position : place.opened], number]
                position = place.closing
        return [*template, self._text[position : self._places[segmented].closing]]

    def _version_2(self, unit: Any) -> None:
        rows = list(unit.iterchildren("{*}segment", "{*}ignorable"))
        for row, order in zip(rows, _free_orders(rows), strict=True):
            source, target = child_of(row, "source"), child_of(row, "target")
            if source is None:
                continue
            text, state = self._unit.text(source), row.get("state", "")
            is_new = state in _NEW and row.get("subState") != _REVIEW_2["subState"]
            if state in _CLOSED or _is_locked(row) or not _is_open(target, source, is_new):
                continue
            if text and name_of(row) == "segment":
                self._retag(row, _REVIEW_2)
                self._target(target, source, order, [self.plan.slot(text)])
            elif len(source) and target is None:  # A code's other half may be in a translation.
                self._target(None, source, order, [self._unit.content(source)])
        name = f"{self._prefix}note"
        start, end = f'<{name} category="nmtsmt" appliesTo="target">', f"</{name}>"
        if notes := unit.findall("{*}notes/{*}note"):
            last = self._places[notes[-1]]
            self.plan.note = last.end, self._indent(last) + start, end
        elif rows:
            data = child_of(unit, "originalData")
            first = self._places[rows[0] if data is None else data]
            self.plan.note = (
                first.start,
                f"<{name}s>{start}",
                f"{end}</{name}s>{self._indent(first)}",
            )

    def _target(
        self, target: Any, before: Any, values: dict[str, str | None], content: _Template
    ) -> None:
        """Fill the target, or make one after ``before``, with its name spaces and white space."""
        own = attributes(self._unit.start_tag(before))
        shared = {n: v for n, v in own.items() if n == "xml:space" or n.startswith("xmlns")}
        if target is not None:
            present = attributes(self._unit.start_tag(target))
            lacking = {n: v.partition("=")[2].strip()[1:-1] for n, v in shared.items()}
            values = values | {n: v for n, v in lacking.items() if n not in present}
            self._replace(target, values, content)
            return
        place, name = self._places[before], f"{self._prefix}target"
        tag = with_attributes(f"<{name}{''.join(shared.values())}>", values)
        template = [self._indent(place), tag, *content, f"</{name}>"]
        self.plan.edits.append((place.end, place.end, template))

    def _replace(self, element: Any, values: dict[str, str | None], content: _Template) -> None:
        place, tag = self._places[element], with_attributes(self._unit.start_tag(element), values)
        end = self._text[place.closing : place.end] or f"</{place.name}>"
        tag = tag[:-2].rstrip() + ">" if tag.endswith("/>") else tag
        # An empty target may hold a comment.
        inner = self._unit.content(element).strip()
        comment = inner if inner.startswith("<!--") and _is_empty(element) else ""
        self.plan.edits.append((place.start, place.end, [tag, comment, *content, end]))

    def _retag(self, element: Any, values: dict[str, str | None]) -> None:
        place, tag = self._places[element], with_attributes(self._unit.start_tag(element), values)
        self.plan.edits.append((place.start, place.opened, [tag]))

    def _indent(self, place: Place) -> str:
        """The line end and indentation before an element, if it starts a line."""
        before = self._text[max(place.start - 200, 0) : place.start]
        head, found, indentation = before.rpartition("\n")
        if not found or indentation.strip():
            return ""
        return ("\r\n" if head.endswith("\r") else "\n") + indentation


def _is_locked(element: Any) -> bool:
    """As Trados, memoQ and Phrase each say it."""
    said = (value for name, value in element.items() if name.rpartition("}")[2] == "locked")
    return any(value in ("true", "yes", "1", "locked") for value in said)


def _is_empty(element: Any) -> bool:
    return not len(element) and not (element.text or "").strip()


def _is_open(target: Any, source: Any, is_new: bool) -> bool:
    """Whether a target is absent or empty, or is marked as new and only repeats its source."""
    if target is None or _is_empty(target):
        return True
    return is_new and source is not None and _shape(target) == _shape(source)


def _shape(element: Any) -> tuple[list[str], list[str]]:
    inside = element.iterdescendants(etree.Element)
    return "".join(element.itertext()).split(), [name_of(child) for child in inside]


def _free_orders(rows: Sequence[Any]) -> list[dict[str, str | None]]:
    """For each row, the attribute that a new target needs where another has taken its position."""
    targets = [child_of(row, "target") for row in rows]
    given = {attribute(target, "order") for target in targets}
    numbers = [str(number) for number in range(1, len(rows) + 1)]
    moved = (n for n, target in zip(numbers, targets, strict=True) if attribute(target, "order"))
    free = (number for number in moved if number not in given)
    return [
        {"order": next(free, None)} if target is None and number in given else {}
        for number, target in zip(numbers, targets, strict=True)
    ]
