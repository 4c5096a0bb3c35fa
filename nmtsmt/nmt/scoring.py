"""Forced decoding of candidate lists: each source, hypothesis and prefix is computed once."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from nmtsmt.nmt.loss import log_probabilities
from nmtsmt.nmt.transformer import Transformer

Revise = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
"""Other log probabilities for some tokens. It gets the network's, what entered the last
feed-forward block after each prefix, each token's prefix, and the tokens."""

_NODES_PER_BLOCK = 32


def score_lists(
    network: Transformer,
    sources: Sequence[Sequence[int]],
    lists: Sequence[Sequence[Sequence[int]]],
    revise: Revise | None = None,
) -> np.ndarray:
    """The log probability of each id sequence given its list's source. No list may be empty.

    With ``revise``, the revised one stands in a second column.
    """

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(network.device)

    forest = Forest(lists)
    memory = network.encode_lists(sources)
    query_nodes, key_nodes, mask = map(tensor, forest.blocks(_NODES_PER_BLOCK))

    def attend_self(_: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        keys, values = embedding(key_nodes, keys), embedding(key_nodes, values)
        attended = network.attend(embedding(query_nodes, queries), keys, values, mask)
        return attended.flatten(0, 1)[: len(forest)]

    def attend_source(layer: int, queries: Tensor) -> Tensor:
        keys, values = memory.keys[layer], memory.values[layer]
        parts = [
            network.attend(part[None], keys[None, i, : len(ids)], values[None, i, : len(ids)])[0]
            for i, (part, ids) in enumerate(
                zip(queries.split(forest.sizes.tolist()), sources, strict=True)
            )
        ]
        return torch.cat(parts)

    observed: list[Tensor] = []
    prefixes = tensor(forest.previous), tensor(forest.depths)
    observe = observed.append if revise else None
    states = network.decode(*prefixes, attend_self, attend_source, observe)
    order = forest.step_nodes.argsort(kind="stable")
    nodes, tokens = tensor(forest.step_nodes[order]), tensor(forest.step_tokens[order])

    def summed(steps: Tensor) -> np.ndarray:
        return np.bincount(forest.step_rows[order], steps.cpu().numpy())[forest.rows]

    steps = log_probabilities(network, states, nodes, tokens)
    if not revise:
        return summed(steps)
    return np.column_stack([summed(steps), summed(revise(steps, observed[0], nodes, tokens))])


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
