"""Running a pretrained network on rows of token ids."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

_log = logging.getLogger(__name__)

_TOKENS_PER_BATCH = 2048
_CROP_WARNINGS = 5

Network = Callable[[Tensor, Tensor], Tensor]
"""Takes padded token ids and their mask, and returns a value or a vector for each row."""


@torch.inference_mode()
def run_by_length(
    network: Network, rows: Sequence[list[int]], pad: int, device: torch.device
) -> Tensor:
    """The network's output for each row, computed in batches of similar length."""
    waiting = sorted(range(len(rows)), key=lambda number: -len(rows[number]))
    outputs: dict[int, Tensor] = {}
    while len(outputs) < len(waiting):
        start = len(outputs)
        width = max(1, len(rows[waiting[start]]))
        group = waiting[start : start + max(1, _TOKENS_PER_BATCH // width)]
        ids = torch.tensor([rows[n] + [pad] * (width - len(rows[n])) for n in group])
        mask = torch.arange(width) < torch.tensor([len(rows[n]) for n in group])[:, None]
        outputs.update(zip(group, network(ids.to(device), mask.long().to(device)), strict=True))
    return torch.stack([outputs[number] for number in range(len(rows))])


@dataclass
class CropWarnings:
    """Names the first few lines on which a model's input was cut short."""

    _given: int = 0

    def warn(self, lines: Iterable[int], message: str) -> None:
        for line in sorted(set(lines))[: _CROP_WARNINGS - self._given]:
            self._given += 1
            last = "; further lines are not reported" if self._given == _CROP_WARNINGS else ""
            _log.warning("line %d: %s%s", line, message, last)
