"""What the fitted references held, as evidence about new segments that resemble theirs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from nmtsmt.selection.combine.ngrams import ORDERS, NgramTable

_MAX_SEGMENTS = 4000
_NEIGHBOURS = 20
_BLOCK_SEGMENTS = 500
# An n-gram that a reference lacks is worth remembering if the votes made it this likely.
_EXPECTED = 0.15

_Pairs = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Memory:
    """Two 0/1 matrices, with a row for each segment and a column for each of the sorted ``keys``.

    ``held`` has the n-grams of its references, and ``missed`` the likely ones that they lacked.
    """

    keys: np.ndarray
    held: sparse.csr_array
    missed: sparse.csr_array

    @classmethod
    def of(
        cls, table: NgramTable, segments: np.ndarray, probabilities: np.ndarray
    ) -> tuple[Self, np.ndarray]:
        """Remember the segments in a mask. Also returns each segment's row, or -1."""
        kept = np.flatnonzero(segments)
        kept = kept[:: -(-len(kept) // _MAX_SEGMENTS)]
        rows = np.full(len(segments), -1)
        rows[kept] = np.arange(len(kept))
        held = rows[table.reference_segment] >= 0
        missed = (rows[table.segment] >= 0) & ~table.in_reference & (probabilities >= _EXPECTED)
        memory = cls.of_pairs(
            len(kept),
            (rows[table.reference_segment[held]], table.reference_key[held]),
            (rows[table.segment[missed]], table.key[missed]),
        )
        return memory, rows

    @classmethod
    def of_pairs(cls, size: int, held: _Pairs, missed: _Pairs) -> Self:
        """A memory of ``size`` segments, from each n-gram's row and key."""
        keys, columns = np.unique(np.concatenate([held[1], missed[1]]), return_inverse=True)
        shape, split = (size, len(keys)), len(held[1])
        return cls(
            keys,
            _indicator(held[0], columns[:split], shape),
            _indicator(missed[0], columns[split:], shape),
        )

    def recall(
        self, table: NgramTable, entries: np.ndarray, own_rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Four rows with a value for each of the table's entries; 0 outside ``entries``.

        They are how many segments held it and missed it, and then the same for the nearest
        segments, each counted by its similarity. A segment does not recall its own row.
        """
        found = np.zeros((4, len(table)), np.float32)
        columns = np.searchsorted(self.keys, table.key[entries]) % len(self.keys)
        known = self.keys[columns] == table.key[entries]
        entries, columns = entries[known], columns[known]
        for index, matrix in enumerate((self.held, self.missed)):
            found[index, entries] = matrix.sum(axis=0)[columns]
        blocks = table.segment[entries] // _BLOCK_SEGMENTS
        for block in np.unique(blocks):
            part, keys = entries[blocks == block], columns[blocks == block]
            segments, rows = np.unique(table.segment[part], return_inverse=True)
            own = np.full(len(segments), -1) if own_rows is None else own_rows[segments]
            shares = table.votes[part].sum(axis=1) * (table.order[part] == 0)
            queries = sparse.csr_array((shares, (rows, keys)), (len(segments), len(self.keys)))
            nearest = self._nearest(queries, own)
            for index, matrix in enumerate((self.held, self.missed)):
                found[index, part] -= matrix[own[rows], keys] * (own[rows] >= 0)
                weighted = nearest @ matrix
                weighted.sort_indices()
                found[index + 2, part] = weighted[rows, keys]
        return found

    def _nearest(self, queries: sparse.csr_array, own: np.ndarray) -> sparse.csr_array:
        """The tf-idf cosines of each query's words with its nearest segments."""
        rarity, documents = self._index
        similarity = (_unit_rows(queries * rarity) @ documents).toarray()
        similarity[own >= 0, own[own >= 0]] = 0
        rank = min(_NEIGHBOURS, similarity.shape[1])
        least = np.partition(similarity, -rank, axis=1)[:, [-rank]]
        return sparse.csr_array(similarity * (similarity >= least))

    @cached_property
    def _index(self) -> tuple[np.ndarray, sparse.csr_array]:
        """The weight of each key, and a column of weighted words for each segment."""
        both = self.held + self.missed
        rarity = np.log((both.shape[0] + 1) / (both.sum(axis=0) + 0.5)).astype(np.float32)
        words = self.keys % np.uint64(ORDERS) == 0
        return rarity, _unit_rows(both * (rarity * words)).T.tocsr()


def _indicator(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """A matrix with 1 at the given places."""
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)
    matrix.data[:] = 1
    return matrix


def _unit_rows(matrix: sparse.sparray) -> sparse.csr_array:
    matrix = sparse.csr_array(matrix)
    matrix.eliminate_zeros()
    norms = np.sqrt((matrix * matrix).sum(axis=1))
    return sparse.csr_array(matrix * (1 / np.maximum(norms, 1e-6))[:, None])
