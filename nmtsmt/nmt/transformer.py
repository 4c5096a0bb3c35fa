"""The Transformer, as functions of a dictionary of weights under Marian's names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from nmtsmt.nmt.architecture import OUTPUT_BIAS, Architecture, Side

SelfAttention = Callable[[int, Tensor, Tensor, Tensor], Tensor]
"""From a layer's index and its queries, keys and values to the attended values."""
SourceAttention = Callable[[int, Tensor], Tensor]
"""From a layer's index and its queries to the attended source values."""
Observer = Callable[[Tensor], object]
"""Is given what enters the last decoder layer's feed-forward block."""


@dataclass(frozen=True)
class Dropouts:
    """The rates in force while training."""

    blocks: float = 0
    attention: float = 0
    feed_forward: float = 0
    source_words: float = 0
    target_words: float = 0


@dataclass(frozen=True)
class Memory:
    """Encoded sources: keys and values [batch, length, width] for each decoder layer."""

    keys: list[Tensor]
    values: list[Tensor]
    mask: Tensor
    """[batch, 1, length], true where there is a token."""

    def select(self, sources: Tensor) -> "Memory":
        """The memory of some of the sources."""
        keys, values = [k[sources] for k in self.keys], [v[sources] for v in self.values]
        return Memory(keys, values, self.mask[sources])


def position_frequencies(architecture: Architecture) -> Tensor:
    """The angle per position of each sine and cosine pair."""
    half = architecture.settings.width // 2
    return 10000 ** (-torch.arange(half) / (half - architecture.position_shift))


def padded_rows(matrix: Tensor) -> Tensor:
    """A 16-bit matrix on the CPU, with zero rows up to one of 16 sizes in each octave.

    The CPU compiles a kernel for each shape of such a product, which takes longer than running it.
    """
    if matrix.is_cuda or matrix.dtype == torch.float32:
        return matrix
    step = 1 << max(3, len(matrix).bit_length() - 5)
    missing = -len(matrix) % step
    return functional.pad(matrix, (0, 0, 0, missing)) if missing else matrix


