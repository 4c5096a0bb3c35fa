"""LEN: how a hypothesis's length differs from its source's."""

from collections.abc import Sequence

import numpy as np

from nmtsmt.core.lines import split_tokens
from nmtsmt.features.base import PairFeature


class LengthFeature(PairFeature):
    """Source words minus hypothesis words, and the absolute value of that."""

    name = "LEN"

    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> np.ndarray:
        source_words = np.repeat(
            [len(split_tokens(source)) for source in sources], [len(h) for h in hypotheses]
        )
        words = np.array([len(split_tokens(text)) for texts in hypotheses for text in texts])
        difference = source_words - words
        return np.column_stack([difference, np.abs(difference)])
