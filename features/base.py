"""What a feature is, and adding features to a list."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from nmtsmt.core.component import WORDS
from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest


class Feature(ABC):
    """Scores every row of an n-best list. It gets rows and sources in its ``view``."""

    view: str = WORDS
    may_be_missing = False
    """Whether NaN stands for a row that it could not score, and not for a fault."""

    @abstractmethod
    def compute(self, nbest: NBest, sources: Sequence[str]) -> Mapping[str, np.ndarray]:
        """Named columns with one entry for each row of ``nbest``; one source for each segment."""


class PairFeature(Feature):
    """A feature that depends on source and hypothesis alone, so repeats are scored once."""

    name: str

    @abstractmethod
    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> ArrayLike:
        """A number, or a row of numbers, for each hypothesis of each source in turn."""

    def compute(self, nbest: NBest, sources: Sequence[str]) -> Mapping[str, np.ndarray]:
        def checked(hypotheses: list[list[str]]) -> np.ndarray:
            values, count = np.asarray(self.score(sources, hypotheses)), sum(map(len, hypotheses))
            if len(values) != count:
                cause = f"the feature {self.name} gave {len(values)} scores for {count} hypotheses"
                raise InputError(cause)
            return values

        return {self.name: nbest.by_distinct_text(checked)}


def add_features(nbest: NBest, sources: Sequence[str], features: Iterable[Feature]) -> NBest:
    """The list with each feature's columns added."""
    if len(sources) != len(nbest):
        raise InputError(f"there are {len(sources)} sources for a list of {len(nbest)} segments")
    for feature in features:
        for name, values in feature.compute(nbest, sources).items():
            missing = np.isnan(values) & getattr(feature, "may_be_missing", False)
            if not (np.isfinite(values) | missing).all():
                raise InputError(f"the feature {name} gave a score that is not finite")
            nbest = nbest.with_feature(name, values)
    return nbest
