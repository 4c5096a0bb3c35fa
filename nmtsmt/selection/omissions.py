"""Charging a row for the words that it leaves out.

A log probability is a sum over words, so each word left out saves its cost. Tuning offsets that
with a fixed bonus for a word, which fits the cost of a word on dev. On less familiar text a word
costs several times as much, and the shortest row would win. So a row pays for what it lacks at
the rate of its own sentence.
"""

import re
from dataclasses import replace

import numpy as np

from nmtsmt.checks.checks import eligible
from nmtsmt.core.nbest import NBest
from nmtsmt.core.weights import Weights
from nmtsmt.text.spacing import UNSPACED_CHARACTER

OMITTED = "omitted"
"""The entry among the weights that says how much of the cost is charged: usually 1, or else 0."""

_WORD = re.compile(rf"{UNSPACED_CHARACTER.pattern}|\S+?(?=\s|$|{UNSPACED_CHARACTER.pattern})")
_WHOLE_SHARE = 0.6
"""A list's own choice is taken to be whole if it has this much of the longest one's words."""


def charged(nbest: NBest, share: float = 1) -> NBest:
    """The list with each negative score lowered by the missing part of a whole row's score."""
    if not share or not nbest.texts:
        return nbest
    words = np.array([len(_WORD.findall(text)) for text in nbest.texts])
    segments, allowed = nbest.row_segments, eligible(nbest, nbest.row_flags)
    own = np.zeros(len(words), bool)
    own[nbest.leading_rows(allowed)] = True
    longest = np.maximum.reduceat(words * own, nbest.offsets[:-1])[segments]
    whole = nbest.best_rows(1.0 * (own & (words >= _WHOLE_SHARE * longest)))[segments]
    missing = np.maximum(words[whole] - words, 0) / np.maximum(words[whole], 1)
    costs = np.fmin(nbest.values[whole], 0)
    return replace(nbest, values=nbest.values + share * missing[:, None] * costs)


def as_linear(nbest: NBest, weights: Weights, default: float = 0) -> tuple[NBest, Weights]:
    """The list and the weights whose plain products are the scores."""
    share = weights.vector({OMITTED: 1})[0] if OMITTED in weights else default
    return charged(nbest, share), Weights({n: row for n, row in weights.items() if n != OMITTED})
