"""Sentence chrF and BLEU between the candidates of a segment, from 0 to 100.

The scores are those of ``sacrebleu.sentence_chrf`` and ``sacrebleu.sentence_bleu``, after
composing accents (NFC). ``tokenize`` names a sacreBLEU tokeniser and matters for BLEU only.
"""

from collections.abc import Callable, Sequence
from functools import cache
from unicodedata import normalize

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.metrics import _pairwise
from nmtsmt.metrics.tokenizers import load_tokenizer
from nmtsmt.metrics.votes import Votes

_INSTRUCTIONS = _pairwise.supported_instructions()[-1]


def expected_scores(
    votes: Votes,
    metric: str = "chrf",
    *,
    tokenize: str = "13a",
    include_self: bool = True,
    aggregate: bool = False,
    threads: int = 1,
) -> np.ndarray:
    """Each row's mean score with the rows of its own list as references.

    Without ``include_self`` a row's own vote is left out, but not its copies'; a row left without
    votes scores 0. ``aggregate`` approximates the mean in linear time, by scoring once against the
    references' mean n-gram counts.
    """
    kernel, packed = _kernel(metric, tokenize), _pack(votes.texts, votes.offsets, metric, tokenize)
    if aggregate:
        scores = np.empty(len(votes.texts))
        kernel.aggregated(packed, votes.weights, votes.withheld(include_self), scores, threads)
        return scores[votes.text_of_row]
    others, own = np.empty((2, len(votes.texts)))
    kernel.sums(packed, votes.weights, others, own, threads, _INSTRUCTIONS)
    return votes.means(others, own, include_self)


def pairwise_scores(
    hypotheses: Sequence[str],
    references: Sequence[str] | None = None,
    metric: str = "chrf",
    *,
    tokenize: str = "13a",
    threads: int = 1,
) -> np.ndarray:
    """The score of each hypothesis (a row) against each reference, by default the hypotheses."""
    numbers: dict[str, int] = {}

    def number(texts: Sequence[str]) -> list[int]:
        return [numbers.setdefault(normalize("NFC", text), len(numbers)) for text in texts]

    rows = number(hypotheses)
    distinct_hypotheses = len(numbers)
    columns = rows if references is None else number(references)
    packed = _pack(list(numbers), np.array([0, len(numbers)], np.int64), metric, tokenize)
    scores = np.empty((distinct_hypotheses, len(numbers)))
    _kernel(metric, tokenize).matrix(packed, scores, threads, _INSTRUCTIONS)
    return scores[np.ix_(rows, columns)]


@cache
def python_tokenizer(tokenize: str) -> Callable[[str], str] | None:
    """sacreBLEU's tokeniser of that name; None for the two that the kernel has itself."""
    return None if tokenize in ("none", "13a") else load_tokenizer(tokenize)


def _kernel(metric: str, tokenize: str) -> "type[_pairwise._Kernel]":
    if metric == "chrf":
        return _pairwise.Chrf
    if metric == "bleu":
        return _pairwise.Bleu13a if tokenize == "13a" else _pairwise.Bleu
    raise InputError(f"there is no metric called {metric!r}", remedy="Choose bleu or chrf.")


def _pack(texts: list[str], offsets: np.ndarray, metric: str, tokenize: str) -> _pairwise.Lists:
    if metric == "bleu" and (tokenizer := python_tokenizer(tokenize)):
        texts = [tokenizer(text.rstrip()) for text in texts]
    code_points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
    return _pairwise.Lists(code_points, np.cumsum([0, *map(len, texts)], dtype=np.int64), offsets)
