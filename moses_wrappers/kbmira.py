"""Batch MIRA with Moses' kbmira: arrays in, weights out."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from nmtsmt.core.errors import ProgramError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_lines
from nmtsmt.core.process import Argument, check_count, run_program
from nmtsmt.moses_wrappers.installation import KBMIRA, Moses

# From sacreBLEU's order to Moses': matches and total of each order, then the reference length.
_BLEU_COLUMNS = [2, 6, 3, 7, 4, 8, 5, 9, 1]


def run_kbmira(
    moses: Moses,
    offsets: np.ndarray,
    features: np.ndarray,
    statistics: np.ndarray,
    start: np.ndarray,
    seed: int = 1,
) -> np.ndarray:
    """Weights that raise BLEU, or ``start`` if every epoch's BLEU is zero.

    Sentence ``i`` owns rows ``offsets[i]:offsets[i + 1]`` of ``features`` and of ``statistics``,
    which are BLEU's in sacreBLEU's order.
    """
    messages: list[str] = []
    with TemporaryDirectory(prefix="kbmira-") as name:
        folder = Path(name)
        write_lines(folder / "features", _blocks("FEATURES", offsets, features))
        write_lines(folder / "scores", _blocks("SCORES", offsets, statistics[:, _BLEU_COLUMNS]))
        write_lines(folder / "start", (f"F{i}= {weight:.9g}" for i, weight in enumerate(start)))
        command: list[Argument] = [moses.program(KBMIRA), "--random-seed", seed % 2**31]
        command += ["--ffile", "features", "--scfile", "scores", "--dense-init", "start"]
        run_program([*command, "--output-file", "weights"], cwd=folder, on_message=messages.append)
        if not (folder / "weights").exists() and "Best BLEU = 0" in messages:
            return start
        return _read_weights(folder / "weights", len(start))


def _blocks(kind: str, offsets: np.ndarray, rows: np.ndarray) -> Iterator[str]:
    """The text format in which Moses' extractor hands lists to its optimisers."""
    pattern = " ".join(["%.9g"] * rows.shape[1])
    for sentence, (start, stop) in enumerate(pairwise(offsets.tolist())):
        yield f"{kind}_TXT_BEGIN_0 {sentence} {stop - start} {rows.shape[1]} BLEU"
        yield from (pattern % tuple(row) for row in rows[start:stop].tolist())
        yield f"{kind}_TXT_END_0"


def _read_weights(path: Path, width: int) -> np.ndarray:
    lines = list(read_lines(path, "utf-8")) if path.exists() else []
    check_count("kbmira", len(lines), width)
    try:
        weights = np.array([float(line.partition(" ")[2]) for line in lines])
    except ValueError:
        weights = np.array([np.nan])
    if not np.isfinite(weights).all():
        raise ProgramError(f"kbmira wrote weights that are not finite numbers: {', '.join(lines)}")
    return weights
