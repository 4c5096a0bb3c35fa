"""Finding stand-ins in a generator's output, whole or garbled, and matching them to units."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from nmtsmt.text.spacing import UNSPACED_CHARACTER

_NAME = r"[A-Za-z0-9_.\xc0-\u024f]"
_STAND_IN = re.compile(
    rf"""
      (?P<printf> % (?: \ ?\({_NAME}*\)\ ?[a-z]\b | \ [sd]\b
                      | (?: (?:\({_NAME}*+\)|\d++\$)? [-+\#]? \d*+ (?:\.\d++)? (?=[A-Za-z])
                          | \({_NAME}*+\)? )
                        (?:(?!\.){_NAME})*+ ) )
    | (?P<brace> (?:\$\ ?|[%\#])? [{{｛]++ (?: \ ?{_NAME}*+\ ?[}}｝]++ | (?:(?![.\d]){_NAME})*+ )
               | (?<!{_NAME}) (?!\d) {_NAME}*+ [}}｝]++ | [}}｝] )
    | (?P<percent> %++ \d*+ )
    | (?P<tag> </?[A-Za-z][^<>]{{0,100}}> | </?[A-Za-z]*+ | > )
    | (?P<tail> (?<!{_NAME}) (?!\d) {_NAME}*+ \)[sd]\b )
    | (?P<number> \d++ (?:[.,]\d++)*+ )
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


def find_slots(translation: str, forms: Sequence[str], prose: str, printf: bool) -> list[Slot]:
    """The stand-ins, and what looks like one and has no like in the source's ``prose``.

    Beside ``printf`` placeholders a lone per cent sign counts too: it would be read as another.
    """
    slots = []
    digits = bool(forms) and forms[0].isdigit()
    for match in _STAND_IN.finditer(translation):
        start, form, certain = match.start(), match[0], True
        if form not in forms and form[0] in prose and form.lstrip("$%# ") in forms:
            form = form.lstrip("$%# ")  # The sign is the sentence's own, as in a price.
            start = match.end() - len(form)
        if form not in forms:
            form = unicodedata.normalize("NFKC", form).replace(" ", "")
        if match.lastgroup != "number":
            lone_sign = len(form) == 1 and not forms
            if lone_sign or (form not in forms and _is_prose(match, form, prose, printf)):
                continue
        elif digits:
            # Chinese and Japanese write months and counts with digits where others have words.
            certain = not UNSPACED_CHARACTER.match(translation, match.end())
        elif f"{{{form}}}" in forms and form not in NUMBER.findall(prose):
            form, certain = f"{{{form}}}", False
        else:
            continue
        slots.append(Slot(start, match.end(), form, certain))
    return slots


def _is_prose(match: re.Match[str], form: str, prose: str, printf: bool) -> bool:
    kind, before = str(match.lastgroup), match.string[max(match.start() - 2, 0) : match.start()]
    if match[0] in prose:
        return True
    if kind == "printf":
        # As in "50%de" and "50 % d'entre eux".
        return (before[-1:].isdigit() or match[0][1] == " ") and ("%" in prose or not printf)
    if kind == "percent" and not printf and re.search(r"\d ?%|%\d", before + form):
        return True
    if kind == "brace" and form[1:-1].isdigit():
        return False
    return any(sign in prose for sign in _SIGNS[kind])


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
