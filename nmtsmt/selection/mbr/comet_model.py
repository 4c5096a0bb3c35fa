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
    """A weighted sum of an encoder's hidden states: their mean, or the ``first_token``'s."""

    def __init__(
        self,
        encoder: nn.Module,
        weights: Sequence[float],
        normalize: bool,
        pad: int,
        first_token: bool = False,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self._weights = weights
        self._normalize = normalize
        self._pad = pad
        self._first_token = first_token

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        layers = self.encoder(ids, attention_mask=mask, output_hidden_states=True).hidden_states
        mixed = torch.zeros_like(layers[0])
        for weight, states in zip(self._weights, layers, strict=True):
            if weight:
                mixed += weight * (_normalized(states, mask) if self._normalize else states)
        if self._first_token:
            return mixed[:, 0].clone()
        # COMET counts a "<pad>" in the text as a token whose vector is zero.
        return masked_mean(mixed * (ids != self._pad)[..., None], mask)


def _normalized(states: Tensor, mask: Tensor) -> Tensor:
    """COMET normalises over all of a sentence's tokens and dimensions together."""
    centred = states - masked_mean(states, mask).mean(1)[:, None, None]
    return centred / (masked_mean(centred**2, mask).mean(1)[:, None, None] + 1e-12).sqrt()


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
