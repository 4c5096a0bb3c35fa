import numpy as np

def edits(
    words: np.ndarray, offsets: np.ndarray, pairs: np.ndarray, threads: int, /
) -> np.ndarray: ...
