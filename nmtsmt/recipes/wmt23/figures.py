"""The paper's analyses, as tables and plots of the report."""

from collections.abc import Iterator
from typing import Any

from nmtsmt.analysis.figures import Bars, Cell, Curves, Figure, Table
from nmtsmt.system.staged import names

_ROWS = {
    names.ENSEMBLE: "Ensemble",
    names.DRNMT: "DrNMT on its beam list",
    names.MBR: "MBR over all lists",
    names.TWO_STAGE: "DrNMT, then MBR",
}


def figures(results: dict[str, Any]) -> Iterator[Figure]:
    """The filters, the five ways to choose, each generator's share, and DrNMT's training."""
    rows = [[row["filter"], row["removed"], row["left"]] for row in results["filters"]]
    yield Table("Training pairs", ["Filter", "Removed", "Left"], rows)
    yield _selection(results)
    shares: dict[str, dict[str, float]] = {}
    for name, lists in results["analysis"]["shares"].items():
        for origin, share in lists.items():
            generator = origin.partition(".")[0]
            own = shares.setdefault(name, {})
            own[generator] = own.get(generator, 0) + 100 * share
    note = "Lists that picked the same text share it equally."
    yield Bars("Where the two stages' outputs came from", "Per cent", shares, note=note)
    labels = {"bleu_alone": "DrNMT alone", "bleu": "With the model's score"}
    points = results["drnmt"]["validation"]
    series = {label: [(p["update"], p[key]) for p in points] for key, label in labels.items()}
    levels = {"The model's own choice": results["drnmt"]["model_bleu"]}
    yield Curves("DrNMT on the default model's lists", "Update", "Dev BLEU", series, levels)


def _selection(results: dict[str, Any]) -> Table:
    analysis = results["analysis"]
    scores = {label: results["systems"][name] for name, label in _ROWS.items()}
    scores["DrNMT, then the oracle"] = analysis["oracle"]
    cells = [(name, metric) for name in analysis["oracle"] for metric in ("BLEU", "chrF")]
    rows: list[list[Cell]] = [
        [label, *(own[name][metric.lower()] for name, metric in cells)]
        for label, own in scores.items()
    ]
    utility = " and ".join(
        term.partition(":")[0] for term in results["recipe"]["rerank"]["utility"]
    )
    note = f"The utility is {utility}. combined is {analysis['combined']}, the best on dev."
    return Table("Choosing among the candidates", ["", *map(" ".join, cells)], rows, note)
