"""Fits the softmax's temperature without a dictionary (Artetxe et al., 2019)."""

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor

from nmtsmt.usmt.settings import MAX_BETA

_SAMPLE = 1000
_BLOCK = 50
_BINS = 2001


def fit_beta(x: Tensor, z: Tensor) -> float:
    """The inverse temperature that makes a phrase likeliest given its nearest neighbour.

    The loss is convex, so it is minimised outright, on evenly spaced phrases of both languages.
    """
    cosines, histograms = zip(_observations(x, z), _observations(z, x), strict=True)
    mean, counts = np.concatenate(cosines).mean(), np.concatenate(histograms)
    centres = np.linspace(-1, 1, _BINS)

    def loss(beta: float) -> float:
        return float(np.log(counts @ np.exp(beta * (centres - 1))).mean() + beta * (1 - mean))

    return float(minimize_scalar(loss, bounds=(1, MAX_BETA), method="bounded").x)


def _observations(own: Tensor, other: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Each sampled phrase's cosine to its neighbour, and a histogram of that one's cosines."""
    cosines, histograms = [], []
    for block in own[:: max(len(own) // _SAMPLE, 1)].split(_BLOCK):
        values, neighbours = (block @ other.T).max(1)
        bins = ((other[neighbours] @ own.T + 1) * (_BINS // 2)).round().long().clamp(0, _BINS - 1)
        cosines.append(values)
        histograms += [torch.bincount(row, minlength=_BINS) for row in bins]
    return torch.cat(cosines).cpu().numpy(), torch.stack(histograms).double().cpu().numpy()