class Transformer:
    """The decoder takes its two attentions as arguments, since training, search and scoring
    differ only in how they arrange keys."""

    def __init__(
        self,
        architecture: Architecture,
        weights: dict[str, Tensor],
        dropouts: Dropouts | None = None,
    ) -> None:
        self.architecture = architecture
        self.weights = weights
        self.device = weights[OUTPUT_BIAS].device
        self._dropouts = dropouts or Dropouts()
        self._frequencies = position_frequencies(architecture).to(self.device)
        self._positions = torch.empty(0)

    @property
    def output_layer(self) -> tuple[Tensor, Tensor]:
        """The matrix [vocabulary, width] and bias [1, vocabulary] that give logits."""
        return self.weights[self.architecture.output], self.weights[OUTPUT_BIAS]

    def encode(self, ids: Tensor, mask: Tensor) -> Memory:
        """Encode padded sources; both arguments are [batch, length]."""
        mask = mask[:, None]
        words = self._words("encoder", ids, self._dropouts.source_words)
        states = _drop(words + self._position_table(ids.shape[1]), self._dropouts.blocks)
        for layer in self.architecture.layers("encoder"):
            block = f"{layer}_self"
            attended = self.attend(*self._project(block, states), mask)
            states = self._leave(block, states, self._linear(block, "o", attended))
            states = self._feed_forward(f"{layer}_ffn", states)
        states = self._norm(self.architecture.final_norm("encoder"), states)
        blocks = [f"{layer}_context" for layer in self.architecture.layers("decoder")]
        keys = [self._linear(block, "k", states) for block in blocks]
        return Memory(keys, [self._linear(block, "v", states) for block in blocks], mask)

    def encode_lists(self, sources: Sequence[Sequence[int]]) -> Memory:
        """Encode sources of any lengths."""
        lengths = torch.tensor([len(ids) for ids in sources], device=self.device)
        width = int(lengths.max())
        ids = torch.tensor(
            [[*ids, *[0] * (width - len(ids))] for ids in sources], device=self.device
        )
        return self.encode(ids, torch.arange(width, device=self.device) < lengths[:, None])

    def decode(
        self,
        previous: Tensor,
        positions: Tensor,
        attend_self: SelfAttention,
        attend_source: SourceAttention,
        observe: Observer | None = None,
    ) -> Tensor:
        """The states [..., width] that predict the token at each of ``positions``.

        ``previous`` holds the token before each. It is ignored at position 0.
        """
        words = self._words("decoder", previous, self._dropouts.target_words)
        table = self._position_table(int(positions.max()) + 1)
        states = _drop(words * (positions > 0)[..., None] + table[positions], self._dropouts.blocks)
        for index, layer in enumerate(self.architecture.layers("decoder")):
            block = f"{layer}_self"
            attended = attend_self(index, *self._project(block, states))
            states = self._leave(block, states, self._linear(block, "o", attended))
            block = f"{layer}_context"
            attended = attend_source(index, self._linear(block, "q", self._enter(block, states)))
            states = self._leave(block, states, self._linear(block, "o", attended))
            if observe and index == self.architecture.settings.decoder_layers - 1:
                observe(self._enter(f"{layer}_ffn", states))
            states = self._feed_forward(f"{layer}_ffn", states)
        return self._norm(self.architecture.final_norm("decoder"), states)

    def force(self, memory: Memory, targets: Tensor, observe: Observer | None = None) -> Tensor:
        """The states [batch, length, width] that predict each token of padded targets."""
        return self.decode(
            targets.roll(1, dims=1),
            torch.arange(targets.shape[1], device=self.device),
            lambda _, queries, keys, values: self.attend(queries, keys, values, causal=True),
            lambda i, queries: self.attend(queries, memory.keys[i], memory.values[i], memory.mask),
            observe,
        )

    def attend(
        self,
        queries: Tensor,
        keys: Tensor,
        values: Tensor,
        mask: Tensor | None = None,
        causal: bool = False,
    ) -> Tensor:
        """Multi-head attention over [batch, length, width]; the mask is [batch, queries, keys]."""
        if torch.is_autocast_enabled("cpu"):  # Sentences have too many shapes: see padded_rows.
            with torch.autocast("cpu", enabled=False):
                return self.attend(queries.float(), keys.float(), values.float(), mask, causal)
        heads = self.architecture.settings.heads
        queries, keys, values = (
            part.unflatten(2, (heads, -1)).transpose(1, 2) for part in (queries, keys, values)
        )
        attended = functional.scaled_dot_product_attention(
            queries,
            keys,
            values,
            attn_mask=None if mask is None else mask[:, None],
            dropout_p=self._dropouts.attention,
            is_causal=causal,
        )
        return attended.transpose(1, 2).flatten(2)

    def _words(self, side: Side, ids: Tensor, dropout: float) -> Tensor:
        words = functional.embedding(ids, self.weights[self.architecture.embedding(side)])
        scale = self.architecture.settings.width**0.5
        if dropout:
            return words * _drop(words.new_full((*ids.shape, 1), scale), dropout)
        return words * scale

    def _position_table(self, length: int) -> Tensor:
        table = self._positions  # Another thread may replace it.
        if len(table) < length:
            angles = torch.arange(max(2 * length, 1024), device=self.device)[:, None]
            angles = angles * self._frequencies
            self._positions = table = torch.cat([angles.sin(), angles.cos()], dim=1)
        return table[:length]

    def _linear(self, block: str, part: str, states: Tensor) -> Tensor:
        matrix, bias = self.weights[f"{block}_W{part}"], self.weights[f"{block}_b{part}"]
        rows = states.flatten(0, -2)
        if torch.is_autocast_enabled("cpu"):
            short = padded_rows(rows.to(torch.get_autocast_dtype("cpu")))
            return torch.addmm(bias, short, matrix)[: len(rows)].view(*states.shape[:-1], -1)
        return torch.addmm(bias, rows, matrix).view(*states.shape[:-1], -1)

    def _project(self, block: str, states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        states = self._enter(block, states)
        queries, keys, values = (self._linear(block, part, states) for part in "qkv")
        return queries, keys, values

    def _feed_forward(self, block: str, states: Tensor) -> Tensor:
        inner = self._linear(block, "1", self._enter(block, states))
        swish = self.architecture.settings.activation == "swish"
        inner = functional.silu(inner) if swish else functional.relu(inner)
        inner = _drop(inner, self._dropouts.feed_forward)
        return self._leave(block, states, self._linear(block, "2", inner))

    def _enter(self, block: str, states: Tensor) -> Tensor:
        if self.architecture.pre_norm:
            return self._norm(self.architecture.block_norm(block), states)
        return states

    def _leave(self, block: str, states: Tensor, change: Tensor) -> Tensor:
        states = states + _drop(change, self._dropouts.blocks)
        if self.architecture.pre_norm:
            return states
        return self._norm(self.architecture.block_norm(block), states)

    def _norm(self, names: tuple[str, ...], states: Tensor) -> Tensor:
        if not names:
            return states
        scale, bias = (self.weights[name].view(-1) for name in names)
        epsilon = self.architecture.norm_epsilon
        return functional.layer_norm(states, scale.shape, scale, bias, epsilon)


def _drop(states: Tensor, rate: float) -> Tensor:
    return functional.dropout(states, rate) if rate else states
