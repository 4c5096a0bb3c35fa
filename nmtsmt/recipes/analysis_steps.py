"""Ablating and explaining a run's selectors, from its scored lists alone."""

import json
from collections import Counter
from collections.abc import Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from nmtsmt.analysis.ablation import Options, ablate_sets
from nmtsmt.analysis.candidates import Candidates
from nmtsmt.analysis.choices import explain_choices, influence
from nmtsmt.analysis.oracle import oracle_curves
from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_lines, write_text
from nmtsmt.core.weights import Weights, read_weights
from nmtsmt.metrics.report import corpus_scores
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.recipes.parts.component_steps import splits
from nmtsmt.recipes.parts.selection import TWO_STAGE
from nmtsmt.recipes.parts.stored_lists import scored_blocks
from nmtsmt.recipes.published_lists import read_list, with_unscored
from nmtsmt.selection.columns import ORIGIN
from nmtsmt.selection.omissions import OMITTED, as_linear
from nmtsmt.system.components import allowed
from nmtsmt.system.description import SPLICE
from nmtsmt.system.system import System


def reference_files(work: Path, name: str) -> list[Path]:
    """Those that a run has published for a set."""
    more = (work / "sets" / f"reference{number}.{name}.txt" for number in count(2))
    return [work / "sets" / f"reference.{name}.txt", *takewhile(Path.exists, more)]


def read_references(paths: Sequence[Path]) -> list[list[str]]:
    """The lines of each."""
    return [list(read_lines(path, "utf-8")) for path in paths]


def weighs_origins(weights: Weights | None) -> bool:
    """Whether each list is to get a weight in an ablation, as it has in the run."""
    return not weights or any(name.startswith(ORIGIN) for name in weights)


def analyse(
    out: Path,
    lists: dict[str, dict[str, Path]],
    shortlists: dict[str, dict[str, Path]],
    origins: list[str],
    references: dict[str, list[Path]],
    weights: Path | None,
    dev: Path,
    selector: str | None,
    language: str,
    options: dict[str, Any],
    threads: int,
) -> None:
    """Write what the report says of the lists and the reranker. No seeds, no ablation."""
    analysis = dict[str, Any](reranker=selector)
    stored = read_weights(weights) if weights else Weights({})
    reranker = Weights({name: row for name, row in stored.items() if name != OMITTED})

    def read(name: str, files: dict[str, Path]) -> Candidates:
        lines = read_references(references[name])
        nbest = with_unscored(read_list(files, len(lines[0]), origins), stored)
        tokenize = tokenizer_for(language)
        return Candidates(as_linear(nbest, stored)[0], lines, tokenize, SPLICE, threads)

    sets = {name: read(name, files) for name, files in lists.items()}
    tuned = sets[options["tuning"]].nbest
    tests = {
        name: own for name, own in sets.items() if name not in ("dev", options["tuning"])
    } or sets
    if reranker:
        scores = json.loads(dev.read_bytes())
        singles = [name for name in tuned.origin_names if name in scores] or tuned.origin_names[:1]
        baseline = max(singles, key=lambda name: scores.get(name, {}).get(options["metric"], 0))
        among = {
            name: whole if shortlists[name] == lists[name] else read(name, shortlists[name])
            for name, whole in tests.items()
        }
        analysis |= {
            "weights": {name: row.tolist() for name, row in reranker.items()},
            "influence": influence(tuned, reranker),
            "choices": {name: explain_choices(c, reranker, baseline) for name, c in among.items()},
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
        sources, references = (
            list(read_lines(files["source"])),
            read_references(files["references"]),
        )
        chunks, texts, credit = scored_blocks(files["lists"]), [], Counter[str]()
        for split in splits(system.fidelity, files["source"]):
            nbest = allowed(split.take(chunks))
            sentences = [sentence for chunk, _ in split.chunks for sentence in chunk]
            chosen = [nbest.texts[row] for row in selector.select(nbest, sentences)]
            credit.update(selector.credit(nbest, chosen))
            lines = split.join([nbest])
            own = slice(lines.first_id, lines.first_id + len(lines))
            texts += selector.oracle(lines, sources[own], references[0][own])
        write_lines(out / f"{name}.txt", texts)
        oracle[name] = corpus_scores(texts, references, description.target_language or "")
        shares[name] = {origin: share / credit.total() for origin, share in credit.items()}
    content = {
        "combined": description.combined,
        "vote": knn and knn.settings.get("vote"),
        "weights": spec.settings["weights"],
        "oracle": oracle,
        "shares": shares,
    }
    write_text(out / "analysis.json", json.dumps(content))
