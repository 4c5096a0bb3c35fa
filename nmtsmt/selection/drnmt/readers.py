"""Two ways from a source and its hypotheses to the vectors that the head scores.

``prepare`` does what training cannot change, so it is done once; ``vectors`` does the rest.
"""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nmtsmt.core.errors import InputError

logger = logging.getLogger(__name__)

_TOKENS_PER_BATCH = 2048
_TOKENS_COMPARED_AT_ONCE = 4096
_COMPARISONS = 5


class Reader(ABC):
    """A pretrained encoder and its tokeniser."""

    width: int

    def __init__(self, encoder: Any, tokenizer: Any) -> None:
        self.encoder = encoder
        self.tokenizer = tokenizer
        # RoBERTa's positions start at 2.
        positions = getattr(encoder.config, "max_position_embeddings", 514) - 2
        self._max_tokens = min(tokenizer.model_max_length, positions)
        self._warned = False

    @abstractmethod
    def prepare(self, sources: Sequence[str], lists: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """For each list, none of which is empty, an array with a row for each hypothesis."""

    @abstractmethod
    def vectors(self, prepared: Sequence[np.ndarray]) -> Tensor:
        """[hypotheses, width] for some prepared lists."""

    def _tokenize(self, *texts: Sequence[str]) -> Any:
        encoded = self.tokenizer(
            *map(list, texts), truncation=True, max_length=self._max_tokens, padding=False
        )
        if not self._warned and max(map(len, encoded["input_ids"])) == self._max_tokens:
            self._warned = True
            logger.warning("DrNMT reads only the first %d tokens of longer text", self._max_tokens)
        return encoded

    def _encode(self, ids: Tensor, **arguments: Any) -> Any:
        """Run the encoder on ids that are padded with -1."""
        ids = ids.to(self.encoder.device)
        padded = ids.masked_fill(ids < 0, self.tokenizer.pad_token_id or 0)
        return self.encoder(input_ids=padded, attention_mask=(ids >= 0).long(), **arguments)


class Together(Reader):
    """The paper's way: the state of the first token of the pair."""

    def __init__(self, encoder: Any, tokenizer: Any, frozen_layers: int) -> None:
        super().__init__(encoder, tokenizer)
        self.width = encoder.config.hidden_size
        if frozen_layers:
            _freeze(encoder, frozen_layers)

    def prepare(self, sources: Sequence[str], lists: Sequence[Sequence[str]]) -> list[np.ndarray]:
        prepared = []
        for source, texts in zip(sources, lists, strict=True):
            encoded = self._tokenize([source] * len(texts), texts)
            rows = encoded["input_ids"]
            pairs = np.full((len(rows), 2, max(map(len, rows))), -1, np.int32)
            for index, ids in enumerate(rows):
                pairs[index, 0, : len(ids)] = ids
            for index, kinds in enumerate(encoded.get("token_type_ids", ())):
                pairs[index, 1, : len(kinds)] = kinds
            prepared.append(pairs)
        return prepared

    def vectors(self, prepared: Sequence[np.ndarray]) -> Tensor:
        length = max(pairs.shape[2] for pairs in prepared)
        padded = [
            functional.pad(torch.tensor(pairs), (0, length - pairs.shape[2]), value=-1)
            for pairs in prepared
        ]
        ids, kinds = torch.cat(padded).long().unbind(1)
        arguments = {}
        if getattr(self.encoder.config, "type_vocab_size", 0) > 1:
            arguments["token_type_ids"] = kinds.clamp_min(0).to(self.encoder.device)
        return self._encode(ids, **arguments).last_hidden_state[:, 0]


class Apart(Reader):
    """The frozen encoder reads each text alone, and the two are compared at every layer.

    A layer gives the cosine of the mean states, and the mean and the lowest of each token's best
    cosine with the other side, both ways. The two lengths follow. A source is read only once, and
    training never runs the encoder again.
    """

    def __init__(self, encoder: Any, tokenizer: Any) -> None:
        super().__init__(encoder.requires_grad_(False), tokenizer)
        self.width = _COMPARISONS * (encoder.config.num_hidden_layers + 1) + 2

    @torch.no_grad()
    def prepare(self, sources: Sequence[str], lists: Sequence[Sequence[str]]) -> list[np.ndarray]:
        self.encoder.eval()
        prepared = []
        for group in self._groups(sources, lists):
            states = self._states([ids for segment in group for ids in segment])
            for source, *hypotheses in group:
                compared = _compare(states[source], [states[ids] for ids in hypotheses])
                prepared.append(compared.cpu().numpy())
        return prepared

    def vectors(self, prepared: Sequence[np.ndarray]) -> Tensor:
        return torch.from_numpy(np.concatenate(prepared)).to(self.encoder.device)

    def _groups(
        self, sources: Sequence[str], lists: Sequence[Sequence[str]]
    ) -> Iterator[list[list[tuple[int, ...]]]]:
        """The ids of as many segments as can have all their states in memory."""
        group, tokens = [], 0
        for source, texts in zip(sources, lists, strict=True):
            group.append(list(map(tuple, self._tokenize([source, *texts])["input_ids"])))
            if (tokens := tokens + sum(map(len, group[-1]))) >= _TOKENS_COMPARED_AT_ONCE:
                yield group
                group, tokens = [], 0
        if group:
            yield group

    def _states(self, texts: list[tuple[int, ...]]) -> dict[tuple[int, ...], Tensor]:
        """Each text's [tokens, layers, width], from batches that hold little padding."""
        waiting = sorted(dict.fromkeys(texts), key=len, reverse=True)
        states: dict[tuple[int, ...], Tensor] = {}
        while waiting:
            length = len(waiting[0])
            batch = waiting[: max(1, _TOKENS_PER_BATCH // length)]
            batch = [ids for ids in batch if len(ids) >= 0.85 * length]
            del waiting[: len(batch)]
            padded = torch.tensor([[*ids, *[-1] * (length - len(ids))] for ids in batch])
            layers = torch.stack(self._encode(padded, output_hidden_states=True).hidden_states, 2)
            states |= {ids: own[: len(ids)] for ids, own in zip(batch, layers, strict=True)}
        return states


def _compare(source: Tensor, hypotheses: list[Tensor]) -> Tensor:
    lengths = torch.tensor([len(states) for states in hypotheses], device=source.device)
    means = torch.stack([states.mean(0) for states in hypotheses])
    whole = functional.cosine_similarity(means, source.mean(0)[None], dim=2)
    tokens, source = (functional.normalize(s, dim=2) for s in (torch.cat(hypotheses), source))
    rows = torch.einsum("hlw,slw->hsl", tokens, source).split(lengths.tolist())
    # [hypothesis, its tokens, source tokens, layers]; no cosine is as low as the padding.
    cosines = nn.utils.rnn.pad_sequence(list(rows), batch_first=True, padding_value=-2)
    supported, covered = cosines.amax(2), cosines.amax(1)
    padding = supported == -2
    ratios = (lengths / len(source)).log()[:, None]
    columns = [
        whole,
        supported.masked_fill(padding, 0).sum(1) / lengths[:, None],
        supported.masked_fill(padding, 1).amin(1),
        covered.mean(1),
        covered.amin(1),
        ratios,
        torch.full_like(ratios, len(source)).log(),
    ]
    return torch.cat(columns, dim=1)


def _freeze(encoder: Any, count: int) -> None:
    """Freeze the embeddings and the lowest layers."""
    depth = encoder.config.num_hidden_layers
    stacks = [m for m in encoder.modules() if isinstance(m, nn.ModuleList) and len(m) == depth]
    if not stacks or count > depth:
        raise InputError(
            f"the encoder has {depth if stacks else 'no'} separate layers, "
            f"so {count} cannot be frozen",
            remedy="Freeze fewer.",
        )
    encoder.requires_grad_(False)
    stacks[0][count:].requires_grad_(True)
