"""Candidate lists as prefix trees, so that a shared prefix is scored once."""

from collections.abc import Sequence
from itertools import chain

import numpy as np


class Forest:
    """One prefix tree for each list of id sequences, which all close with the end symbol.

    A node is a prefix, and predicts the token after it. Nodes are numbered depth first, tree
    after tree, so node j is an ancestor of node i, or i itself, when ``j <= i <= last[j]``.
    """

    def __init__(self, lists: Sequence[Sequence[Sequence[int]]]) -> None:
        keys = [(tree, *ids) for tree, sequences in enumerate(lists) for ids in sequences]
        distinct = {key: row for row, key in enumerate(sorted(set(keys)))}
        self.rows = np.array([distinct[key] for key in keys])
        """For each given sequence, its number among the distinct ones."""

        # Columns 0 to t of a row, the tree's number and t tokens, name its node at depth t.
        lengths = np.array([len(key) for key in distinct])
        filled = np.arange(lengths.max()) < lengths[:, None]
        table = np.full(filled.shape, -1)
        table[filled] = np.fromiter(chain.from_iterable(distinct), np.int64)
        differs = np.ones(filled.shape, bool)
        differs[1:] = np.logical_or.accumulate(table[1:] != table[:-1], axis=1)
        on_path = filled[:, 1:]
        new = differs[:, :-1] & on_path
        self._paths = np.maximum.accumulate(new * (new.cumsum().reshape(new.shape) - 1), axis=0)
        self._owners, self.depths = new.nonzero()

        self.previous = table[self._owners, self.depths] * (self.depths > 0)
        """The last token of each node's prefix."""
        self.sizes = np.bincount(table[self._owners, 0], minlength=len(lists))
        """The number of nodes in each tree."""
        self.step_rows = on_path.nonzero()[0]
        self.step_nodes = self._paths[on_path]
        self.step_tokens = table[:, 1:][on_path]
        """Every token of every distinct sequence: its row, the node before it, and its id."""
        self.last = np.zeros(len(self.depths), np.int64)
        leaves = self._paths[np.arange(len(lengths)), lengths - 2]
        np.maximum.at(self.last, self.step_nodes, leaves[self.step_rows])

    def __len__(self) -> int:
        return len(self.depths)

    def blocks(self, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Self-attention in blocks of ``size`` consecutive nodes: queries, keys and a mask.

        Every ancestor of a node lies in its block or above the block's first node. So a block
        needs few keys however large the tree is, and the cost is linear in the nodes.
        """
        firsts = np.arange(0, len(self), size)
        numbers = firsts[:, None] + np.arange(size)
        queries = np.minimum(numbers, len(self) - 1)
        depths = self.depths[firsts]
        above = self._paths[self._owners[firsts], : depths.max()]
        keys = np.hstack([above, queries])
        real = np.hstack([np.arange(depths.max()) < depths[:, None], numbers < len(self)])
        last = np.where(real, self.last[keys], -1)
        mask = (keys[:, None] <= queries[:, :, None]) & (queries[:, :, None] <= last[:, None])
        return queries, keys, mask
