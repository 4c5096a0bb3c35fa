"""Decoding one token at a time, with cached keys."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from nmtsmt.nmt.transformer import Observer, Transformer

COLUMN_BLOCK = 32
"""Log probabilities are padded with -inf to a multiple of this many columns."""


class Stepper:
    """One network's state for the live hypotheses of a batch of sources, a row each.

    Rows are packed, so finished hypotheses cost nothing. Only for attending to the sources are
    they laid out on a grid [source, slot], which lets a source's rows share its keys.
    """

    def __init__(self, network: Transformer, sources: Sequence[Sequence[int]]) -> None:
        self._network = network
        self._memory = network.encode_lists(sources)
        matrix, bias = network.output_layer
        padding = -len(matrix) % COLUMN_BLOCK
        self._matrix = functional.pad(matrix, (0, 0, 0, padding))
        self._bias = functional.pad(bias, (0, padding), value=-torch.inf)
        layers, width = len(self._memory.keys), matrix.shape[1]
        self._keys = [matrix.new_empty(len(sources), 0, width)] * layers
        self._values = list(self._keys)
        self._position = 0

    def keep_sources(self, sources: Tensor) -> None:
        """Forget all other sources; these become the lines of the grid."""
        self._memory = self._memory.select(sources)

    def step(
        self,
        parents: Tensor,
        tokens: Tensor,
        cells: Tensor,
        slots: int,
        observe: Observer | None = None,
    ) -> Tensor:
        """Extend rows ``parents`` by ``tokens``; return each new row's next log probabilities.

        A row's cell is its source times ``slots``, plus its slot. At the first step each source
        has one row, and the tokens are ignored.
        """
        network, memory = self._network, self._memory

        def attend_self(layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            for cache, new in ((self._keys, keys), (self._values, values)):
                grown = new.new_empty(len(new), self._position + 1, new.shape[1])
                torch.index_select(cache[layer], 0, parents, out=grown[:, :-1])
                grown[:, -1] = new
                cache[layer] = grown
            return network.attend(queries[:, None], self._keys[layer], self._values[layer])[:, 0]

        def attend_source(layer: int, queries: Tensor) -> Tensor:
            grid = queries.new_zeros(len(memory.mask) * slots, queries.shape[1])
            grid = grid.index_copy_(0, cells, queries).unflatten(0, (-1, slots))
            attended = network.attend(grid, memory.keys[layer], memory.values[layer], memory.mask)
            return attended.flatten(0, 1).index_select(0, cells)

        positions = torch.full_like(tokens, self._position)
        states = network.decode(tokens, positions, attend_self, attend_source, observe)
        self._position += 1
        return torch.addmm(self._bias, states, self._matrix.T).log_softmax(1)
