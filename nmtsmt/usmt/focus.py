"""Finds the part of a monolingual text that is most like a small sample."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from nmtsmt.core.lines import read_lines, split_tokens

_PASSES = 6
_SAMPLE_SHARE = 0.3
_PRIOR_COUNT = 2.0
_PRIOR_LENGTH = 5.0


def like_lines(text: Path, sample: Iterable[str], share: float) -> np.ndarray:
    """A flag for each line of ``text``, set for the ``share`` that is most like ``sample``.

    A line's score is its words' mean log ratio between a unigram model of the chosen lines and
    one of the others. At first the sample stands for the chosen lines. It is too small to know
    rare words, which later passes judge by the lines that they occur in.
    """
    vectorizer = CountVectorizer(analyzer=split_tokens, dtype=np.float32)
    lines = vectorizer.fit_transform(read_lines(text))
    everywhere, lengths = _sums(lines, 0), _sums(lines, 1)
    in_sample = _sums(vectorizer.transform(sample), 0)
    wanted = max(round(share * len(lengths)), 1)
    chosen = np.zeros(len(lengths), bool)
    for _ in range(_PASSES):
        inside = lines.T @ chosen.astype(np.float32)
        like, unlike = (_log_ratios(part, everywhere) for part in (inside, everywhere - inside))
        ratios = _SAMPLE_SHARE * _log_ratios(in_sample, everywhere) + like - unlike
        scores = lines @ ratios / (lengths + _PRIOR_LENGTH)
        chosen[:] = False
        chosen[np.argsort(-scores, kind="stable")[:wanted]] = True
    return chosen


def _sums(matrix: sparse.csr_matrix, axis: int) -> np.ndarray:
    return np.asarray(matrix.sum(axis, dtype=np.float64)).ravel()


def _log_ratios(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """How much commoner than expected each word is in a part, shrunk where counts are small."""
    expected = whole * part.sum() / whole.sum()
    return np.log((part + _PRIOR_COUNT) / (expected + _PRIOR_COUNT))


def flagged(text: Path, flags: np.ndarray) -> Iterator[str]:
    """The lines of ``text`` whose flag is set."""
    return (line for line, flag in zip(read_lines(text), flags, strict=True) if flag)
