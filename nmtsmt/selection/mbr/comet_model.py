"""The two halves of a COMET regression model (Rei et al., 2022): sentence vectors, and scores."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from nmtsmt.selection.pretrained import masked_mean


def sparsemax(values: Tensor) -> Tensor:
    """The closest point to a vector whose entries are at least 0 and sum to 1."""
    ordered = values.sort(descending=True).values
    sums = ordered.cumsum(0)
    support = int((1 + torch.arange(1, len(values) + 1) * ordered > sums).sum())
    return (values - (sums[support - 1] - 1) / support).clamp(min=0)


class LayerMix(nn.Module):
    """A weighted sum of an encoder's hidden states, averaged over the tokens."""

    def __init__(self, encoder: nn.Module, weights: Sequence[float], normalize: bool) -> None:
        super().__init__()
        self.encoder = encoder
        self._weights = weights
        self._normalize = normalize

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        layers = self.encoder(ids, attention_mask=mask, output_hidden_states=True).hidden_states
        pooled = [
            weight * self._pool(states, mask)
            for weight, states in zip(self._weights, layers, strict=True)
            if weight
        ]
        return torch.stack(pooled).sum(0)

    def _pool(self, states: Tensor, mask: Tensor) -> Tensor:
        pooled = masked_mean(states, mask)
        if not self._normalize:
            return pooled
        # COMET normalises over all of a sentence's tokens and dimensions together.
        mean = pooled.mean(1, keepdim=True)
        variance = masked_mean((states - mean[:, None]) ** 2, mask).mean(1, keepdim=True)
        return (pooled - mean) / (variance + 1e-12).sqrt()


class Estimator(nn.Module):
    """Scores ``[h, r, h*r, |h-r|, h*s, |h-s|]``: hypothesis, reference and source vectors.

    The first layer is split by those six parts, as only two of them differ for every pair.
    """

    _PAIRS_AT_ONCE = 2048

    def __init__(self, weight: Tensor, bias: Tensor, rest: nn.Module) -> None:
        super().__init__()
        h, r, h_times_r, h_minus_r, h_times_s, h_minus_s = weight.chunk(6, dim=1)
        self.of_hypothesis = linear(torch.cat([h, h_times_s, h_minus_s], dim=1), bias)
        self.of_reference = linear(r.contiguous())
        self.of_pair = linear(torch.cat([h_times_r, h_minus_r], dim=1))
        self.rest = rest

    def forward(self, hypotheses: Tensor, references: Tensor, source: Tensor) -> Tensor:
        """Scores ``[H, R]`` for hypotheses ``[H, D]`` and references ``[R, D]``."""
        own = self._own_part(hypotheses, source)
        theirs = self.of_reference(references)
        step = max(1, self._PAIRS_AT_ONCE // len(references))
        rows = [
            self._finish(part[:, None] + theirs, vectors[:, None], references)
            for part, vectors in zip(own.split(step), hypotheses.split(step), strict=True)
        ]
        return torch.cat(rows)

    def paired(self, hypotheses: Tensor, references: Tensor, source: Tensor) -> Tensor:
        """Scores ``[H]``, each hypothesis against the reference in the same row."""
        apart = self._own_part(hypotheses, source) + self.of_reference(references)
        return self._finish(apart, hypotheses, references)

    def _own_part(self, hypotheses: Tensor, source: Tensor) -> Tensor:
        parts = [hypotheses, hypotheses * source, (hypotheses - source).abs()]
        return self.of_hypothesis(torch.cat(parts, dim=-1))

    def _finish(self, apart: Tensor, hypotheses: Tensor, references: Tensor) -> Tensor:
        together = torch.cat([hypotheses * references, (hypotheses - references).abs()], dim=-1)
        return self.rest(self.of_pair(together).add_(apart)).squeeze(-1)


def linear(weight: Tensor, bias: Tensor | None = None) -> nn.Linear:
    """A linear layer around given tensors."""
    layer = nn.Linear(weight.shape[1], weight.shape[0], bias is not None, device="meta")
    tensors = {"weight": weight} if bias is None else {"weight": weight, "bias": bias}
    layer.load_state_dict(tensors, assign=True)
    return layer
