"""A list between steps, kept exactly: for each chunk of sentences a line of JSON, then arrays."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from nmtsmt.core.nbest import NBest
from nmtsmt.core.output import write_bytes

_ARRAYS = ("offsets", "values", "totals", "origins", "flags")


def write_blocks(path: Path, blocks: Iterable[NBest]) -> None:
    """Store a list."""
    with write_bytes(path) as file:
        for block in blocks:
            rest = {name: value for name, value in vars(block).items() if name not in _ARRAYS}
            file.write(json.dumps(rest, ensure_ascii=False, default=list).encode() + b"\n")
            for name in _ARRAYS:
                np.save(file, block.row_flags if name == "flags" else getattr(block, name))


def read_blocks(path: Path) -> Iterator[NBest]:
    """The blocks that were stored."""
    with path.open("rb") as file:
        while line := file.readline():
            rest = json.loads(line)
            rest["origin_names"] = tuple(rest["origin_names"])
            yield NBest(**rest, **{name: np.load(file) for name in _ARRAYS})


def left_out(trimming: Path | None, role: str) -> set[str]:
    """The generators or the features that a run's ``trimming.json`` does without."""
    trials = json.loads(trimming.read_bytes()) if trimming else []
    return {trial["name"] for trial in trials if trial["role"] == role and not trial["kept"]}


def scored_blocks(lists: Iterable[Path]) -> Iterator[NBest]:
    """The merged list, whose folder comes first, with the columns in the others."""
    for nbest, *others in zip(*(read_blocks(path / "list") for path in lists), strict=True):
        for columns in others:
            for name in columns.features:
                nbest = nbest.with_feature(name, columns.feature(name))
        yield nbest
