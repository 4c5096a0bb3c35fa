"""N-best decoding with Marian."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError, ProgramError
from nmtsmt.core.lines import read_lines, split_tokens
from nmtsmt.core.nbest import NBest
from nmtsmt.core.output import write_lines
from nmtsmt.nmt.choosers import check_beam
from nmtsmt.nmt.lengths import LAST_FACTOR, USUAL_FACTOR, is_cut
from nmtsmt.nmt.marian.model import VOCABULARIES, MarianModel, linked
from nmtsmt.nmt.marian.program import device_options, run_marian
from nmtsmt.nmt.model import MAX_SOURCE_SUBWORDS
from nmtsmt.nmt.search import Row, as_nbest, check_ensemble
from nmtsmt.text.subwords import join_subwords

_ROW = re.compile(r"(\d+) \|\|\| (.*) \|\|\| (F0=.*) \|\|\| (\S+)", re.DOTALL)
# Source subwords times beam in one batch.
_CPU_BATCH, _GPU_BATCH = 4_000, 50_000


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
    """The best ``nbest`` translations of each source, as the built-in search has them."""
    check_beam(beam, nbest)
    _check(models)
    lines = models[0].source_lines(sources, first_id)
    waiting = [index for index, line in enumerate(lines) if line]
    lists = [[Row("", [0.0] * len(models), 0.0)] for _ in lines]
    for factor in (USUAL_FACTOR, LAST_FACTOR):
        found = _decode(models, [lines[i] for i in waiting], beam, normalize, factor, threads)
        for index, rows in zip(waiting, found, strict=True):
            # Marian lets a translation end before its first word.
            lists[index] = ([row for row in rows if row.text] or rows)[:nbest]
        best = {index: models[0].checked.target.encode(lists[index][0].text) for index in waiting}
        waiting = [i for i in waiting if is_cut(best[i], len(split_tokens(lines[i])) + 1)]
    return as_nbest(lists, len(models), first_id)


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
    factor: int,
    threads: int | None,
) -> list[list[Row]]:
    if not lines:
        return []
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
        "max-length-factor": factor,
        "mini-batch-words": max((_GPU_BATCH if first.gpu else _CPU_BATCH) // max(beam, 8), 1),
        "mini-batch": 100,
        "maxi-batch": 100,
        "maxi-batch-sort": "src",
        "log-level": "warn",
        **device_options(first.gpu, threads or available_cpus()),
    }
    with linked(dict(zip(names, models, strict=True))) as folder:
        write_lines(folder / "source", lines)
        last = run_marian("decode", options, folder, stdout=folder / "out")
        try:
            return _read_lists(folder / "out", len(lines), len(models), first.checked.target.join)
        except ValueError as fault:
            message = f"Marian {fault}.{' Its last messages:' if last else ''}"
            raise ProgramError("\n  ".join([message, *last])) from None


def _read_lists(
    path: Path, sources: int, models: int, join: Callable[[list[str]], str] = join_subwords
) -> list[list[Row]]:
    lists: list[list[Row]] = [[] for _ in range(sources)]
    for line in read_lines(path, "utf-8"):
        match = _ROW.fullmatch(line)
        scores = re.findall(r"F\d+= ?(\S+)", match[3]) if match else []
        if not match or int(match[1]) >= sources or len(scores) != models:
            raise ValueError(f"wrote {line[:200]!r}, which is no row of this n-best list")
        text = join(split_tokens(match[2]))
        lists[int(match[1])].append(Row(text, list(map(float, scores)), float(match[4])))
    if not all(lists):
        raise ValueError(f"translated {sum(map(bool, lists))} of {sources} lines")
    return lists
