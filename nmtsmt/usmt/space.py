"""The shared space of two inventories: a unit vector for each entry, and word pairs read off it."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from nmtsmt.usmt.likeness import likeness
from nmtsmt.usmt.mapping import final_map, normalize
from nmtsmt.usmt.neighbours import RunningTop, csls_matches, nearest, unit
from nmtsmt.usmt.vector_files import Vectors

_CONTEXT_PASSES = 2
_CANDIDATES = 10
_LEAST_LIKENESS = 0.5


def phrase_vectors(phrases: Sequence[str], words: Vectors) -> Tensor:
    """The sum of each phrase's word vectors, at length one."""
    rows = {word: row for row, word in enumerate(words.words)}
    members = [rows[word] for phrase in phrases for word in phrase.split(" ")]
    starts = np.cumsum([0, *(phrase.count(" ") + 1 for phrase in phrases)])
    shape = (len(phrases), len(rows))
    sums = sparse.csr_matrix((np.ones(len(members), np.float32), members, starts), shape)
    return unit(torch.from_numpy(sums @ unit(torch.from_numpy(words.matrix)).numpy()))


def with_contexts(
    mapped: Sequence[Tensor], contexts: Sequence[Tensor], entries: int
) -> list[Tensor]:
    """Append both languages' context vectors, so that a cosine is the mean of the two kinds'.

    They are mapped by the mutual matches among the first ``entries`` rows.
    """
    x, z = map(normalize, contexts)
    joined = list(mapped)
    for _ in range(_CONTEXT_PASSES):
        pairs = csls_matches(joined[0][:entries], joined[1][:entries]).mutual()
        sides = zip(mapped, final_map(x, z, pairs), strict=True)
        joined = [unit(torch.cat([first, unit(second)], 1)) for first, second in sides]
    return joined


def word_rows(phrases: Sequence[str]) -> list[int]:
    """Where the single words are."""
    return [row for row, phrase in enumerate(phrases) if " " not in phrase]


def only_words(inventory: Vectors) -> Vectors:
    """An inventory without its longer phrases."""
    rows = word_rows(inventory.words)
    return Vectors([inventory.words[row] for row in rows], inventory.matrix[rows])


def best_translations(source: Vectors, target: Vectors, device: torch.device) -> dict[str, str]:
    """Each source word's best match by CSLS."""
    x, z = (torch.from_numpy(side.matrix).to(device) for side in (source, target))
    rows = csls_matches(x, z).forward.tolist()
    return {word: target.words[row] for word, row in zip(source.words, rows, strict=True)}


def cognates(source: Vectors, target: Vectors, device: torch.device) -> list[tuple[str, str]]:
    """Near neighbours of like spelling that choose each other, in the order of the source."""
    x, z = (torch.from_numpy(side.matrix).to(device) for side in (source, target))
    forward, backward = nearest(x, z, _CANDIDATES)
    chosen, alike = _choose(source, target, forward)
    returned, _ = _choose(target, source, backward)
    mutual = returned[chosen] == np.arange(len(chosen))
    rows = np.flatnonzero(mutual & (alike >= _LEAST_LIKENESS)).tolist()
    return [(source.words[row], target.words[chosen[row]]) for row in rows]


def _choose(own: Vectors, other: Vectors, top: RunningTop) -> tuple[np.ndarray, np.ndarray]:
    """Each word's neighbour with the highest sum of cosine and likeness, and that likeness."""
    neighbours = top.indices.cpu().numpy()
    words = [word for word in own.words for _ in range(neighbours.shape[1])]
    alike = likeness(words, [other.words[row] for row in neighbours.ravel().tolist()])
    alike = alike.reshape(neighbours.shape)
    best = np.arange(len(alike)), (top.values.cpu().numpy() + alike).argmax(1)
    return neighbours[best], alike[best]
