"""Sentence vectors from a pretrained encoder."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from nmtsmt.selection.mbr.utility import Batch

_log = logging.getLogger(__name__)

_TOKENS_PER_BATCH = 2048
_CROP_WARNINGS = 5


@dataclass(eq=False)
class SentenceEncoder:
    """Turns texts into vectors, each distinct text once, in batches of similar length.

    ``embed`` takes padded token ids and their mask, and returns a vector for each text.
    """

    tokenizer: Any
    max_tokens: int
    embed: Callable[[Tensor, Tensor], Tensor]
    device: torch.device
    lower: bool = False
    _warnings: int = 0

    def encode_batch(self, batch: Batch, *, with_sources: bool) -> tuple[Tensor, Tensor]:
        """The vectors of a batch's distinct candidates, and those of its sources if wanted."""
        texts = batch.votes.texts
        lines = [
            line
            for line, segment in enumerate(batch.votes.segments(), batch.first_line)
            for _ in texts[segment]
        ]
        sources = [source or "" for source in batch.sources] if with_sources else []
        lines += range(batch.first_line, batch.first_line + len(sources))
        vectors = self.encode([*texts, *sources], lines)
        return vectors[: len(texts)], vectors[len(texts) :]

    @torch.inference_mode()
    def encode(self, texts: Sequence[str], lines: Sequence[int] = ()) -> Tensor:
        """A row for each text. ``lines`` gives their segments, to name those that are cropped."""
        distinct = list(dict.fromkeys(texts))
        tokens = dict(zip(distinct, self._tokenize(distinct, self.max_tokens + 1), strict=True))
        cropped = {text for text in distinct if len(tokens[text]) > self.max_tokens}
        for text in cropped:
            [tokens[text]] = self._tokenize([text], self.max_tokens)
        if lines:
            self._warn({n for n, text in zip(lines, texts, strict=True) if text in cropped})

        waiting = sorted(distinct, key=lambda text: -len(tokens[text]))
        vectors: dict[str, Tensor] = {}
        while len(vectors) < len(waiting):
            start = len(vectors)
            width = max(1, len(tokens[waiting[start]]))
            group = waiting[start : start + max(1, _TOKENS_PER_BATCH // width)]
            embedded = self.embed(*self._pad([tokens[text] for text in group], width))
            vectors.update(zip(group, embedded, strict=True))
        return torch.stack([vectors[text] for text in texts])

    def _tokenize(self, texts: list[str], limit: int) -> list[list[int]]:
        texts = [text.lower() for text in texts] if self.lower else texts
        return self.tokenizer(texts, truncation=True, max_length=limit)["input_ids"]

    def _pad(self, rows: list[list[int]], width: int) -> tuple[Tensor, Tensor]:
        padding = [self.tokenizer.pad_token_id or 0] * width
        ids = torch.tensor([row + padding[len(row) :] for row in rows])
        mask = torch.arange(width) < torch.tensor([len(row) for row in rows])[:, None]
        return ids.to(self.device), mask.long().to(self.device)

    def _warn(self, lines: set[int]) -> None:
        for line in sorted(lines)[: _CROP_WARNINGS - self._warnings]:
            self._warnings += 1
            _log.warning(
                "line %d: the encoder reads only the first %d tokens of a longer text%s",
                line,
                self.max_tokens,
                "; further lines are not reported" if self._warnings == _CROP_WARNINGS else "",
            )
