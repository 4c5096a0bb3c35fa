"""The published lists, and what the report says of the selectors."""

from collections.abc import Iterator, Mapping
from typing import Any

from nmtsmt.analysis.figures import Bars, Cell, Figure, Table
from nmtsmt.core.cpus import available_cpus
from nmtsmt.pipeline.step import Output
from nmtsmt.recipes.graph import Graph
from nmtsmt.recipes.parts.base import Part
from nmtsmt.recipes.parts.selection import TWO_STAGE, WHOLE, Rerank
from nmtsmt.recipes.steps import Steps
from nmtsmt.system.description import WEIGHTS_FILE, SelectorSpec

_ROWS = {
    "nmt": "Ensemble",
    "drnmt": "DrNMT on its beam list",
    "mbr": "MBR over all lists",
    TWO_STAGE: "DrNMT, then MBR",
}


def plan_analysis(
    graph: Graph, settings: Rerank, model: Output, evaluations: Mapping[str, Output]
) -> tuple[Output | None, Part]:
    """The report's analysis, and the rest. The lists have the features of ``weights.txt``."""
    part, corpus = Part(), graph.corpus
    if not graph.selectors:
        return None, part
    linear = next((offer for offer in graph.selectors if WEIGHTS_FILE in offer.files), None)
    features = linear.spec.features if linear else tuple(o.spec.name for o in graph.features)
    weights = linear.files[WEIGHTS_FILE] if linear else None
    every = SelectorSpec(kind="", name="", lists=(*graph.description.lists,), features=features)
    lists, shortlists = {}, {}
    for name in corpus.sets:
        whole = graph.lists(name, linear.spec if linear else every)
        short = graph.shortlists(name, linear) if linear else whole
        labels = {name: short} | ({f"{WHOLE}/{name}": whole} if short != whole else {})
        found = {label: graph.published(name, label, own, weights) for label, own in labels.items()}
        for label, files in found.items():
            part.copies |= {f"nbest/{label}.{file}": output for file, output in files.items()}
        shortlists[name], lists[name] = found[name], found.get(f"{WHOLE}/{name}", found[name])
    if graph.trimming:
        part += Part(details={"trimming": graph.trimming}, figures=[_trimming])
    references = {name: corpus.references(name) for name in corpus.sets}
    options = {
        "optimizer": linear.spec.settings["optimizer"] if linear else settings.optimizer,
        "metric": settings.metric,
        "seed": corpus.seed,
        "seeds": settings.ablation_seeds,
        "tuning": graph.tuning,
    }
    tunings = (len(features) + len(graph.generators) + 2) * settings.ablation_seeds
    steps = Steps(f"{__name__}_steps")
    step = steps.needing(threads=available_cpus(), memory_gib=2)(
        "rerank.analyse",
        "analyse",
        graph.tuning_cost(tunings),
        lists=lists,
        shortlists=shortlists,
        origins=graph.description.lists,
        references=references,
        weights=weights,
        dev=evaluations["dev"] / "scores.json",
        selector=linear and linear.spec.name,
        language=corpus.languages[1],
        options=options,
    )
    for offer in (offer for offer in graph.selectors if offer.spec.name == TWO_STAGE):
        sets = {
            name: {
                "lists": graph.lists(name, offer.spec),
                "source": corpus.pair(name)[0],
                "references": references[name],
            }
            for name in corpus.sets
        }
        stages = steps.needing(**offer.needs)("analysis", "analyse_stages", model=model, sets=sets)
        part.copies |= {f"sets/oracle.{name}.txt": stages / f"{name}.txt" for name in sets}
        part += Part(details={"analysis": stages / "analysis.json"}, figures=[_stages])
    return step / "analysis.json", part


def _trimming(results: dict[str, Any]) -> Iterator[Figure]:
    rows: list[list[Cell]] = [
        [trial["name"], trial["role"], trial["loss"], "kept" if trial["kept"] else "left out"]
        for trial in results["trimming"]
    ]
    note = "Each loss is on the tuning set, and includes those of the parts left out above it."
    if rows:
        yield Table("What earns its time", ["Part", "Role", "Loss without it", ""], rows, note)


def _stages(results: dict[str, Any]) -> Iterator[Figure]:
    """The WMT23 paper's ways to choose, and each generator's share."""
    analysis, systems = results["analysis"], results["systems"]
    scores = {label: systems[name] for name, label in _ROWS.items() if name in systems}
    scores["DrNMT, then the oracle"] = analysis["oracle"]
    cells = [(name, metric) for name in analysis["oracle"] for metric in ("BLEU", "chrF")]
    rows: list[list[Cell]] = [
        [label, *(own[name][metric.lower()] for name, metric in cells)]
        for label, own in scores.items()
    ]
    terms = (term.partition(":")[0] for term in results["recipe"]["rerank"]["utility"])
    note = f"The utility is {' and '.join(terms)}."
    yield Table("Choosing among the candidates", ["", *map(" ".join, cells)], rows, note)
    shares: dict[str, dict[str, float]] = {name: {} for name in analysis["shares"]}
    for name, lists in analysis["shares"].items():
        for origin, share in lists.items():
            generator = origin.partition(".")[0]
            shares[name][generator] = shares[name].get(generator, 0) + 100 * share
    note = "Lists that picked the same text share it equally."
    yield Bars("Where the two stages' outputs came from", "Per cent", shares, note=note)
