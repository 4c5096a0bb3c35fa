"""The training objective."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

_EPSILON = 1e-6


def list_losses(scores: Tensor, bleu: Tensor, sizes: Sequence[int], temperature: float) -> Tensor:
    """For each list, KL(softmax(u / temperature) || softmax(scores)); u is min-max scaled BLEU.

    ``scores`` and ``bleu`` hold the lists' hypotheses one after another.
    """
    scores, bleu = (pad_sequence(list(flat.split(list(sizes))), True) for flat in (scores, bleu))
    padding = (torch.arange(scores.shape[1]) >= torch.tensor(sizes)[:, None]).to(scores.device)
    lowest = bleu.masked_fill(padding, torch.inf).amin(1, keepdim=True)
    highest = bleu.masked_fill(padding, -torch.inf).amax(1, keepdim=True)
    scaled = (bleu - lowest) / (highest - lowest + _EPSILON)
    wanted, given = (
        logits.masked_fill(padding, -torch.inf).log_softmax(1).masked_fill(padding, 0)
        for logits in (scaled / temperature, scores)
    )
    return (wanted.exp() * (wanted - given)).sum(1)
