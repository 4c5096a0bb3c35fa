"""Putting units into the gaps of a translation, in an order that is valid and with their spaces."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import regex

from nmtsmt.text.fidelity.patterns import UNSPACED
from nmtsmt.text.fidelity.slots import Slot
from nmtsmt.text.fidelity.units import SPACED_LETTER, Side, Unit

_UNSPACED = regex.compile(f"[{UNSPACED}]")
_CAPITALISED = regex.compile(r"^\p{Lu}(?=\p{Ll}*\b)")
_HANGUL = regex.compile(r"\p{Hangul}")
_OPENING, _CLOSING, _QUOTES = "([{¿¡“‘„«", ",.?!:;)]}…”’»", "\"'`“”„‘’«»「」"
_ENCLOSING = regex.compile(rf"[{_QUOTES}]{{2}}|\(\)|\[\]")
_DEBRIS = regex.compile(r"(?<! ) *\t\s*")
_WORD = rf"(?:[^\W{UNSPACED}]+|\w)"
_FIRST_WORD, _LAST_WORD = regex.compile(rf"\s*{_WORD}"), regex.compile(rf"(?r){_WORD}\s*")


def valid_order(order: Sequence[int], units: Sequence[Unit]) -> list[int]:
    """The order with unnumbered placeholders in their turn, and tags nested as in the source."""
    unnumbered = {number for number in order if units[number].unnumbered}
    mended = _sorted_among(order, unnumbered)
    tagged = {number for number in order if units[number].tags}
    if tagged and _nesting(units[number] for number in mended) != _nesting(units):
        return _sorted_among(mended, unnumbered | tagged)
    return mended


def _sorted_among(order: Sequence[int], numbers: set[int]) -> list[int]:
    ascending = iter(sorted(numbers))
    return [next(ascending) if number in numbers else number for number in order]


def _nesting(units: Iterable[Unit]) -> dict[int, tuple[int, ...]]:
    """For each tag, the last tag without a partner, and the elements that are open."""
    nesting, single = {}, -1
    unclosed: list[int] = []
    for unit in units:
        for tag, partner in unit.tags:
            nesting[tag] = (single, len(unclosed), *unclosed[-1:])
            if partner is None:
                single = tag
            elif partner > tag:
                unclosed.append(tag)
            elif partner in unclosed:
                unclosed.remove(partner)
    return nesting


def without_debris(translation: str, slots: Iterable[Slot]) -> str:
    """With tabs for spare stand-ins and their quotes. Offsets stay, and ``assemble`` tidies up."""
    for start, end, _, certain in slots:
        if certain:
            if start and _ENCLOSING.fullmatch(translation[start - 1] + translation[end : end + 1]):
                start, end = start - 1, end + 1
            translation = translation[:start] + "\t" * (end - start) + translation[end:]
    return translation


def assemble(pieces: Sequence[str], units: Sequence[Unit], guessed: Sequence[bool]) -> str:
    """The units between the pieces. Where a place is ``guessed``, no spaces were left for it."""
    pieces = [_DEBRIS.sub(_closed_up, piece) if "\t" in piece else piece for piece in pieces]
    _fill_empty_elements(pieces, units)
    units = [_enclosed(u, pieces) if lost else u for u, lost in zip(units, guessed, strict=True)]
    if units and guessed[0] and not pieces[0] and units[0].right.character.islower():
        pieces[1] = _CAPITALISED.sub(lambda capital: capital[0].lower(), pieces[1])
    parts = []
    for index, piece in enumerate(pieces):
        before = units[index - 1].right if index else None
        after = units[index].left if index < len(units) else None
        if text := piece.strip():
            if before:
                given = _usual_space(text[0], _CLOSING) if guessed[index - 1] else piece[0]
                parts.append(_space(before, text[0], given, _HANGUL.match(text) is not None))
            parts.append(text)
            if after:
                given = _usual_space(text[-1], _OPENING) if guessed[index] else piece[-1]
                parts.append(_space(after, text[-1], given, False))
        elif before and after:
            unspaced = not piece and any(map(_UNSPACED.search, pieces))
            parts.append(_separator(units[index - 1], units[index], unspaced))
        if after:
            parts.append(units[index].text)
    return "".join(parts)


def _closed_up(debris: regex.Match) -> str:
    before, after = debris.string[: debris.start()][-1:], debris.string[debris.end() :][:1]
    return _usual_space(before or "a", _OPENING) and _usual_space(after or "a", _CLOSING)


def _fill_empty_elements(pieces: list[str], units: Sequence[Unit]) -> None:
    """An element that lost its words takes the nearest one."""
    for index, (first, second) in enumerate(pairwise(units), 1):
        if not (first.tags and second.tags and first.tags[-1][1] == second.tags[0][0]):
            continue
        if pieces[index].strip():
            continue
        if word := _FIRST_WORD.match(pieces[index + 1]):
            pieces[index], pieces[index + 1] = word[0], pieces[index + 1][word.end() :]
        elif word := _LAST_WORD.match(pieces[index - 1]):
            pieces[index], pieces[index - 1] = word[0], pieces[index - 1][: word.start()]


def _enclosed(unit: Unit, pieces: Sequence[str]) -> Unit:
    """With the source's quotes or brackets, if those were lost too."""
    left, right = unit.left.character, unit.right.character
    marks = left + right if left in "([" else _QUOTES
    if not _ENCLOSING.fullmatch(left + right) or any(set(marks) & set(piece) for piece in pieces):
        return unit
    free = Side("", " ", False)
    return replace(unit, text=left + unit.text + right, left=free, right=free)


def _separator(first: Unit, second: Unit, unspaced: bool) -> str:
    """Between two units with nothing between them. The slash of ``{done}/{total}`` comes back."""
    if second.start - first.end == 1 and not first.right.character.isalnum():
        return first.right.space[:1] or first.right.character
    return "" if unspaced or first.right.clings or second.left.clings else " "


def _space(side: Side, neighbour: str, given: str, may_touch: bool) -> str:
    """What goes between a unit and its neighbour, where the generator has ``given``."""
    if neighbour == side.character and not neighbour.isalnum():
        return side.space
    if side.clings:
        return ""
    return " " if given.isspace() or (SPACED_LETTER.match(neighbour) and not may_touch) else ""


def _usual_space(character: str, marks: str) -> str:
    """The space beside a character, which is none for those marks and in an unspaced script."""
    return "" if character in marks or _UNSPACED.match(character) else " "
