"""Some segments' distinct candidates and sources, as arrays of their letters and punctuation.

Spaces and case are left out, so tokenised and unspaced text read like any other.
"""

from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from nmtsmt.checks.characters import LETTER, Mark, describe
from nmtsmt.text.escape import unescape

GRAM_SIZE = 4 * LETTER
_MIXER = np.uint32(0x9E3779B1)


def plain(text: str) -> str:
    """The text without Moses' escapes and BPE's joints, and with its accents composed."""
    if "@" in text:
        text = text.replace("@@ ", "").replace(" @-@ ", "-")
    return normalize("NFC", unescape(text) if "&" in text else text)


def running(values: np.ndarray) -> np.ndarray:
    """The sums of the values before each, and of all."""
    sums = np.zeros(len(values) + 1, np.int64)
    sums[1:] = values
    return sums.cumsum(out=sums)


class Texts:
    """Segment ``s`` has the texts ``offsets[s]:offsets[s + 1]``, of which the last is its source.

    Row ``r`` of the lists is text ``of_row[r]``. Text ``t`` has the letters and digits
    ``starts[t]:starts[t + 1]``, and ``reach[i]`` is the size of all those before letter ``i``.
    A gap is the punctuation between two letters: its text, the next letter, and its ``Mark``s.
    """

    def __init__(self, lists: Sequence[Sequence[str]], sources: Sequence[str] | None) -> None:
        self.written: list[str] = []
        of_row, offsets = [], [0]
        for number, texts in enumerate(lists):
            seen: dict[str, int] = {}
            of_row += [seen.setdefault(text, offsets[-1] + len(seen)) for text in texts]
            self.written += [*seen, "" if sources is None else sources[number]]
            offsets.append(len(self.written))
        self.plain = list(map(plain, self.written))
        self.has_source = sources is not None
        self.of_row, self.offsets = np.array(of_row, np.intp), np.array(offsets)
        self.segment = np.arange(len(lists)).repeat(np.diff(self.offsets))
        self.source = self.offsets[1:][self.segment] - 1
        self.is_source = self.source == np.arange(len(self))
        self.blank = ~np.fromiter(map(bool, map(str.strip, self.plain)), bool)

        joined = " ".join([*self.plain, ""]).encode("utf-32-le", "surrogatepass")
        codes = np.frombuffer(joined, "<u4")
        bounds = running(np.fromiter(map(len, self.plain), np.int64) + 1)
        folded, sizes, marks = describe(codes)
        letters = np.flatnonzero(sizes > 0)
        self.starts = np.searchsorted(letters, bounds)
        self.counts = np.diff(self.starts)
        self.letters, self.letter_sizes = folded.take(letters), sizes.take(letters)
        self.reach = running(self.letter_sizes)
        self.size = np.diff(self.reach[self.starts]) / LETTER
        self.owner = np.arange(len(self), dtype=np.intp).repeat(self.counts)
        self.grams = self._grams(self.letters, self.letter_sizes)
        self.hashes = np.diff(running(self.grams)[self.starts])
        self.digits = self._digits(letters)

        places = np.flatnonzero(marks > 0)
        kinds = np.where(_within_word(codes, sizes, places), np.uint8(Mark.OTHER), marks[places])
        owner = np.searchsorted(bounds, places, "right") - 1
        following = np.searchsorted(letters, places)
        first = np.flatnonzero(np.diff(owner + following, prepend=-1))
        self.marks = np.bincount(owner, minlength=len(self))
        self.questions, self.exclamations = (
            np.bincount(owner[np.isin(codes[places], [*map(ord, signs)])], minlength=len(self))
            for signs in ("?？؟", "!！")
        )
        self.gap_text, self.gap_letter = owner[first], following[first]
        self.gap_marks = np.bitwise_or.reduceat(kinds, first)
        self.gap_is_last = self.gap_letter == self.starts[self.gap_text + 1]
        self.gap_is_inner = ~self.gap_is_last & (self.gap_letter > self.starts[self.gap_text])

    def __len__(self) -> int:
        return len(self.written)

    def gaps_with(self, mark: Mark, among: np.ndarray | bool = True) -> np.ndarray:
        """For each text, how many of its gaps have this mark."""
        having = (self.gap_marks & int(mark) > 0) & among
        return np.bincount(self.gap_text[having], minlength=len(self))

    def _digits(self, places: np.ndarray) -> np.ndarray:
        """A hash of each text's digits, each with any that follows it at once; 0 without digits."""
        found = np.flatnonzero(self.letters - np.uint32(ord("0")) < 10)
        digits = self.letters[found]
        following = np.roll(digits, -1) * (np.diff(places[found], append=0) == 1)
        hashes = ((digits + (following << 8)) * _MIXER) ** 2 >> 8
        return np.bincount(self.owner[found], hashes, len(self))

    def _grams(self, letters: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """At each letter, a hash of about four Latin letters, three kana or two Han characters."""
        last = self.starts[1:][self.counts > 0] - 1
        grams, covered = letters * _MIXER, sizes.copy()
        for _ in range(3):
            letters, sizes = np.roll(letters, -1), np.roll(sizes, -1)
            letters[last] = sizes[last] = 0
            grams += letters * (covered < GRAM_SIZE)
            grams *= _MIXER
            covered += sizes
        return grams


def _within_word(codes: np.ndarray, sizes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Whether a mark is like those of ``3.5``, ``10:30``, ``a.org``, ``e-mail`` and ``it's``."""
    mark, after = codes[places], codes[places + 1]
    glued = (sizes[places - 1] > 0) & ((mark < 0x80) | (mark == ord("’")))
    joins = (mark == ord("-")) | (mark == ord("'")) | (mark == ord("’"))
    small = (after - np.uint32(ord("a")) < 26) | (after - np.uint32(ord("/")) < 11)
    stops = (mark == ord(".")) | (mark == ord(":"))
    return glued & ((joins & (sizes[places + 1] > 0)) | (stops & small))
