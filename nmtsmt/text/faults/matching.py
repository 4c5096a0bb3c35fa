"""How well each source line matches the target lines near it, with no knowledge of languages."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import regex
from scipy import sparse

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# The start of a word, which relatives and inflections share, or else a single character.
_TERM = regex.compile(rf"(?V1)([\w--[{_UNSPACED}]]{{1,4}}|\S)(?:(?<=\w{{4}})[\w--[{_UNSPACED}]]+)?")
_LENGTH_SMOOTHING, _LENGTH_SPREAD, _LENGTH_TAIL = 0.1, 0.12, 2
_SHARED_WEIGHT, _ECHO_WEIGHT, _MOST_ECHO = 15, 0.5, 4
_NOISY_SHARE = 0.15


def match_evidence(
    sources: Sequence[str], targets: Sequence[str], reach: int, window: int
) -> np.ndarray:
    """Log odds against chance that source ``i`` goes with target ``i + d``, at ``[i, reach + d]``.

    Offsets wrap around at the ends. A row's odds average 1, so that chance alone rarely gives a
    large sum down a column. The words are not read if lengths alone vouch for every run of
    ``window`` lines.
    """
    offsets = range(-reach, reach + 1)
    scores = _lengths(sources, targets, offsets)
    if not _plainly_in_step(scores, reach, window):
        source, target = _term_vectors(sources, targets)
        shared = [source.multiply(target[_moved(len(sources), d)]).sum(1) for d in offsets]
        scores += _SHARED_WEIGHT * np.column_stack(shared) + _echoes(source, target, offsets)
    odds = np.exp(scores - scores.max(1, keepdims=True))
    return np.log((1 - _NOISY_SHARE) * odds / odds.mean(1, keepdims=True) + _NOISY_SHARE)


def _moved(count: int, offset: int) -> np.ndarray:
    return (np.arange(count) + offset) % count


def _lengths(sources: Sequence[str], targets: Sequence[str], offsets: range) -> np.ndarray:
    """Long lines have long translations. Each side is measured against its own mean."""
    lengths = (np.fromiter(map(len, side), float) for side in (sources, targets))
    source, target = (np.log(n / max(n.mean(), 1) + _LENGTH_SMOOTHING) for n in lengths)
    gaps = np.column_stack([source - np.roll(target, -offset) for offset in offsets])
    return -_LENGTH_TAIL * np.log1p((gaps / _LENGTH_SPREAD) ** 2 / (2 * _LENGTH_TAIL))


def _plainly_in_step(scores: np.ndarray, reach: int, window: int) -> bool:
    sums = scores.cumsum(0)
    windows = sums[window:] - sums[:-window]
    rivals = np.delete(windows, reach, 1).max(1)
    return len(windows) > window and bool((windows[:, reach] > rivals + 1).all())


def _term_vectors(
    sources: Sequence[str], targets: Sequence[str]
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Unit tf-idf vectors over terms that both sides have in common where they are spelt alike."""
    ids: dict[str, int] = {}
    folded = (unicodedata.normalize("NFKC", line).casefold() for line in (*sources, *targets))
    rows = [
        [ids.setdefault(term, len(ids)) for term in dict.fromkeys(_TERM.findall(line))]
        for line in folded
    ]
    sizes = np.fromiter(map(len, rows), int)
    owners = np.repeat(np.arange(len(rows)), sizes)
    terms = np.fromiter((term for row in rows for term in row), int)
    by_side = terms + len(ids) * (owners >= len(sources))
    weights = np.log((len(sources) + 1) / np.bincount(by_side)[by_side])
    weights /= np.sqrt(np.bincount(owners, weights**2))[owners]
    shape = (len(rows), len(ids) + 1)
    vectors = sparse.csr_array((weights.astype(np.float32), (owners, terms)), shape)
    return vectors[: len(sources)], vectors[len(sources) :]


def _echoes(source: sparse.csr_array, target: sparse.csr_array, offsets: range) -> np.ndarray:
    """Lines that resemble each other have translations that do, whatever their scripts.

    The lines that one resembles may have slipped with it or not, so both cases count.
    """
    left, right = _resemblances(source), _resemblances(target)
    columns = []
    for offset in offsets:
        moved = np.roll(right, -offset, 0)
        columns.append(np.einsum("ij,ij->i", left, moved + np.roll(moved, -offset, 1)))
    deviations = np.column_stack(columns) * np.sqrt(len(left) / 2)
    return np.clip(_ECHO_WEIGHT * deviations, 0, _MOST_ECHO)


def _resemblances(vectors: sparse.csr_array) -> np.ndarray:
    """Each line's likeness to every other, as a centred row of length 1."""
    likeness = (vectors @ vectors.T).toarray()
    np.fill_diagonal(likeness, 0)
    likeness -= likeness.mean(0)
    likeness -= likeness.mean(1, keepdims=True)
    np.fill_diagonal(likeness, 0)
    return likeness / np.maximum(np.linalg.norm(likeness, axis=1, keepdims=True), 1e-6)
