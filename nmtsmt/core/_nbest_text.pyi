from collections.abc import Sequence

import numpy as np

class Parser:
    line_number: int
    features: list[tuple[str, int]]
    origin_names: list[str]
    merged: bool
    form_label: str
    def __init__(self, origin: str, /) -> None: ...
    def parse(
        self, lines: list[str], /
    ) -> tuple[np.ndarray, np.ndarray, list[str], np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Ids, line numbers, texts, whether each is verbatim, values, totals and origins.

        Blank lines are skipped. A bad line raises ValueError.
        """

def format_rows(
    ids: np.ndarray,
    texts: list[str],
    features: Sequence[tuple[str, int]],
    values: np.ndarray,
    totals: np.ndarray,
    origins: np.ndarray,
    origin_names: Sequence[str],
    form_label: str,
    labelled: np.ndarray,
    /,
) -> bytes: ...
