import numpy as np

def fuse(
    words: np.ndarray,
    guards: np.ndarray,
    kinds: np.ndarray,
    gains: np.ndarray,
    offsets: np.ndarray,
    bases: np.ndarray,
    attested_order: int,
    anchor: int,
    content_slack: int,
    clash: float,
    min_gain: float,
    threads: int,
) -> list[list[tuple[int, int]]]:
    """Edit each segment's output number ``bases[segment]`` with spans of its other outputs.

    ``words``, ``guards``, ``kinds`` and ``gains`` have a row for each token, and ``offsets``
    bounds each segment's outputs in turn. A result is empty if nothing changed. Otherwise it has,
    for each token, its position and the position whose leading white space goes before it.
    """
