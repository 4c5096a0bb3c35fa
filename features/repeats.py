"""REPEATS: whether a hypothesis loops."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from nmtsmt.features.base import PairFeature


class RepeatFeature(PairFeature):
    """How many pairs of neighbouring tokens have come before.

    A loop is likely to the models and long, so without this it serves to lift BLEU's length ratio.
    """

    name = "REPEATS"

    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> np.ndarray:
        pairs = (list(pairwise(text.split())) for texts in hypotheses for text in texts)
        return np.array([len(own) - len(set(own)) for own in pairs], float)
