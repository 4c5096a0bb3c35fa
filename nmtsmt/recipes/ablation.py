"""Ablating a finished run, from its scored lists alone."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from nmtsmt.analysis.ablation import Options, ablate_sets
from nmtsmt.analysis.ablation_result import Ablation
from nmtsmt.analysis.candidates import Candidates
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath
from nmtsmt.core.weights import Weights, read_weights
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.recipes.analysis_steps import (
    read_references,
    reference_files,
    weighs_origins,
)
from nmtsmt.recipes.parts.selection import WHOLE
from nmtsmt.recipes.published_lists import read_list, with_unscored
from nmtsmt.recipes.publishing import read_results
from nmtsmt.selection.omissions import as_linear
from nmtsmt.system.description import COMBINED, SPLICE, WEIGHTS_FILE
from nmtsmt.system.folder import parse_description
from nmtsmt.system.migrate import with_raw_rows


def ablate_run(work: StrPath, **options: Any) -> Ablation:
    """``ablate`` on a finished run's lists, by default with its optimiser, metric and seed."""
    work, results = Path(work), read_results(Path(work))
    model, recipe, systems = work / "model", results["recipe"], results["systems"]
    if COMBINED not in systems:
        remedy = "Give a run with selectors, or your own lists with --dev-nbest."
        raise InputError("this run has no scored lists to ablate", path=work, remedy=remedy)
    description = parse_description(model)
    linear = next((s for s in description.selectors if WEIGHTS_FILE in s.places), None)
    own = {"seed": recipe["seed"], "tuning": recipe["data"].get("tuning", "dev")}
    for settings in (recipe["rerank"], linear.settings if linear else {}):
        own |= {key: settings[key] for key in ("optimizer", "metric") if key in settings}
    settings, sets = Options(**own | options), {}
    tokenize, threads = tokenizer_for(results["target"]), settings.threads or available_cpus()
    weights = read_weights(model / WEIGHTS_FILE) if linear else Weights({})
    computed = {s.name: weights[s.name] for s in description.features if s.name in weights}
    for name in systems[results["best"]]:
        references = read_references(reference_files(work, name))
        kinds = ("nbest.gz", "words.gz", "failed.gz", "originals.gz")
        whole = (work / "nbest" / f"{WHOLE}/{name}.nbest.gz").exists()
        label = f"{WHOLE}/{name}" if whole else name
        files = {kind: work / "nbest" / f"{label}.{kind}" for kind in kinds}
        there = {kind: path for kind, path in files.items() if kind == "nbest.gz" or path.exists()}
        nbest = with_raw_rows(
            read_list(there, len(references[0]), description.lists), model, files["originals.gz"]
        )
        nbest = with_unscored(nbest, computed)
        sets[name] = Candidates(as_linear(nbest, weights)[0], references, tokenize, SPLICE, threads)
    selectors = {spec.name: systems[spec.name] for spec in description.selectors}
    found = ablate_sets(sets, settings, weighs_origins(weights))
    return replace(found, selectors=selectors if len(selectors) > 1 or not linear else {})
