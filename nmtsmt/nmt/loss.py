"""The output layer and cross-entropy in one pass, a few rows at a time.

The logits of a whole batch are by far its largest tensor. Here they never exist at once, and
each chunk becomes its own gradient while it is still in the cache.
"""

from typing import Any

import torch
from torch import Tensor

from nmtsmt.nmt.corpus import Batch
from nmtsmt.nmt.transformer import Transformer, padded_rows


def chunk_rows(matrix: Tensor) -> int:
    """How many rows of logits to compute at a time with this output matrix."""
    return max(128, (1 << 27 if matrix.is_cuda else 1 << 20) // len(matrix))


def target_states(network: Transformer, batch: Batch) -> tuple[Tensor, Tensor]:
    """The decoder state [tokens, width] before each target token, and the token."""
    states = network.force(network.encode(batch.sources, batch.source_mask), batch.targets)
    real = batch.target_mask.flatten().nonzero()[:, 0]
    return states.flatten(0, 1).index_select(0, real), batch.targets.flatten()[real]


def log_probabilities(network: Transformer, states: Tensor, rows: Tensor, tokens: Tensor) -> Tensor:
    """The log probability of each of ``tokens`` after the state in its row; ``rows`` ascend."""
    matrix, bias = network.output_layer
    size = chunk_rows(matrix)
    starts = torch.arange(0, len(states) + size, size, device=rows.device)
    bounds = torch.searchsorted(rows, starts).tolist()
    result = states.new_empty(len(rows))
    for index, chunk in enumerate(states.split(size)):
        part = slice(bounds[index], bounds[index + 1])
        table = torch.addmm(bias, chunk, matrix.T).log_softmax(1)
        result[part] = table[rows[part] - index * size, tokens[part]]
    return result


def cross_entropy(network: Transformer, batch: Batch, smoothing: float) -> Tensor:
    """The summed cross-entropy. Label smoothing changes its gradient, but not its value."""
    states, tokens = target_states(network, batch)
    return _LinearCrossEntropy.apply(states, *network.output_layer, tokens, smoothing)


class _LinearCrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, states: Tensor, matrix: Tensor, bias: Tensor, tokens: Tensor, smoothing: float
    ) -> Tensor:
        device = matrix.device.type
        dtype = (
            torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else matrix.dtype
        )
        projection, size = matrix.to(dtype), chunk_rows(matrix)
        matrix_gradient, bias_gradient = torch.zeros_like(matrix), torch.zeros_like(bias)
        state_gradients, loss = [], matrix.new_zeros(())
        # Reused, since each fresh tensor of this size is paid for in page faults.
        product = torch.empty_like(projection)
        chunks = map(padded_rows, states.to(dtype).split(size))
        for chunk, wanted in zip(chunks, tokens[:, None].split(size), strict=True):
            errors = (chunk @ projection.T)[: len(wanted)].float().add_(bias).softmax(1)
            right = errors.gather(1, wanted)
            loss -= right.clamp_min(1e-30).log().sum()
            errors.scatter_(1, wanted, right - (1 - smoothing))
            if smoothing:
                errors -= smoothing / len(matrix)
            bias_gradient += errors.sum(0)
            errors = padded_rows(errors.to(dtype))
            matrix_gradient += torch.mm(errors.T, chunk, out=product)
            state_gradients.append((errors @ projection)[: len(wanted)])
        ctx.gradients = torch.cat(state_gradients).to(states.dtype), matrix_gradient, bias_gradient
        return loss

    @staticmethod
    def backward(ctx: Any, *scale: Tensor) -> tuple[Tensor | None, ...]:
        gradients, ctx.gradients = ctx.gradients, None
        return *(gradient.mul_(*scale) for gradient in gradients), None, None
