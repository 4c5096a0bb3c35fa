"""What an ablation found, as data, tables and plots."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from nmtsmt.analysis.evaluation import LABELS, p_cell, p_note
from nmtsmt.analysis.figures import Bars, Cell, Curves, Number, Plot, Table
from nmtsmt.analysis.formats import Printable
from nmtsmt.metrics.significance import TRIALS

ALL = "all"
DEV = "dev"

Scores = dict[str, Any]
"""``bleu`` is the mean of ``bleu_runs``; also ``bleu_sd``, ``bleu_change``, ``bleu_p`` and
``bleu_p_holm``. The same for ``chrf``."""
Oracle = Mapping[str, Sequence[Mapping[str, float]]]

_PREFIXES = {
    "-": ("Leaving one out", "-X is without that feature group (such as LM) or generator (smt)"),
    "only:": ("Keeping only one", "only:X has no other feature group, or no other generator"),
    "+": ("Adding greedily", "+X adds X to the feature groups, or generators, above it"),
}
PLOT_FILES = (
    *(f"{title.lower().replace(' ', '-')}-*.pdf" for title, _ in _PREFIXES.values()),
    "oracle-bleu-on-*.pdf",
)


@dataclass(frozen=True)
class Ablation(Printable):
    """``ablations`` has the scores of each setting and set, ``oracle`` the curves of each set."""

    ablations: dict[str, dict[str, Scores]]
    oracle: Mapping[str, Oracle]
    groups: dict[str, list[str]]
    generators: list[str]
    seeds: list[int]
    optimizer: str
    metric: str
    test: str
    tuning: str = DEV
    selectors: Mapping[str, Mapping[str, Scores]] = field(default_factory=dict)
    """By set, the scores of a run's own selectors on the same lists."""

    def records(self) -> list[dict[str, Any]]:
        return [
            {"ablation": label, "set": name}
            | {key: value for key, value in scores.items() if not isinstance(value, list)}
            for label, sets in self.ablations.items()
            for name, scores in sets.items()
        ]

    def tables(self) -> list[Table]:
        oracles = (_oracle_table(*item) for item in self.oracle.items())
        return [self.table(), *([self._selector_table()] if self.selectors else []), *oracles]

    def _selector_table(self) -> Table:
        sets = list(self.ablations[ALL])
        rows: list[list[Cell]] = [
            [name, *(scores[own][self.metric] for own in sets)]
            for name, scores in self.selectors.items()
        ]
        return Table(f"The run's selectors, {LABELS[self.metric]}", ["Selector", *sets], rows)

    def table(self) -> Table:
        """The tuning metric for each setting and set."""
        metric, spread = self.metric, len(self.seeds) > 1
        columns = ["Setting"]
        rows: list[list[Cell]] = [[label] for label in self.ablations]
        for name in self.ablations[ALL]:
            tested = [name, "±", "Δ", "p"] if spread else [name, "Δ", "p"]
            columns += [name] if name == self.tuning else tested
            for row, (label, sets) in zip(rows, self.ablations.items(), strict=True):
                scores = sets[name]
                row.append(scores[metric])
                if name != self.tuning:
                    change = None if label == ALL else Number(scores[f"{metric}_change"], "+z.2f")
                    p = p_cell(scores.get(f"{metric}_p_holm"))
                    row += [scores[f"{metric}_sd"], change, p] if spread else [change, p]
        meanings = "; ".join(text for prefix, (_, text) in _PREFIXES.items() if self._of(prefix))
        seeds = f"{len(self.seeds)} seeds; ± is their standard deviation" if spread else "one seed"
        note = f"{meanings}. " if meanings else ""
        note += f"Tuned on {self.tuning} with {seeds}. {p_note(ALL, self.test, TRIALS[self.test])}"
        return Table(f"Ablation, {LABELS[metric]}", columns, rows, note)

    def plots(self) -> list[Plot]:
        """The changes under each mode, and the oracle curves."""
        reranked = {name: scores["bleu"] for name, scores in self.ablations[ALL].items()}
        return [*self.bars(), *oracle_plots(self.oracle, reranked)]

    def bars(self) -> Iterator[Bars]:
        """The changes on the test sets. Those of generators would dwarf those of features."""
        spread = len(self.seeds) > 1
        for prefix, (title, _) in _PREFIXES.items():
            for kind, names in (("feature groups", self.groups), ("generators", self.generators)):
                if labels := [label for label in self._of(prefix) if label[len(prefix) :] in names]:
                    yield Bars(
                        f"{title}: {kind}",
                        f"Change in {LABELS[self.metric]} from the full system",
                        self._column(labels, "change"),
                        self._column(labels, "sd") if spread else {},
                        "Whiskers are one standard deviation over the seeds." if spread else "",
                    )

    def _of(self, prefix: str) -> list[str]:
        return [label for label in self.ablations if label.startswith(prefix)]

    def _column(self, labels: Sequence[str], key: str) -> dict[str, dict[str, float]]:
        return {
            name: {label: self.ablations[label][name][f"{self.metric}_{key}"] for label in labels}
            for name in self.oracle
        }


def oracle_plots(oracle: Mapping[str, Oracle], reached: Mapping[str, float]) -> Iterator[Curves]:
    """A plot for each set, with the BLEU that was ``reached`` there."""
    for name, curves in oracle.items():
        yield Curves(
            f"Oracle BLEU on {name}",
            "Candidates per segment",
            "BLEU",
            {by: [(p["candidates"], p["bleu"]) for p in points] for by, points in curves.items()},
            {"combined": reached[name]},
            log_x=True,
            note="What a choice made with the references at hand would score.",
        )


def _oracle_table(name: str, curves: Oracle) -> Table:
    """Past its end, a list stays as good as it was."""
    sizes = [point["size"] for point in max(curves.values(), key=lambda points: points[-1]["size"])]
    rows = [
        [size, *(points[min(number, len(points) - 1)]["bleu"] for points in curves.values())]
        for number, size in enumerate(sizes)
    ]
    return Table(f"Oracle BLEU on {name}", ["Rows of each list", *curves], rows)
