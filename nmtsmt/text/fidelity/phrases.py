"""Finding any of many phrases in a text: as whole words, in any case, the longest first."""

import unicodedata
from collections.abc import Callable, Iterable
from typing import NamedTuple

import regex

from nmtsmt.text.fidelity.patterns import UNSPACED

# Korean's particles touch their word, so a phrase may end at any of its letters.
_ALONE = rf"{UNSPACED}\uac00-\ud7af"
ATOM = rf"[^\W{_ALONE}]++|\S\p{{M}}*+"
"""A pattern for a word, a sign, or a letter of a script without spaces."""
_ATOM = regex.compile(ATOM)
_INSIDE_HANGUL = regex.compile(r"(?<=[\uac00-\ud7af])[\uac00-\ud7af]")
_SAME = str.maketrans({"’": "'", "‐": "-", "‑": "-", "ı": "i", "\u0307": None})


class Found(NamedTuple):
    """``text[start:end]`` is the phrase ``key``."""

    start: int
    end: int
    key: str


def folded(text: str) -> str:
    """The same for every case, spacing and coding of accents."""
    if text.isascii():
        return " ".join(text.lower().split())
    return " ".join(unicodedata.normalize("NFC", text).casefold().translate(_SAME).split())


class Phrases:
    """Its ``keys`` are folded. The time of a search does not grow with their number."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._keys, self._longest = set(keys), dict[str, int]()
        for key in self._keys:
            if (first := _ATOM.match(key)) and len(key) > self._longest.get(first[0], 0):
                self._longest[first[0]] = len(key)

    def find(self, text: str, allowed: Callable[[Found], bool] | None = None) -> list[Found]:
        """Those that are ``allowed``, in order. Of two that overlap, the longer is kept."""
        atoms, found = list(_ATOM.finditer(text)), []
        for number, atom in enumerate(atoms):
            start, longest = atom.start(), self._longest.get(folded(atom[0]))
            if not longest or _INSIDE_HANGUL.match(text, start):
                continue
            for last in atoms[number : number + longest]:
                if len(key := folded(text[start : last.end()])) > longest:
                    break
                if key in self._keys:
                    found.append(Found(start, last.end(), key))
        kept, taken = [], bytearray(len(text))
        for phrase in sorted(filter(allowed, found), key=lambda phrase: -len(phrase.key)):
            if not any(taken[phrase.start : phrase.end]):
                taken[phrase.start : phrase.end] = b"\1" * (phrase.end - phrase.start)
                kept.append(phrase)
        return sorted(kept)
