"""Finding the sentences of dev and test sets in training text."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import regex
from rich.cells import cell_len

_NOT_SPELLING = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
_ASCII_MARKS = bytes(code for code in range(128) if not chr(code).isalnum())
_STOCK_PHRASE_COLUMNS = 15


class HeldOut:
    """The pairs of some sets. Sentences that differ in case, spacing or punctuation are the same.

    Memory holds the sets, and nothing of the training text.
    """

    def __init__(self, sets: Mapping[str, Iterable[Sequence[str]]]) -> None:
        self.sizes: Counter[str] = Counter()
        self._outlines: set[bytes] = set()
        self._places: defaultdict[tuple[int, str], list[tuple[str, int]]] = defaultdict(list)
        for name, pairs in sets.items():
            for number, pair in enumerate(pairs, 1):
                self.sizes[name] += any(map(str.strip, pair))
                for side, folded in enumerate(map(_fold, pair)):
                    if spelling := _NOT_SPELLING.sub("", folded):
                        self._outlines.add(_outline(folded))
                        self._places[side, spelling].append((name, number))

    def places(self, side: int, line: str) -> Sequence[tuple[str, int]]:
        """Each set and line number that has this sentence on this side."""
        folded = _fold(line)
        if _outline(folded) not in self._outlines:
            return ()
        return self._places.get((side, _NOT_SPELLING.sub("", folded)), ())


class Overlap:
    """What one training set, with the languages of ``sides``, shares with the held-out sets."""

    def __init__(self, held_out: HeldOut, sides: Sequence[int]) -> None:
        self._held_out, self._sides = held_out, sides
        self.lines = self.left_out = 0
        self.found: defaultdict[str, dict[int, int]] = defaultdict(dict)
        """By set, each of its lines that was found, and the training line that first had it."""

    def keeps(self, row: Sequence[str]) -> bool:
        """Count the next line or pair, and tell whether it may be trained on."""
        self.lines += 1
        matches = list(map(self._held_out.places, self._sides, row))
        if not any(matches):
            return True
        shared = [
            places
            for places, line in zip(matches, row, strict=True)
            if places and not _is_stock(line)
        ]
        if all(matches) and (whole := set(matches[0]).intersection(*matches[1:])):
            shared.append(sorted(whole))
        for places in shared:
            for name, number in places:
                self.found[name].setdefault(number, self.lines)
        self.left_out += bool(shared)
        return not shared


def _is_stock(line: str) -> bool:
    """Any two texts share the likes of "Oh, no", so these count only with their translation."""
    return cell_len(_NOT_SPELLING.sub("", line)) <= _STOCK_PHRASE_COLUMNS


def _fold(line: str) -> str:
    return unicodedata.normalize("NFKC", line).casefold()


def _outline(folded: str) -> bytes:
    """The ASCII letters and digits, which rule out most lines far sooner than the spelling."""
    return folded.encode("ascii", "ignore").translate(None, _ASCII_MARKS)
