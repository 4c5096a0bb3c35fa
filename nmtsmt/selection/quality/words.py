"""Which outputs of a segment have each of its words."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count
from unicodedata import normalize

import numpy as np
import regex
from scipy import sparse

from nmtsmt.selection.combine.tokens import split_any

_WORD = regex.compile(r"[\p{L}\p{N}\p{So}\p{Sc}]")
_DIGIT = regex.compile(r"\d")


class WordTable:
    """An entry for each (segment, word, k-th occurrence) in equally many texts for each segment.

    ``held`` has a row for each entry and a column for each text. Punctuation is left out.
    """

    def __init__(self, lists: Sequence[Sequence[str]]) -> None:
        width, texts = len(lists[0]), list(chain.from_iterable(lists))
        ids: defaultdict[str, int] = defaultdict(count().__next__)
        numbered = {
            text: list(map(ids.__getitem__, split_any(normalize("NFC", text))))
            for text in dict.fromkeys(texts)
        }
        rows = np.arange(len(texts)).repeat([len(numbered[text]) for text in texts])
        words = np.fromiter(chain.from_iterable(map(numbered.__getitem__, texts)), np.int64)
        kept = np.array([bool(_WORD.search(word)) for word in ids], bool)[words]
        rows, words = rows[kept], words[kept]

        types, numbers = np.unique(rows // width * len(ids) + words, return_inverse=True)
        counts = np.bincount(numbers * width + rows % width, minlength=len(types) * width)
        counts = counts.reshape(len(types), width)
        most = counts.max(axis=1)
        owners = np.arange(len(types)).repeat(most)
        occurrence = np.arange(len(owners)) - (np.cumsum(most) - most)[owners]
        self.held = counts.astype(np.int32)[owners] > occurrence[:, None]
        self.segment, word = np.divmod(types[owners], max(len(ids), 1))
        self.is_repeat = occurrence > 0
        self.is_number = np.array([bool(_DIGIT.search(word)) for word in ids], bool)[word]
        self.is_lower = np.array([word[0].islower() for word in ids], bool)[word]
        ones, entries = np.ones(len(owners), np.float32), np.arange(len(owners))
        self._sums = sparse.csr_array((ones, (self.segment, entries)), (len(lists), len(owners)))

    def total(self, values: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
        """Each segment's sum of the entries' rows of values, or of those ``among`` a mask."""
        if among is None:
            return self._sums @ values
        return self._sums[:, among] @ values[among]
