"""N-best decoding with Marian."""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError, ProgramError
from nmtsmt.core.lines import read_lines, split_tokens
from nmtsmt.core.nbest import NBest
from nmtsmt.core.output import write_lines
from nmtsmt.nmt.marian.model import VOCABULARIES, MarianModel
from nmtsmt.nmt.marian.program import device_options, run_marian
from nmtsmt.nmt.model import MAX_SOURCE_SUBWORDS
from nmtsmt.nmt.search import check_ensemble
from nmtsmt.text.subwords import join_subwords

_ROW = re.compile(r"(\d+) \|\|\| (.*) \|\|\| (F0=.*) \|\|\| (\S+)", re.DOTALL)
# Source subwords times beam in one batch.
_CPU_BATCH, _GPU_BATCH = 4_000, 50_000


class _Row(NamedTuple):
    text: str
    scores: list[float]
    total: float


def beam_search(
    models: Sequence[MarianModel],
    sources: Sequence[str],
    beam: int,
    nbest: int = 1,
    normalize: float = 1.0,
    *,
    threads: int | None = None,
    first_id: int = 0,
) -> NBest:
    """The best ``nbest`` translations of each tokenised source, as the built-in search has them."""
    if min(beam, nbest) < 1:
        raise InputError("the beam and the number of translations must be at least 1")
    _check(models)
    lines = models[0].source_lines(sources, first_id)
    filled = [index for index, line in enumerate(lines) if line]
    lists = [[_Row("", [0.0] * len(models), 0.0)] for _ in lines]
    if filled:
        found = _decode(models, [lines[i] for i in filled], beam, normalize, threads)
        for index, rows in zip(filled, found, strict=True):
            # Marian lets a translation end before its first word.
            lists[index] = ([row for row in rows if row.text] or rows)[:nbest]
    flat = [row for rows in lists for row in rows]
    return NBest.from_lists(
        [[row.text for row in rows] for rows in lists],
        features={f"F{index}": 1 for index in range(len(models))},
        values=[row.scores for row in flat],
        totals=[row.total for row in flat],
        origin="nmt",
        first_id=first_id,
    )


def _check(models: Sequence[MarianModel]) -> None:
    checked = [model.checked for model in models]
    check_ensemble(checked)
    if any(m.source.vocabulary.tokens != checked[0].source.vocabulary.tokens for m in checked):
        raise InputError("Marian's ensembles need one source vocabulary", remedy="Use torch.")
    if any(model.network.architecture.pre_norm for model in checked):
        raise InputError(
            "Marian decodes pre-norm models wrongly, though it scores them rightly",
            remedy="Generate with torch.",
        )


def _decode(
    models: Sequence[MarianModel],
    lines: list[str],
    beam: int,
    normalize: float,
    threads: int | None,
) -> list[list[_Row]]:
    first = models[0]
    # Marian does not check that the first step has as many subwords to choose from.
    beam = min(beam, len(first.checked.target.vocabulary) - 1)
    names = tuple(f"model{index}.npz" for index in range(len(models)))
    options = {
        "models": names,
        "vocabs": VOCABULARIES,
        "input": "source",
        "beam-size": beam,
        "n-best": True,
        "normalize": normalize,
        # Without cropping, a longer line would end the output there, and with success.
        "max-length": MAX_SOURCE_SUBWORDS + 1,
        "max-length-crop": True,
        "mini-batch-words": max((_GPU_BATCH if first.gpu else _CPU_BATCH) // max(beam, 8), 1),
        "mini-batch": 100,
        "maxi-batch": 100,
        "maxi-batch-sort": "src",
        "log-level": "warn",
        **device_options(first.gpu, threads or available_cpus()),
    }
    with TemporaryDirectory(prefix="nmtsmt-marian-") as temporary:
        folder = Path(temporary)
        for model, name in zip(models, names, strict=True):
            model.link_into(folder, name)
        write_lines(folder / "source", lines)
        last = run_marian("decode", options, folder, stdout=folder / "out")
        try:
            return _read_lists(folder / "out", len(lines), len(models))
        except ValueError as fault:
            message = f"Marian {fault}.{' Its last messages:' if last else ''}"
            raise ProgramError("\n  ".join([message, *last])) from None


def _read_lists(path: Path, sources: int, models: int) -> list[list[_Row]]:
    lists: list[list[_Row]] = [[] for _ in range(sources)]
    for line in read_lines(path, "utf-8"):
        match = _ROW.fullmatch(line)
        scores = re.findall(r"F\d+= ?(\S+)", match[3]) if match else []
        if not match or int(match[1]) >= sources or len(scores) != models:
            raise ValueError(f"wrote {line[:200]!r}, which is no row of this n-best list")
        text = join_subwords(split_tokens(match[2]))
        lists[int(match[1])].append(_Row(text, list(map(float, scores)), float(match[4])))
    if not all(lists):
        raise ValueError(f"translated {sum(map(bool, lists))} of {sources} lines")
    return lists
