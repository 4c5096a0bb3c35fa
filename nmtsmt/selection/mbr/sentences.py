"""Sentence vectors from a pretrained encoder."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from nmtsmt.selection.mbr.utility import Batch
from nmtsmt.selection.token_batches import CropWarnings, Network, run_by_length


@dataclass(eq=False)
class SentenceEncoder:
    """Turns texts into vectors, each distinct text once, in batches of similar length."""

    tokenizer: Any
    max_tokens: int
    embed: Network
    device: torch.device
    lower: bool = False
    _cropped: CropWarnings = field(default_factory=CropWarnings)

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
        tokens = dict(zip(distinct, self.tokenize(distinct, self.max_tokens + 1), strict=True))
        cropped = {text for text in distinct if len(tokens[text]) > self.max_tokens}
        for text in cropped:
            [tokens[text]] = self.tokenize([text], self.max_tokens)
        if lines:
            self._cropped.warn(
                (n for n, text in zip(lines, texts, strict=True) if text in cropped),
                f"the encoder reads only the first {self.max_tokens} tokens of a longer text",
            )
        pad = self.tokenizer.pad_token_id or 0
        vectors = run_by_length(self.embed, [*tokens.values()], pad, self.device)
        rows = {text: row for row, text in enumerate(tokens)}
        return vectors[[rows[text] for text in texts]]

    def tokenize(self, texts: list[str], limit: int) -> list[list[int]]:
        """Each text's ids with the special tokens, at most ``limit`` of them."""
        texts = [text.lower() for text in texts] if self.lower else texts
        return self.tokenizer(texts, truncation=True, max_length=limit)["input_ids"]
