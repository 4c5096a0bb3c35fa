import numpy as np

def bleu_statistics(
    texts: tuple[str, ...],
    offsets: np.ndarray,
    references: tuple[str, ...],
    threads: int,
    use_13a: bool,
    /,
) -> np.ndarray: ...
def chrf_statistics(
    texts: tuple[str, ...], offsets: np.ndarray, references: tuple[str, ...], threads: int, /
) -> np.ndarray: ...
def bleu_scores(statistics: np.ndarray, effective_order: bool, /) -> np.ndarray: ...
def chrf_scores(statistics: np.ndarray, /) -> np.ndarray: ...
