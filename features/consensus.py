"""Consensus: how much each system's list agrees with a hypothesis."""

from collections.abc import Mapping, Sequence

import numpy as np

from nmtsmt.core.lines import split_tokens
from nmtsmt.core.nbest import NBest
from nmtsmt.features.base import Feature
from nmtsmt.metrics.pairwise import expected_scores
from nmtsmt.metrics.votes import Votes


class ConsensusFeature(Feature):
    """Per origin, the expected utility of a hypothesis, with that origin as references.

    That is the mean sentence BLEU against the origin's rows, where the row of rank r has 1/r of a
    vote, times the source's length: like the other features, it then grows with the sentence.
    """

    def __init__(self, tokenize: str = "none", threads: int = 1) -> None:
        self._tokenize = tokenize
        self._threads = threads

    def compute(self, nbest: NBest, sources: Sequence[str]) -> Mapping[str, np.ndarray]:
        lists, segments = nbest.lists(), nbest.row_segments
        words = np.array([len(split_tokens(source)) for source in sources])[segments]
        columns = {}
        for origin, name in enumerate(nbest.origin_names):
            own = nbest.origins == origin
            seen = np.cumsum([0, *own])
            ranks = seen[1:] - seen[nbest.offsets[segments]]
            votes = Votes.count(lists, own / np.maximum(ranks, 1))
            bleu = expected_scores(votes, "bleu", tokenize=self._tokenize, threads=self._threads)
            columns[f"CONSENSUS_{name}"] = bleu / 100 * words
        return columns
