"""Ablating the reranker of a finished run, from its scored lists alone."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nmtsmt.analysis.ablation import Options, ablate_sets
from nmtsmt.analysis.ablation_result import Ablation
from nmtsmt.analysis.candidates import Candidates
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_lines
from nmtsmt.core.nbest_io import read_nbest
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.recipes.publishing import read_results
from nmtsmt.recipes.wmt19.analysis_steps import ablate_work
from nmtsmt.system.description import COMBINED


def ablate_run(work: StrPath, **options: Any) -> Ablation:
    """``ablate`` on a finished run's lists, by default with its optimiser, metric and seed."""
    work = Path(work)
    match read_results(work):
        case {"recipe": {"seed": seed} as recipe, "systems": dict(systems)} if COMBINED in systems:
            names, options = list(systems[COMBINED]), {"seed": seed} | options
        case _:
            recipe = {}
    match recipe:
        case {"kind": "wmt19", "rerank": {"optimizer": optimizer, "metric": metric}}:
            own = {"optimizer": optimizer, "metric": metric}
            return ablate_work(work, names, Options(**own | options))
        case {"kind": "wmt23", "rerank": {"kbmira": True}, "target": target}:
            return _ablate_pools(work, names, target, Options(**options))
    raise InputError(
        "this run has no scored lists and reranker to ablate",
        path=work,
        remedy="Give a run of a wmt19 recipe, or of a wmt23 recipe with rerank.kbmira=true, "
        "or your own lists with --dev-nbest.",
    )


def _ablate_pools(work: Path, names: Sequence[str], language: str, options: Options) -> Ablation:
    """A wmt23 run's lists hold raw text, and its system ``kbmira`` weighs each one's origin."""
    sets, threads = {}, options.threads or available_cpus()
    for name in names:
        lines = list(read_lines(work / "sets" / f"reference.{name}.txt", "utf-8"))
        path = work / "nbest" / f"{name}.nbest.gz"
        pool = read_nbest(path, expected=len(lines), encoding="utf-8")
        sets[name] = Candidates(pool, [lines], tokenizer_for(language), threads=threads)
    return ablate_sets(sets, options, indicators=True)
