"""Vectors of the words that stand right beside a word or phrase.

Skip-gram vectors ignore order, so they blur gender, number and tense. A sum of them also hides
that ``de la`` is used as ``da`` is. The next neighbours show both.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from nmtsmt.core.lines import batched, count_lines, read_lines, split_tokens
from nmtsmt.core.progress import track

_CONTEXT_WORDS = 5000
_REACH = 2
_SMOOTHING = 0.75
_BLOCK_LINES = 100_000
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# No id is 0, which would vanish from the start of a key.
_OTHER, _BOUNDARY, _FIRST_WORD = 1, 2, 3


def context_vectors(text: Path, phrases: Sequence[str], dimensions: int, seed: int) -> np.ndarray:
    """A row for each phrase: the SVD of its positive PMI with each word in each nearby place."""
    counts = count_contexts(text, phrases).tocoo()
    rows = np.bincount(counts.row, counts.data, counts.shape[0])
    columns = np.bincount(counts.col, counts.data, counts.shape[1]) ** _SMOOTHING
    expected = rows[counts.row] * columns[counts.col] / columns.sum()
    # The root lets the well-attested contexts of a common phrase outweigh its chance ones.
    weights = np.maximum(np.log(counts.data / expected), 0) * counts.data**0.25
    norms = np.sqrt(np.bincount(counts.row, weights**2, counts.shape[0])).clip(1e-9)
    matrix = sparse.csr_matrix(
        (weights / norms[counts.row], (counts.row, counts.col)), counts.shape, np.float32
    )
    matrix.eliminate_zeros()
    left, values, _ = randomized_svd(
        matrix, min(dimensions, *matrix.shape), n_iter=3, random_state=seed
    )
    return np.pad(left * np.sqrt(values), ((0, 0), (0, dimensions - len(values))))


def count_contexts(text: Path, phrases: Sequence[str]) -> sparse.csr_matrix:
    """How often each phrase has each common word, or the line's end, in each nearby place."""
    words = [phrase for phrase in phrases if " " not in phrase]
    ids = {word: number for number, word in enumerate(words, _FIRST_WORD)}
    known = np.array([_key([ids[word] for word in p.split(" ")]) for p in phrases], np.uint64)
    order = np.argsort(known)
    known = known[order]
    longest = max(phrase.count(" ") for phrase in phrases) + 1
    width = min(len(words), _CONTEXT_WORDS) + _FIRST_WORD
    counts = sparse.csr_matrix((len(phrases), 2 * _REACH * width), dtype=np.float32)
    lines = track(read_lines(text), "Counting contexts", count_lines(text))
    for block in batched(lines, _BLOCK_LINES):
        tokens = _token_ids(block, ids)
        keys = np.zeros(len(tokens), np.uint64)
        for length in range(1, longest + 1):
            keys = keys[: len(tokens[length - 1 :])] * _MULTIPLIER + tokens[length - 1 :]
            places = np.searchsorted(known, keys).clip(max=len(known) - 1)
            starts = np.flatnonzero(known[places] == keys)
            rows = order[places[starts]]
            for place, offset in enumerate([*range(-_REACH, 0), *range(length, length + _REACH)]):
                beside = tokens[starts + offset].astype(np.int64)
                common = (beside != _OTHER) & (beside < width)
                cells = (rows[common], place * width + beside[common])
                counts += sparse.csr_matrix((np.ones(len(cells[0]), "f4"), cells), counts.shape)
    return counts


def _key(ids: Sequence[int]) -> int:
    key = 0
    for number in ids:
        key = (key * int(_MULTIPLIER) + number) % 2**64
    return key


def _token_ids(lines: Sequence[str], ids: dict[str, int]) -> np.ndarray:
    margin = [_BOUNDARY] * _REACH
    tokens = list(margin)
    for line in lines:
        tokens += [ids.get(token, _OTHER) for token in split_tokens(line)]
        tokens += margin
    return np.array(tokens, np.uint64)
