"""Word pairs read off the shared space."""

import numpy as np
import torch

from nmtsmt.usmt.likeness import likeness
from nmtsmt.usmt.neighbours import RunningTop, csls_matches, nearest
from nmtsmt.usmt.vector_files import Vectors

_CANDIDATES = 10
_LEAST_LIKENESS = 0.5


def best_translations(source: Vectors, target: Vectors, device: torch.device) -> dict[str, str]:
    """Each source word's best match by CSLS."""
    x, z = (torch.from_numpy(side.matrix).to(device) for side in (source, target))
    rows = csls_matches(x, z).forward.tolist()
    return {word: target.words[row] for word, row in zip(source.words, rows, strict=True)}


def cognates(source: Vectors, target: Vectors, device: torch.device) -> list[tuple[str, str]]:
    """Near neighbours of like spelling that choose each other, in the order of the source."""
    x, z = (torch.from_numpy(side.matrix).to(device) for side in (source, target))
    forward, backward = nearest(x, z, _CANDIDATES)
    chosen, alike = _choose(source, target, forward)
    returned, _ = _choose(target, source, backward)
    mutual = returned[chosen] == np.arange(len(chosen))
    rows = np.flatnonzero(mutual & (alike >= _LEAST_LIKENESS)).tolist()
    return [(source.words[row], target.words[chosen[row]]) for row in rows]


def _choose(own: Vectors, other: Vectors, top: RunningTop) -> tuple[np.ndarray, np.ndarray]:
    """Each word's neighbour with the highest sum of cosine and likeness, and that likeness."""
    neighbours = top.indices.cpu().numpy()
    words = [word for word in own.words for _ in range(neighbours.shape[1])]
    alike = likeness(words, [other.words[row] for row in neighbours.ravel().tolist()])
    alike = alike.reshape(neighbours.shape)
    best = np.arange(len(alike)), (top.values.cpu().numpy() + alike).argmax(1)
    return neighbours[best], alike[best]
