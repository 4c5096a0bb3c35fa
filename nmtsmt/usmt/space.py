"""The shared space of two inventories: a unit vector for each of their words and phrases."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from nmtsmt.usmt.mapping import final_map, normalize
from nmtsmt.usmt.neighbours import csls_matches, unit
from nmtsmt.usmt.vector_files import Vectors

_CONTEXT_PASSES = 2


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
