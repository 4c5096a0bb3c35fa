from collections.abc import Sequence
from enum import Enum
from pathlib import Path

import numpy as np

MAX_WORDS: int

class Distinct(Enum):
    NO = 0
    FILTER = 1
    SEARCH = 2

class MarkMode(Enum):
    EXCLUSIVE = 0
    INCLUSIVE = 1
    CONSTRAINT = 2

class Markup:
    def __init__(
        self,
        mode: MarkMode,
        phrases: Sequence[tuple[int, int, str, float]],
        walls: Sequence[int],
        zones: Sequence[tuple[int, int]],
        /,
    ) -> None: ...

class SearchSettings:
    def __init__(
        self, stack_size: int, beam: float, pop_limit: int, longest_phrase: int, nbest: int, /
    ) -> None: ...

class ForcedSettings:
    def __init__(self, stack_size: int, insertion: float, drop: float, copy: float, /) -> None: ...

class Decoder:
    def __init__(
        self,
        weights: Sequence[float],
        distortion_word_phrase_unknown_columns: Sequence[int],
        distortion_limit: int,
        paths: Sequence[Sequence[int]],
        /,
    ) -> None: ...
    def add_phrase_table(
        self, file: Path, column: int, width: int, limit: int, aligned: bool, /
    ) -> None: ...
    def add_reordering_table(
        self,
        file: Path,
        column: int,
        width: int,
        enter: Sequence[int],
        leave: Sequence[int],
        hierarchical: bool,
        /,
    ) -> None: ...
    def add_language_model(self, file: Path, column: int, /) -> None: ...
    def add_operation_model(self, file: Path, column: int, width: int, /) -> None: ...
    def decode(
        self,
        sentences: Sequence[str],
        markups: Sequence[Markup],
        search: SearchSettings,
        distinct: Distinct,
        threads: int,
        /,
    ) -> list[tuple[list[str], bytes, bytes]]: ...
    def force(
        self,
        sources: Sequence[str],
        hypotheses: Sequence[Sequence[str]],
        settings: ForcedSettings,
        out: np.ndarray,
        threads: int,
        /,
    ) -> None: ...
