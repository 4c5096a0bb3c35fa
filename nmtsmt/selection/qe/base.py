"""What the reference-free models share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from nmtsmt.selection.token_batches import CropWarnings, Network, run_by_length

Pair = tuple[str, str]
"""A source and a hypothesis."""


class QeModel(ABC):
    """Scores hypotheses against their sources. Higher is better."""

    @abstractmethod
    def _score(self, pairs: Sequence[Pair], lines: Sequence[int]) -> Tensor:
        """A score for each of these distinct pairs, which are on ``lines``."""

    @torch.inference_mode()
    def score(
        self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]], first_line: int = 1
    ) -> np.ndarray:
        """A score for each hypothesis of each source in turn. Equal pairs are scored once."""
        pairs: list[Pair] = []
        lines: dict[Pair, int] = {}
        for line, (source, texts) in enumerate(zip(sources, hypotheses, strict=True), first_line):
            for text in texts:
                pairs.append((source, text))
                lines.setdefault((source, text), line)
        if not pairs:
            return np.zeros(0)
        scores = dict(zip(lines, self._score([*lines], [*lines.values()]).tolist(), strict=True))
        return np.array([scores[pair] for pair in pairs])


class JointModel(QeModel):
    """A network that reads source and hypothesis as one sequence of at most ``max_tokens``."""

    def __init__(self, network: Network, max_tokens: int, pad: int, device: torch.device) -> None:
        self._network, self._max_tokens, self._pad, self._device = network, max_tokens, pad, device
        self._cropped = CropWarnings()

    @abstractmethod
    def _tokenize(self, pairs: Sequence[Pair]) -> list[list[int]]:
        """Each pair's token ids, before they are cut to ``max_tokens``."""

    def _score(self, pairs: Sequence[Pair], lines: Sequence[int]) -> Tensor:
        rows, limit = self._tokenize(pairs), self._max_tokens
        self._cropped.warn(
            (line for line, row in zip(lines, rows, strict=True) if len(row) > limit),
            f"QE reads only the first {limit} tokens of the source and a translation together",
        )
        return run_by_length(self._network, [row[:limit] for row in rows], self._pad, self._device)
