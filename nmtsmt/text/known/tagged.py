"""Units with tags, in a form that matches the same words with any tags at the same places."""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from nmtsmt.text.corpus.inline import IN_TURN, PLACEHOLDER, Code, replacement
from nmtsmt.text.corpus.units import Pair, Unit

HIDDEN = "\0"
"""Starts a source that no line has, and that is never a near match."""

_SLOT, _CLOSING_SLOT = "\1", "\2"
_NUMBERED_SLOT = re.compile(f"{_SLOT}([0-9]{{1,9}}){_CLOSING_SLOT}")
_TAG = r"</?(?:[A-Za-z][\w:.-]*+|\d{1,2})\s*+/?>|<[A-Za-z][\w:.-]*+\s[^<>=]*+=[^<>]*+>"
_WRITTEN_CODE = re.compile(f"({_TAG}|{PLACEHOLDER})", re.ASCII)
_TAG_NAME = re.compile(r"</?([^\s/>]+)")
_REFERENCE = re.compile(r"&(?:\w{2,31}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});", re.ASCII)

_Identity = tuple[str, int, bool]
"""A code's name, how many of that name came before, and whether it closes that one."""


def loses_codes(unit: Unit) -> bool:
    """Whether a unit's plain source lacks a code, and so is not what was translated."""
    if not unit.coded:
        return False
    return any(isinstance(part, Code) and not replacement(part) for part in unit.coded[0])


def with_slots(unit: Unit) -> Pair | None:
    """A unit's texts with slots for their codes, if it has tags and both sides have the same."""
    if not unit.coded and "<" not in unit.source:
        return None
    source, target = (list(_identified(p)) for p in unit.coded or ([unit.source], [unit.target]))
    codes = [part for part in source if not isinstance(part, str)]
    if not codes or sorted(codes) != sorted(part for part in target if not isinstance(part, str)):
        return None
    slots = {code: f"{_SLOT}{number}{_CLOSING_SLOT}" for number, code in enumerate(codes)}
    return _key(source), "".join(p if isinstance(p, str) else slots[p] for p in target)


def tagged_match(text: str, stored: Callable[[str], str | None]) -> str | None:
    """The ``stored`` translation of a text's words, with the text's own codes and references."""
    pieces = _WRITTEN_CODE.split(text)
    codes = pieces[1::2]
    references = {html.unescape(r): r for prose in pieces[::2] for r in _REFERENCE.findall(prose)}
    if not codes and not references:
        return None
    written = {c: r for c, r in references.items() if len(c) == 1 and not c.isalpha()}
    escapes = str.maketrans({"&": "&amp;", "<": "&lt;"} | written if references else {})
    key = _key(_identified([text])) if codes else text
    keys = dict.fromkeys([key, _REFERENCE.sub(lambda found: html.unescape(found[0]), key)])
    for number, target in enumerate(map(stored, keys)):
        if target:
            return _filled(target.translate(escapes) if number else target, codes)
    return None


def _filled(target: str, codes: list[str]) -> str | None:
    """None if that would swap two placeholders that take their arguments by their order."""
    pieces = _NUMBERED_SLOT.split(target)
    numbers = list(map(int, pieces[1::2]))
    if sorted(numbers) != list(range(len(codes))):
        return None
    in_turn = [number for number in numbers if IN_TURN.match(codes[number])]
    pieces[1::2] = [codes[number] for number in numbers]
    return "".join(pieces) if in_turn == sorted(in_turn) else None


def _key(parts: Iterable[str | _Identity]) -> str:
    slots = (p if isinstance(p, str) else _CLOSING_SLOT if p[2] else _SLOT for p in parts)
    return HIDDEN + "".join(slots).strip()


def _identified(parts: Iterable[str | Code]) -> Iterator[str | _Identity]:
    """What lies in a code that is ``whole`` is left out."""
    counts: Counter[str] = Counter()
    unclosed: dict[str, list[tuple[str, int]]] = {}
    inside: str | None = None
    for part in _codes_apart(parts):
        if inside is not None:
            ends = isinstance(part, Code) and (part.half, part.pair) == ("closes", inside)
            inside = None if ends else inside
        elif isinstance(part, str):
            yield part
        elif part.half == "closes" and unclosed.get(part.pair):
            yield (*unclosed[part.pair].pop(), True)
        else:
            yield part.name, counts[part.name], False
            if part.half == "opens":
                unclosed.setdefault(part.pair, []).append((part.name, counts[part.name]))
            inside = part.pair if part.half == "whole" else None
            counts[part.name] += 1


def _codes_apart(parts: Iterable[str | Code]) -> Iterator[str | Code]:
    """With the tags and placeholders that are written in the text as codes too."""
    for part in parts:
        if not isinstance(part, str):
            yield part
            continue
        for number, piece in enumerate(_WRITTEN_CODE.split(part)):
            if number % 2 and (tag := _TAG_NAME.match(piece)) and not piece.endswith("/>"):
                yield Code(
                    piece, "", False, piece, tag[1], "closes" if piece[1] == "/" else "opens"
                )
            else:
                yield Code(piece, "", True, piece) if number % 2 else piece
