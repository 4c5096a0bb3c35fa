"""Where a unit belongs in a translation that lost its stand-in."""

import unicodedata
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

import regex

from nmtsmt.text.fidelity.patterns import UNSPACED
from nmtsmt.text.fidelity.units import Unit

_LETTER = rf"[^\W{UNSPACED}]"
_TOKEN = regex.compile(rf"{_LETTER}+(?:[-'’.,]{_LETTER}+)*|\X(?<!\s)")
_SAME_MARKS = str.maketrans({**dict.fromkeys("“”„«»「」'‘’", '"'), "。": ".", "、": ","})
_STEM = 3

_Token = tuple[int, int, str]
"""Its start, its end, and what it is likely to share with its translation."""


class Placer:
    """Goes by the words that source and translation share, and between those by proportion."""

    def __init__(self, sentence: str, units: Sequence[Unit]) -> None:
        self._units = units
        self._tokens = _tokens(sentence, {n: (u.start, u.end) for n, u in enumerate(units)})

    def offsets(self, translation: str, placed: Mapping[int, tuple[int, int]]) -> dict[int, int]:
        """For each unit that is not yet ``placed`` in the translation, an offset."""
        lost = {n: unit for n, unit in enumerate(self._units) if n not in placed}
        keys = {f"\0{number}" for number in lost}
        source = [token for token in self._tokens if token[2] not in keys]
        target = _tokens(translation, placed)
        matcher = SequenceMatcher(None, [t[2] for t in source], [t[2] for t in target], False)
        shared = [
            (a + k, b + k) for a, b, size in matcher.get_matching_blocks() for k in range(size)
        ]
        anchors = [(-1, -1), *shared, (len(source), len(target))]
        offsets = {}
        for number, unit in lost.items():
            index = bisect_left(source, (unit.start,))
            after = bisect_left(anchors, (index,))
            (left, to_left), (right, to_right) = anchors[after - 1], anchors[after]
            if index == len(source) or (index == right and (unit.right.clings or index > left + 1)):
                place = to_right
            else:
                share = (index - left - 1) / max(right - left - 1, 1)
                place = to_left + 1 + round(share * (to_right - to_left - 1))
            if index < len(source) and place == len(target) and target and target[-1][2] == ".":
                place -= 1
            offsets[number] = target[place - 1][1] if place else 0
        return offsets


def _tokens(text: str, units: Mapping[int, tuple[int, int]]) -> list[_Token]:
    tokens: list[_Token] = []
    position = 0
    for number, (start, end) in [*sorted(units.items(), key=lambda u: u[1]), (-1, (len(text), 0))]:
        words = _TOKEN.finditer(text, position, start)
        tokens += [(word.start(), word.end(), _key(word[0])) for word in words]
        tokens.append((start, end, f"\0{number}"))
        position = end
    return tokens[:-1]


@lru_cache(1 << 14)
def _key(token: str) -> str:
    letters = unicodedata.normalize("NFD", token[: 2 * _STEM].lower().translate(_SAME_MARKS))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))[:_STEM]
