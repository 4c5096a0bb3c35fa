"""Forced decoding of candidate lists: each source, hypothesis and prefix is computed once."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from nmtsmt.nmt.loss import log_probabilities
from nmtsmt.nmt.transformer import Transformer
from nmtsmt.nmt.trie import Forest

_NODES_PER_BLOCK = 32


def score_lists(
    network: Transformer,
    sources: Sequence[Sequence[int]],
    lists: Sequence[Sequence[Sequence[int]]],
) -> np.ndarray:
    """The log probability of each id sequence given its list's source. No list may be empty."""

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

    states = network.decode(
        tensor(forest.previous), tensor(forest.depths), attend_self, attend_source
    )
    order = forest.step_nodes.argsort(kind="stable")
    steps = log_probabilities(
        network, states, tensor(forest.step_nodes[order]), tensor(forest.step_tokens[order])
    )
    return np.bincount(forest.step_rows[order], steps.cpu().numpy())[forest.rows]
