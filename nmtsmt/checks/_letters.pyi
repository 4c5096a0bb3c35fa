from collections.abc import Callable

import numpy as np

def medians(table: np.ndarray, counted: np.ndarray, /) -> np.ndarray: ...

class Letters:
    starts: np.ndarray
    reach: np.ndarray
    grams: np.ndarray
    hashes: np.ndarray
    digits: np.ndarray
    marks: np.ndarray
    questions: np.ndarray
    exclamations: np.ndarray
    gap_text: np.ndarray
    gap_letter: np.ndarray
    gap_marks: np.ndarray
    def __init__(
        self, texts: tuple[str, ...], known: np.ndarray, describe: Callable[[int], int], /
    ) -> None: ...
    def shared(self, texts: np.ndarray, others: np.ndarray, /) -> np.ndarray: ...

class Matches:
    shared: np.ndarray
    supported: np.ndarray
    votes: np.ndarray
    repeated: np.ndarray
    copies: np.ndarray
    def __init__(
        self, texts: Letters, offsets: np.ndarray, seats: np.ndarray, peers: np.ndarray, /
    ) -> None: ...
    def like_edge(self, texts: np.ndarray, letters: np.ndarray, end: bool, /) -> np.ndarray: ...
