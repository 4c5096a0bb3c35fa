"""Finding stand-ins in a generator's output, whole or garbled, and matching them to units."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

_NAME = r"[A-Za-z0-9_.\xc0-\u024f]"
_STAND_IN = re.compile(
    rf"""
      (?P<printf> % (?: \ ?\({_NAME}*\)\ ?[a-z]\b | \ [sd]\b
                      | (?: \({_NAME}*+\)? | (?:\d++\$)? [-+\#]? [\d.]*+ (?=[A-Za-z]) )
                        (?:(?!\.){_NAME})*+ ) )
    | (?P<brace> (?:\$\ ?|[%\#])? [{{｛]++ (?: \ ?{_NAME}*+\ ?[}}｝]++ | (?:(?!\.){_NAME})*+ )
               | (?<!{_NAME}) {_NAME}*+ [}}｝]++ | [}}｝] )
    | (?P<percent> %++ \d? )
    | (?P<tag> </?[A-Za-z][^<>]{{0,100}}> | </?[A-Za-z]*+ | > )
    | (?P<tail> (?<!{_NAME}) {_NAME}*+ \)[sd]\b )
    | (?P<number> (?<![A-Za-z]) \d++ (?:[.,]\d++)*+ )
    """,
    re.VERBOSE,
)
_SIGNS = {"brace": "{}｛｝", "percent": "%％", "tag": "<>＜＞▸›→", "tail": ")"}
MAY_HAVE_DEBRIS = re.compile("[%{}<]")
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


class Slot(NamedTuple):
    """Where something like a stand-in is. Unless it is ``certain``, it may be ordinary text."""

    start: int
    end: int
    form: str
    certain: bool


def find_slots(translation: str, forms: Sequence[str], prose: str) -> list[Slot]:
    """The stand-ins, and what looks like one and has no like in the source's ``prose``."""
    slots = []
    for match in _STAND_IN.finditer(translation):
        kind, form = str(match.lastgroup), match[0]
        if form not in forms:
            form = unicodedata.normalize("NFKC", form).replace(" ", "")
        if form in forms or (kind == "brace" and form[1:-1].isdigit()):
            certain = True
        elif kind == "number":
            if form in NUMBER.findall(prose):
                continue
            if f"{{{form}}}" in forms:
                form = f"{{{form}}}"
            elif not any(map(str.isdigit, forms)):
                continue
            certain = not any(map(str.isdigit, prose)) and form[0] != "{"
        elif any(sign in prose for sign in _SIGNS.get(kind, "")):
            continue
        elif kind in ("percent", "printf") and _is_percentage(translation, match):
            # Beside printf's placeholders, a lone per cent sign would be read as another.
            if "%" in prose or not any(form[0] == "%" for form in forms):
                continue
            certain = True
        else:
            certain = True
        slots.append(Slot(*match.span(), form, certain))
    return slots


def _is_percentage(text: str, match: re.Match[str]) -> bool:
    before = text[max(match.start() - 2, 0) : match.start()]
    if match.lastgroup == "printf":
        return before[-1:].isdigit()
    return before.rstrip()[-1:].isdigit() or match[0][-1].isdigit()


def match_slots(
    slots: Sequence[Slot], length: int, forms: Sequence[str], places: Sequence[float]
) -> dict[int, Slot]:
    """A slot for each unit that has one: with its own form, or else a spare one near its place.

    ``places`` are the units' offsets as shares of the source's length.
    """
    matched: dict[int, Slot] = {}
    for form in [*dict.fromkeys(forms), None]:
        taken = set(matched.values())
        units = [n for n, own in enumerate(forms) if n not in matched and form in (own, None)]
        free = [slot for slot in slots if slot not in taken and form in (slot.form, None)]
        if len(units) == len(free):
            matched.update(zip(units, free, strict=True))
            continue
        distances = ((abs(places[n] - s.start / length), n, s) for n in units for s in free)
        for _, number, slot in sorted(distances):
            if number not in matched and slot not in taken:
                matched[number] = slot
                taken.add(slot)
    return matched
