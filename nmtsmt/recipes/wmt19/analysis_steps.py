"""Ablating and explaining a run's reranker, from its scored lists alone."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from nmtsmt.analysis.ablation import Options, ablate_sets
from nmtsmt.analysis.ablation_result import DEV, Ablation
from nmtsmt.analysis.candidates import Candidates, Tokens
from nmtsmt.analysis.choices import explain_choices, influence
from nmtsmt.analysis.oracle import oracle_curves
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.lines import read_lines, unequal_lengths
from nmtsmt.core.nbest_io import read_nbest
from nmtsmt.core.output import write_text
from nmtsmt.core.weights import Weights, read_weights
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.selection.design import ORIGIN
from nmtsmt.system.description import (
    COMBINED,
    SPLICE,
    TEXT_FOLDER,
    WEIGHTS_FILE,
    Description,
    reads_raw,
)
from nmtsmt.text.processor import TextPair


def ablate_work(work: Path, names: Sequence[str], options: Options) -> Ablation:
    """Ablate the named sets of a finished run."""
    weights = read_weights(work / "model" / WEIGHTS_FILE)
    originals = {name: work / "nbest" / f"{name}.originals.gz" for name in names}
    # An earlier recipe may have left such files, so the model says whether they count.
    has_raw_rows = any(map(reads_raw, Description.load(work / "model").generators))
    sets = _read_sets(
        {name: work / "nbest" / f"{name}.nbest.gz" for name in names},
        originals if has_raw_rows else {},
        {name: work / "sets" / f"reference.{name}.txt" for name in names},
        work / "model" / TEXT_FOLDER,
        options.threads or available_cpus(),
    )
    return ablate_sets(sets, options, _has_indicators(weights))


def analyse(
    out: Path,
    lists: dict[str, Path],
    originals: dict[str, Path],
    references: dict[str, Path],
    text: Path,
    weights: Path,
    dev: Path,
    options: dict[str, Any],
    threads: int,
) -> None:
    """Write what the report says of the reranker. With no seeds, nothing is ablated."""
    sets = _read_sets(lists, originals, references, text, threads)
    tests = {name: candidates for name, candidates in sets.items() if name != DEV} or sets
    reranker = read_weights(weights)
    scores = json.loads((dev / "scores.json").read_bytes())
    singles = [name for name in scores if name != COMBINED]
    baseline = max(singles, key=lambda name: scores[name][options["metric"]])
    analysis = {
        "weights": {name: row.tolist() for name, row in reranker.items()},
        "influence": influence(sets[DEV].nbest, reranker),
        "choices": {name: explain_choices(c, reranker, baseline) for name, c in tests.items()},
    }
    if options["seeds"]:
        ablation = ablate_sets(sets, Options(**options, threads=threads), _has_indicators(reranker))
        analysis |= {"ablation": ablation.as_json(), "oracle": dict(ablation.oracle)}
    else:
        analysis["oracle"] = {name: oracle_curves(c) for name, c in tests.items()}
    write_text(out / "analysis.json", json.dumps(analysis, ensure_ascii=False))


def _has_indicators(weights: Weights) -> bool:
    return any(name.startswith(ORIGIN) for name in weights)


def _read_sets(
    lists: Mapping[str, Path],
    originals: Mapping[str, Path],
    references: Mapping[str, Path],
    text: Path,
    threads: int,
) -> dict[str, Candidates]:
    target = TextPair.load(text).target
    tokenize = tokenizer_for(target.language)
    sets = {}
    for name, path in lists.items():
        lines = list(read_lines(references[name], "utf-8"))
        nbest = read_nbest(path, expected=len(lines), encoding="utf-8")
        raw = list(read_lines(originals[name], "utf-8")) if name in originals else None
        if raw is not None and len(raw) != len(nbest.texts):
            raise unequal_lengths([(path, len(nbest.texts)), (originals[name], len(raw))])
        tokens = Tokens(target.encode, target.decode, raw)
        sets[name] = Candidates(nbest, [lines], tokenize, tokens, SPLICE, threads)
    return sets
