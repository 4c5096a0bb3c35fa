"""Some segments' distinct candidates and sources, as arrays of their letters and punctuation.

Spaces and case are left out, so tokenised and unspaced text read like any other.
"""

from collections.abc import Sequence
from itertools import count
from unicodedata import normalize

import numpy as np

from nmtsmt.checks._letters import Letters
from nmtsmt.checks.characters import LETTER, Mark, describe
from nmtsmt.text.escape import unescape

_described = np.zeros(0x110000, np.uint32)


def plain(text: str) -> str:
    """The text without Moses' escapes and BPE's joints, and with its accents composed."""
    if "@" in text:
        text = text.replace("@@ ", "").replace(" @-@ ", "-")
    return normalize("NFC", unescape(text) if "&" in text else text)


class Texts(Letters):
    """Segment ``s`` has the texts ``offsets[s]:offsets[s + 1]``, of which the last is its source.

    Row ``r`` of the lists is text ``of_row[r]``. Text ``t`` has the letters and digits
    ``starts[t]:starts[t + 1]``, and ``reach[i]`` is the size of all those before letter ``i``.
    A gap is the punctuation between two letters: its text, the next letter, and its ``Mark``s.
    ``hashes`` stand for each text's letters, and ``digits`` for its digits; 0 if it has none.
    """

    def __init__(self, lists: Sequence[Sequence[str]], sources: Sequence[str] | None) -> None:
        self.written: list[str] = []
        of_row: list[int] = []
        offsets = [0]
        for number, texts in enumerate(lists):
            numbers = dict(zip(dict.fromkeys(texts), count(offsets[-1])))
            of_row += map(numbers.__getitem__, texts)
            self.written += [*numbers, "" if sources is None else sources[number]]
            offsets.append(len(self.written))
        self.plain = tuple(map(plain, self.written))
        self.has_source = sources is not None
        self.of_row, self.offsets = np.array(of_row, np.intp), np.array(offsets)
        self.segment = np.arange(len(lists)).repeat(np.diff(self.offsets))
        self.source = self.offsets[1:][self.segment] - 1
        self.is_source = self.source == np.arange(len(self))

        super().__init__(self.plain, _described, describe)
        self.counts = np.diff(self.starts)
        self.blank = self.counts == 0
        self.blank[self.blank] = [not self.plain[n].strip() for n in np.flatnonzero(self.blank)]
        self.size = np.diff(self.reach[self.starts]) / LETTER
        self.gap_is_last = self.gap_letter == self.starts[self.gap_text + 1]
        self.gap_is_inner = ~self.gap_is_last & (self.gap_letter > self.starts[self.gap_text])

    def __len__(self) -> int:
        return len(self.written)

    def gaps_with(self, mark: Mark, among: np.ndarray | bool = True) -> np.ndarray:
        """For each text, how many of its gaps have this mark."""
        having = (self.gap_marks & int(mark) > 0) & among
        return np.bincount(self.gap_text[having], minlength=len(self))
