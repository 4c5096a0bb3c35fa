"""How far to move towards weights that were fitted to n-best lists.

A list holds only translations like the current best. On it, a negative weight for a log
probability can pass for a way to longer output; a decoder then seeks out the least probable
phrases. So a step is tried by decoding before it is taken.
"""

from collections.abc import Callable

_TOLERANCE = 0.05
_MOST_HALVINGS = 5


def step_size(score_at: Callable[[float], float], current: float) -> float:
    """The share of the way to go, by backtracking line search.

    It is 1 unless that scores clearly below ``current``. Then it is halved until the score has
    recovered and stops rising.
    """
    floor = (1 - _TOLERANCE) * current
    size, score = 1.0, score_at(1.0)
    if score >= floor:
        return size
    for _ in range(_MOST_HALVINGS):
        at_half = score_at(size / 2)
        if score >= max(floor, at_half):
            break
        size, score = size / 2, at_half
    return size
