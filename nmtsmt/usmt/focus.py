"""Finds the part of a monolingual text that is most like a small sample."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress
from pathlib import Path

import numpy as np

from nmtsmt.core.lines import read_lines, split_tokens
from nmtsmt.smt.counting.words import count_words

_PRIOR_COUNT = 2


def like_lines(text: Path, sample: Iterable[str], share: float) -> Iterator[str]:
    """The ``share`` of the lines of ``text`` that is most like ``sample``, in their order.

    A line's score is its log ratio between unigram models of the sample and of the text, shrunk
    where counts are small. Common words that the sample lacks, such as old spellings, weigh most.
    """
    everywhere = count_words(text)
    inside = Counter(word for line in sample for word in split_tokens(line))
    scale = inside.total() / everywhere.total()
    ratios = {
        word: math.log((inside[word] + _PRIOR_COUNT) / (count * scale + _PRIOR_COUNT))
        for word, count in everywhere.items()
    }
    lines = map(split_tokens, read_lines(text))
    scores = np.fromiter((sum(map(ratios.__getitem__, words)) for words in lines), np.float64)
    chosen = np.zeros(len(scores), bool)
    chosen[np.argsort(-scores, kind="stable")[: math.ceil(share * len(scores))]] = True
    return compress(read_lines(text), chosen)
