"""Scores for every row of a pool."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from nmtsmt.core.nbest import NBest
from nmtsmt.features.base import Feature, PairFeature
from nmtsmt.features.length import LengthFeature
from nmtsmt.features.neural import NeuralFeature, TranslationScorer
from nmtsmt.selection.drnmt.stages import expected_utilities
from nmtsmt.selection.mbr.decision import Mbr
from nmtsmt.text.pieces import PiecePair


class MbrFeature(Feature):
    """The mean utility against the whole pool."""

    name = "MBR"

    def __init__(self, mbr: Mbr) -> None:
        self._mbr = mbr

    def compute(self, nbest: NBest, sources: Sequence[str]) -> Mapping[str, np.ndarray]:
        return {self.name: expected_utilities(nbest, sources, self._mbr)}


class RepeatFeature(PairFeature):
    """How many pairs of neighbouring pieces have come before.

    A loop is likely to the models and long, so without this it serves to lift BLEU's length ratio.
    """

    name = "REPEATS"

    def __init__(self, text: PiecePair) -> None:
        self._pieces = text.target

    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> np.ndarray:
        lines = (self._pieces.encode(text) for texts in hypotheses for text in texts)
        pairs = (list(pairwise(line.split())) for line in lines)
        return np.array([len(own) - len(set(own)) for own in pairs], float)


class ModelFeatures(Feature):
    """The models' mean log probability, whole and per piece, and the lengths in pieces."""

    def __init__(self, models: Sequence[TranslationScorer], text: PiecePair, threads: int) -> None:
        self._scorers = [NeuralFeature(model, "L2R", threads=threads) for model in models]
        self._text = text

    def compute(self, nbest: NBest, sources: Sequence[str]) -> Mapping[str, np.ndarray]:
        pieces = {text: self._text.target.encode(text) for text in set(nbest.texts)}
        nbest = replace(nbest, texts=[pieces[text] for text in nbest.texts])
        sources = [self._text.source.encode(line) for line in sources]
        mean = np.mean([scorer.compute(nbest, sources)["L2R"] for scorer in self._scorers], axis=0)
        lengths = np.array([len(text.split()) + 1 for text in nbest.texts])
        return {
            "L2R": np.column_stack([mean, mean / lengths]),
            **LengthFeature().compute(nbest, sources),
        }
