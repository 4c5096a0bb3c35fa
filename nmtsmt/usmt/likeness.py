"""How alike two words are spelt."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist


def likeness(first: Sequence[str], second: Sequence[str]) -> np.ndarray:
    """For each pair, one minus the Levenshtein distance over the longer word's length."""
    return cpdist(first, second, scorer=Levenshtein.normalized_similarity, dtype=np.float64)
