"""Which of many texts share the most with another: an inverted index of words and word pairs."""

from collections.abc import Iterable, Mapping
from itertools import chain
from zlib import crc32

import numpy as np
import regex

from nmtsmt.core.lines import batched
from nmtsmt.text.fidelity.phrases import ATOM

_ATOM = regex.compile(ATOM)
_BATCH_TEXTS = 20_000
_MOST_POSTINGS = 3000
"""A search reads the lists of its rarest keys, up to this length in all."""
_PAIR_FACTOR = np.uint32(0x9E3779B1)


def words_of(text: str) -> list[str]:
    """A text's words and signs in lower case; in a script without spaces, its letters."""
    words: list[str] = []
    for part in text.lower().split():
        if part.isalpha() and max(part) < "\u0e00":
            words.append(part)
        else:
            words += _ATOM.findall(part)
    return words


def _keys(texts: list[list[str]]) -> tuple[np.ndarray, np.ndarray]:
    """A hash for each word and each pair of neighbours, and the number of its text."""
    flat = list(chain.from_iterable(texts))
    known = {word: crc32(word.encode(errors="replace")) for word in set(flat)}
    words = np.fromiter(map(known.__getitem__, flat), np.uint32, len(flat))
    owners = np.repeat(np.arange(len(texts), dtype=np.uint64), list(map(len, texts)))
    pairs, inside = words[:-1] * _PAIR_FACTOR + words[1:], owners[:-1] == owners[1:]
    return np.concatenate([words, pairs[inside]]), np.concatenate([owners, owners[1:][inside]])


def index_texts(texts: Iterable[str]) -> dict[str, np.ndarray]:
    """The arrays that ``sharing_most`` reads."""
    parts, lengths = [np.zeros(0, np.uint64)], list[int]()
    for batch in batched(map(words_of, texts), _BATCH_TEXTS):
        keys, owners = _keys(batch)
        part = np.sort(keys.astype(np.uint64) << np.uint64(32) | owners + np.uint64(len(lengths)))
        parts.append(part[_changes(part)])
        lengths += map(len, batch)
    entries = np.concatenate(parts)
    del parts
    entries.sort()
    postings = entries.astype(np.uint32)
    entries >>= np.uint64(32)
    starts = _changes(entries)
    return {
        "keys": entries[starts].astype(np.uint32),
        "starts": np.append(starts, len(entries)),
        "postings": postings,
        "lengths": np.array(lengths, np.uint32),
    }


def _changes(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts."""
    return np.flatnonzero(np.append(len(ordered) > 0, ordered[1:] != ordered[:-1]))


def sharing_most(index: Mapping[str, np.ndarray], words: list[str], count: int) -> list[int]:
    """Up to so many texts that have the most of these words' rarer keys, for their length."""
    keys, starts, own = index["keys"], index["starts"], np.unique(_keys([words])[0])
    if not len(keys):
        return []
    places = np.minimum(keys.searchsorted(own), len(keys) - 1)
    places = places[keys[places] == own]
    if not len(places):
        return []
    sizes = starts[places + 1] - starts[places]
    order = sizes.argsort(kind="stable")
    order = order[: max(int(sizes[order].cumsum().searchsorted(_MOST_POSTINGS)), 1)]
    read = zip(starts[places[order]].tolist(), sizes[order].tolist(), strict=True)
    lists = [index["postings"][start : start + min(n, _MOST_POSTINGS)] for start, n in read]
    texts, shared = np.unique(np.concatenate(lists), return_counts=True)
    scores = shared / np.maximum(index["lengths"][texts], len(words))
    return texts[np.argsort(-scores, kind="stable")[:count]].tolist()
