"""The weights of a linear model, stored as Moses' lines: ``Name= value ...``."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import MAX_SETTINGS_BYTES, StrPath, read_lines, read_whole
from nmtsmt.core.output import write_lines
from nmtsmt.core.ownership import claim_file

_FORMAT = "Write each line as: Name= value ..."


class Weights(Mapping[str, np.ndarray]):
    """A read-only map from each feature's name to one weight per column."""

    def __init__(self, weights: Mapping[str, ArrayLike]) -> None:
        self._weights = {name: np.array(row, np.float64, ndmin=1) for name, row in weights.items()}
        for row in self._weights.values():
            row.flags.writeable = False

    @classmethod
    def from_vector(cls, features: Mapping[str, int], vector: ArrayLike) -> Self:
        """Divide ``vector`` among ``features``, which gives each name's number of columns."""
        *parts, _ = np.split(np.asarray(vector), np.cumsum(list(features.values()), dtype=int))
        if np.size(vector) != sum(features.values()):
            raise ValueError(f"{np.size(vector)} weights do not fit {features}")
        return cls(dict(zip(features, parts, strict=True)))

    def vector(self, features: Mapping[str, int]) -> np.ndarray:
        """The weights of ``features``, in that order. Other weights are left out."""
        for name, width in features.items():
            if name not in self:
                raise InputError(
                    f"the list has the feature {name}, and the weights do not",
                    remedy=f"They have {', '.join(self) or 'none'}. Tune with the same features.",
                )
            if len(self[name]) != width:
                raise InputError(
                    f"feature {name} has {width} values and {len(self[name])} weights",
                    remedy="Tune on a list with the same features.",
                )
        return np.concatenate([np.empty(0), *(self[name] for name in features)])

    def lines(self) -> list[str]:
        """The lines of a weights file, with digits that read back exactly."""
        return [" ".join([f"{name}=", *map(repr, row.tolist())]) for name, row in self.items()]

    def __getitem__(self, name: str) -> np.ndarray:
        return self._weights[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._weights)

    def __len__(self) -> int:
        return len(self._weights)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Weights)
            and self.keys() == other.keys()
            and all(np.array_equal(row, other[name]) for name, row in self.items())
        )

    def __repr__(self) -> str:
        return f"Weights({ {name: row.tolist() for name, row in self.items()} })"


def read_weights(path: StrPath, features: Mapping[str, int] | None = None) -> Weights:
    """Read a weights file, or the ``[weight]`` section of a moses.ini.

    Given ``features`` to name its numbers, this reads Moses' ``init.opt`` too.
    """
    numbered = enumerate(map(str.strip, read_whole(path, MAX_SETTINGS_BYTES, "utf-8")), 1)
    lines = [(number, line) for number, line in numbered if line and not line.startswith("#")]
    if features is not None and lines and _is_number(lines[0][1].split()[0]):
        vector = _start_point(lines, path)
        if len(vector) != sum(features.values()):
            raise InputError(
                f"it has {len(vector)} weights for {sum(features.values())} feature values",
                path=path,
                line=lines[0][0],
                remedy=f"Give one for each value of {', '.join(features)}.",
            )
        return Weights.from_vector(features, vector)
    weights: dict[str, list[float]] = {}
    wanted = True
    for number, line in lines:
        if line.startswith("[") and line.endswith("]"):
            wanted = line == "[weight]"
        elif wanted:
            name, _, values = line.partition("=" if "=" in line else ":")
            if len(name.split()) != 1 or not values.strip():
                raise InputError("not a feature's weights", path=path, line=number, remedy=_FORMAT)
            if (name := name.strip()) in weights:
                raise InputError(
                    f"feature {name} is given twice", path=path, line=number, remedy="Keep one."
                )
            weights[name] = _numbers(values, f"feature {name}", path, number)
    return Weights(weights)


def write_weights(path: StrPath, weights: Weights, *, force: bool = False) -> None:
    """Write a weights file, atomically. Only ``force`` replaces a file of another kind."""
    claim_weights(path, force=force)
    write_lines(path, weights.lines())


def claim_weights(path: StrPath, inputs: Iterable[StrPath | None] = (), *, force: bool) -> None:
    """Stop unless weights may be written there. A file with comments or sections is the user's."""

    def is_weights(file: Path) -> bool:
        lines = (line.split() for line in read_lines(file, "utf-8") if line.strip())
        return all(name.endswith("=") and row and all(map(_is_number, row)) for name, *row in lines)

    claim_file(path, "a file of weights alone", is_weights, inputs, force=force)


def _start_point(lines: Sequence[tuple[int, str]], path: StrPath) -> list[float]:
    """Moses' ``init.opt`` has a line of weights, then one of lower and one of upper bounds."""
    rows = [_numbers(line, "the line", path, number) for number, line in lines]
    if len(rows) != 3 or len({len(row) for row in rows}) != 1:
        raise InputError(
            "it does not have three equally long lines of numbers",
            path=path,
            remedy="Give the weights, their lower bounds and their upper bounds.",
        )
    return rows[0]


def _is_number(token: str) -> bool:
    try:
        return math.isfinite(float(token))
    except ValueError:
        return False


def _numbers(text: str, owner: str, path: StrPath, line: int) -> list[float]:
    for token in text.split():
        if not _is_number(token):
            raise InputError(
                f"{owner} has the weight {token[:40]!r}, which is not a finite number",
                path=path,
                line=line,
                remedy="Correct it, or tune again.",
            )
    return [float(token) for token in text.split()]
