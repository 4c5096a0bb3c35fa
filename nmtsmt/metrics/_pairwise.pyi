from enum import Enum

import numpy as np

class Instructions(Enum):
    portable = 0
    avx2 = 1
    avx512 = 2

def supported_instructions() -> list[Instructions]: ...

class Lists:
    def __init__(
        self, code_points: np.ndarray, texts: np.ndarray, lists: np.ndarray, /
    ) -> None: ...

class _Kernel:
    @staticmethod
    def sums(
        lists: Lists,
        votes: np.ndarray,
        others: np.ndarray,
        own: np.ndarray,
        threads: int,
        instructions: Instructions,
        /,
    ) -> None: ...
    @staticmethod
    def matrix(
        lists: Lists, scores: np.ndarray, threads: int, instructions: Instructions, /
    ) -> None: ...
    @staticmethod
    def aggregated(
        lists: Lists, votes: np.ndarray, withheld: np.ndarray, scores: np.ndarray, threads: int, /
    ) -> None: ...

class Chrf(_Kernel): ...
class Bleu(_Kernel): ...
class Bleu13a(_Kernel): ...
