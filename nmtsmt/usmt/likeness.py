"""How alike two words are spelt."""

from collections.abc import Sequence

import numpy as np

from nmtsmt.smt.spelling.speller import rapidfuzz


def likeness(first: Sequence[str], second: Sequence[str]) -> np.ndarray:
    """For each pair, one minus the Levenshtein distance over the longer word's length."""
    scorer = rapidfuzz().distance.Levenshtein.normalized_similarity
    return rapidfuzz().process.cpdist(first, second, scorer=scorer, dtype=np.float64)
