"""Ablating and explaining a run's selectors, from its scored lists alone."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from nmtsmt.analysis.ablation import Options, ablate_sets
from nmtsmt.analysis.candidates import Candidates
from nmtsmt.analysis.choices import explain_choices, influence
from nmtsmt.analysis.oracle import oracle_curves
from nmtsmt.core.component import WORDS
from nmtsmt.core.lines import read_lines, unequal_lengths
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import read_nbest
from nmtsmt.core.output import write_lines, write_text
from nmtsmt.core.weights import Weights, read_weights
from nmtsmt.metrics.report import corpus_scores
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.recipes.parts.component_steps import scored_blocks
from nmtsmt.recipes.parts.selection import TWO_STAGE
from nmtsmt.selection.columns import ORIGIN
from nmtsmt.system.components import shown_to
from nmtsmt.system.description import SPLICE
from nmtsmt.system.system import System


def read_list(path: Path, words: Path | None, segments: int) -> NBest:
    """A published list, with its rows' words if they were published too."""
    nbest = read_nbest(path, expected=segments, encoding="utf-8")
    if words is None:
        return nbest
    if len(rows := list(read_lines(words, "utf-8"))) != len(nbest.texts):
        raise unequal_lengths([(path, len(nbest.texts)), (words, len(rows))])
    return replace(nbest, views={WORDS: rows})


def reference_files(work: Path, name: str) -> list[Path]:
    """Those that a run has published for a set."""
    more = (work / "sets" / f"reference{number}.{name}.txt" for number in count(2))
    return [work / "sets" / f"reference.{name}.txt", *takewhile(Path.exists, more)]


def read_references(paths: Sequence[Path]) -> list[list[str]]:
    """The lines of each."""
    return [list(read_lines(path, "utf-8")) for path in paths]


def weighs_origins(weights: Weights | None) -> bool:
    """Whether each list is to get a weight in an ablation, as it has in the run."""
    return weights is None or any(name.startswith(ORIGIN) for name in weights)


def analyse(
    out: Path,
    lists: dict[str, dict[str, Path]],
    references: dict[str, list[Path]],
    weights: Path | None,
    dev: Path,
    selector: str | None,
    language: str,
    options: dict[str, Any],
    threads: int,
) -> None:
    """Write what the report says of the lists and the reranker. No seeds, no ablation."""
    sets, analysis = {}, dict[str, Any](reranker=selector)
    for name, files in lists.items():
        lines = read_references(references[name])
        nbest = read_list(files["nbest.gz"], files.get("words.gz"), len(lines[0]))
        sets[name] = Candidates(nbest, lines, tokenizer_for(language), SPLICE, threads)
    tuned = sets[options["tuning"]].nbest
    tests = {
        name: own for name, own in sets.items() if name not in ("dev", options["tuning"])
    } or sets
    if reranker := read_weights(weights) if weights else None:
        scores = json.loads(dev.read_bytes())
        singles = [name for name in tuned.origin_names if name in scores] or tuned.origin_names[:1]
        baseline = max(singles, key=lambda name: scores.get(name, {}).get(options["metric"], 0))
        analysis |= {
            "weights": {name: row.tolist() for name, row in reranker.items()},
            "influence": influence(tuned, reranker),
            "choices": {name: explain_choices(c, reranker, baseline) for name, c in tests.items()},
        }
    if options["seeds"]:
        ablation = ablate_sets(sets, Options(**options, threads=threads), weighs_origins(reranker))
        analysis |= {"ablation": ablation.as_json(), "oracle": dict(ablation.oracle)}
    else:
        analysis["oracle"] = {name: oracle_curves(c) for name, c in tests.items()}
    write_text(out / "analysis.json", json.dumps(analysis, ensure_ascii=False))


def analyse_stages(out: Path, model: Path, sets: dict[str, dict[str, Any]], threads: int) -> None:
    """Write what was chosen on dev, each set's oracle, and each list's share of the outputs."""
    system = System(model, threads)
    description = system.description
    spec, knn = description.selector_of(TWO_STAGE), description.generator_of("knn")
    selector, oracle, shares = system.load(spec), {}, {}
    for name, files in sets.items():
        sources, output = (list(read_lines(files[key])) for key in ("source", "output"))
        references, texts, credit = read_references(files["references"]), [], Counter[str]()
        for block in (shown_to(spec, nbest) for nbest in scored_blocks(files["lists"])):
            own = slice(block.first_id, block.first_id + len(block))
            texts += selector.oracle(block, sources[own], references[0][own])
            credit.update(selector.credit(block, output[own]))
        write_lines(out / f"{name}.txt", texts)
        oracle[name] = corpus_scores(texts, references, description.target_language or "")
        shares[name] = {origin: share / len(texts) for origin, share in credit.items()}
    content = {
        "combined": description.combined,
        "vote": knn and knn.settings.get("vote"),
        "weights": spec.settings["weights"],
        "oracle": oracle,
        "shares": shares,
    }
    write_text(out / "analysis.json", json.dumps(content))
