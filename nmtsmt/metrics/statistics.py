"""Per-candidate BLEU and chrF statistics, equal to sacreBLEU's. Their sums give corpus scores."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.metrics import _reference_counts
from nmtsmt.metrics.tokenizers import load_tokenizer, warn_if_unspaced

References = Sequence[Sequence[str]]
"""One list of lines for each reference translation, as in sacreBLEU."""


def check_references(references: References, segments: int) -> None:
    """Stop unless there is a reference, and each has one line per segment."""
    remedy = "Give a list of references, each of them a list with one line for each segment."
    if not references or any(isinstance(lines, str) for lines in references):
        raise InputError("there is no list of reference lines", remedy=remedy)
    for number, lines in enumerate(references, 1):
        if len(lines) != segments:
            raise InputError(
                f"there are {segments} segments and reference {number} has {len(lines)}",
                remedy=remedy,
            )


class Metric(ABC):
    """A metric from 0 to 100 whose statistics add up over segments."""

    name: str

    def statistics(
        self,
        candidates: NBest | Sequence[Sequence[str]],
        references: References,
        *,
        threads: int = 1,
        composed: bool = False,
    ) -> np.ndarray:
        """A row of statistics for each candidate. Repeats in a segment are counted once.

        With ``composed``, unlike in sacreBLEU, an accent matches however it is coded. That suits
        learning, and not reporting.
        """
        nbest = candidates if isinstance(candidates, NBest) else NBest.from_lists(candidates)
        check_references(references, len(nbest))
        by_segment = tuple(chain.from_iterable(zip(*references, strict=True)))
        if composed:
            compose = partial(unicodedata.normalize, "NFC")
            nbest = replace(nbest, texts=list(map(compose, nbest.texts)))
            by_segment = tuple(map(compose, by_segment))
        return self._count(nbest, by_segment, threads)

    def score(self, statistics: ArrayLike) -> float:
        """The corpus score of summed statistics."""
        return float(self.scores(statistics))

    def corpus_score(self, outputs: Iterable[str], references: References) -> float:
        """The score of one text for each segment."""
        return self.score(self.statistics([[text] for text in outputs], references).sum(axis=0))

    def scores(self, statistics: ArrayLike, *, sentence: bool = False) -> np.ndarray:
        """The score of each row: as a corpus, or as sacreBLEU scores a single ``sentence``."""
        array = np.ascontiguousarray(statistics, np.float64)
        return self._score(array.reshape(-1, array.shape[-1]), sentence).reshape(array.shape[:-1])

    def smoothed_scores(self, statistics: np.ndarray) -> np.ndarray:
        """Each row's score in the form that suits ranking the candidates of one segment."""
        return self.scores(statistics)

    @abstractmethod
    def _count(self, nbest: NBest, references: tuple[str, ...], threads: int) -> np.ndarray: ...

    @abstractmethod
    def _score(self, statistics: np.ndarray, sentence: bool) -> np.ndarray: ...


class Bleu(Metric):
    """BLEU. Statistics: both lengths, four orders' matches, four orders' totals."""

    name = "bleu"

    def __init__(self, tokenize: str = "13a") -> None:
        self.tokenize = tokenize
        self._tokenizer = None if tokenize in ("none", "13a") else load_tokenizer(tokenize)
        self._warned = False

    def smoothed_scores(self, statistics: np.ndarray) -> np.ndarray:
        """BLEU with one added to every order's matches and total."""
        return self.scores(statistics + np.array([0, 0, *[1] * 8]))

    def _count(self, nbest: NBest, references: tuple[str, ...], threads: int) -> np.ndarray:
        self._warned = self._warned or warn_if_unspaced(references, self.tokenize)
        return _reference_counts.bleu_statistics(
            self._tokenized(nbest.texts),
            nbest.offsets,
            self._tokenized(references),
            threads,
            self.tokenize == "13a",
        )

    def _tokenized(self, texts: Sequence[str]) -> tuple[str, ...]:
        if self._tokenizer is None:
            return tuple(texts)
        distinct = {text: self._tokenizer(text.rstrip()) for text in dict.fromkeys(texts)}
        return tuple(map(distinct.__getitem__, texts))

    def _score(self, statistics: np.ndarray, sentence: bool) -> np.ndarray:
        return _reference_counts.bleu_scores(statistics, sentence)


class Chrf(Metric):
    """chrF2. Statistics: hypothesis, reference and match counts for each of six orders."""

    name = "chrf"

    def _count(self, nbest: NBest, references: tuple[str, ...], threads: int) -> np.ndarray:
        return _reference_counts.chrf_statistics(
            tuple(nbest.texts), nbest.offsets, references, threads
        )

    def _score(self, statistics: np.ndarray, sentence: bool) -> np.ndarray:
        return _reference_counts.chrf_scores(statistics)


def metric_named(name: str, tokenize: str = "13a") -> Metric:
    """``bleu``, with that tokeniser, or ``chrf``."""
    if name not in (Bleu.name, Chrf.name):
        raise InputError(f"there is no metric called {name!r}", remedy="Choose bleu or chrf.")
    return Bleu(tokenize) if name == Bleu.name else Chrf()
