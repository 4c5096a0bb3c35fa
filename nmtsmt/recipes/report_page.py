"""What a run's report says. Each section appears only if the run has the data for it."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from nmtsmt.analysis.ablation_result import DEV, Ablation, oracle_plots
from nmtsmt.analysis.evaluation import LABELS, evaluate
from nmtsmt.analysis.figures import Bars, Cell, Curves, Figure, Number, Table
from nmtsmt.analysis.report.page import Page
from nmtsmt.analysis.report.sentences import Sentences
from nmtsmt.core.lines import read_lines
from nmtsmt.pipeline.runner import Run
from nmtsmt.recipes.analysis_steps import read_references, reference_files
from nmtsmt.recipes.plan import Plan
from nmtsmt.system.description import COMBINED, MANIFEST

Json = Mapping[str, Any]

_SLOWEST_STEPS = 12
_FLAGGED_LINES = 50


def run_page(results: dict[str, Any], plan: Plan, finished: Run, work: Path) -> Page:
    """The report of a run whose results are in ``work``."""
    analysis = json.loads(finished.path(plan.analysis).read_bytes()) if plan.analysis else {}
    systems = results["systems"]
    main = COMBINED if COMBINED in systems else results["best"]
    scores = systems.get(main, {})  # An unsupervised run may have no dev, or no set at all.
    first = next(iter(scores), DEV)
    others = sorted(
        (name for name in systems if name != main),
        key=lambda name: (name not in plan.singles, -systems[name].get(first, {}).get("bleu", 0)),
    )
    # The reranker's reasons explain the main system only if it is that system.
    explained = analysis.get("reranker") == results.get("combined", main)
    choices = analysis["choices"] if explained else {}
    tests = [name for name in scores if name != DEV] or list(scores)
    sentences = [_sentences(work, name, [main, *others], systems, choices) for name in tests]
    tables: list[Figure] = [_score_table(systems, main)] if scores else []
    tables += [_seed_table(results["seeds"], main)] if "seeds" in results else []
    summary = f"The model translates with {results['best']}."
    if "combined" in results:
        summary += f" That is {results['combined']}, the best on dev."
    model = json.loads(finished.path(plan.model / MANIFEST).read_bytes())
    if known := " and ".join(key for key in ("glossary", "memory") if model.get(key)):
        summary += f" All scores are with its {known}."
    for part in sentences:
        table, finding = _significance(part, list(systems), results["target"])
        tables.append(table)
        summary += finding
    return Page(
        f"{results['source']} to {results['target']}",
        summary,
        {
            "Scores": tables,
            "Fidelity": [
                figure
                for part in sentences
                for figure in _fidelity(part, finished.path(plan.evaluations[part.name]))
            ],
            "Ablation": list(_ablation(analysis, scores)),
            "Reranker": list(_reranker(analysis)),
            "Stages": [figure for figures in plan.figures for figure in figures(results)],
            "Training": list(_training_curves(finished.folders)),
            "Time and memory": list(_costs(results)),
        },
        sentences,
    )


def _sentences(work: Path, name: str, order: list[str], systems: Json, reasons: Json) -> Sentences:
    def lines(folder: str, kind: str) -> list[str]:
        return list(read_lines(work / folder / f"{kind}.{name}.txt", "utf-8"))

    sources = lines("sets", "source")
    choices = reasons.get(name, {})
    return Sentences(
        name,
        range(1, len(sources) + 1),
        sources,
        read_references(reference_files(work, name)),
        {system: lines("outputs", system) for system in order if name in systems[system]},
        choices.get("segments", ()),
        choices.get("groups", ()),
    )


def _score_table(systems: Json, main: str) -> Table:
    columns = [(name, metric) for name in systems[main] for metric in ("bleu", "chrf")]
    rows: list[list[Cell]] = [[system] for system in systems]
    for name, metric in columns:
        scores = [sets.get(name, {}).get(metric) for sets in systems.values()]
        best = max(score for score in scores if score is not None)
        for row, score in zip(rows, scores, strict=True):
            row.append(None if score is None else Number(score, bold=score == best))
    headings = ["System", *(f"{name} {LABELS[metric]}" for name, metric in columns)]
    note = f"Scores on {DEV} are optimistic where it served for tuning." * (DEV in systems[main])
    return Table("All sets", headings, rows, note)


def _seed_table(seeds: Json, main: str) -> Table:
    systems = seeds["systems"]
    columns = [(name, metric) for name in systems[main] for metric in ("bleu", "chrf")]
    rows: list[list[Cell]] = [
        [system, *(sets[name][m + end] for name, m in columns for end in ("", "_sd"))]
        for system, sets in systems.items()
    ]
    headings = [text for name, m in columns for text in (f"{name} {LABELS[m]}", "±")]
    note = "± is the standard deviation. The rest of this report is of the first seed."
    return Table(f"Means of {len(seeds['values'])} seeds", ["System", *headings], rows, note)


def _significance(sentences: Sentences, order: list[str], language: str) -> tuple[Table, str]:
    """A set's scores tested against the baseline, and a sentence about that."""
    main, baseline = [*sentences.outputs, *sentences.outputs][:2]
    outputs = {name: sentences.outputs[name] for name in order if name in sentences.outputs}
    result = evaluate(outputs, sentences.references, language, baseline=baseline, threads=1)
    (table,) = result.tables()
    scores = result.systems[main]
    finding = f" On {sentences.name}, {main} has {scores['bleu']:.2f} BLEU"
    if main != baseline:
        gain, p = scores["bleu"] - result.systems[baseline]["bleu"], scores["bleu_p_holm"]
        finding += f", {gain:+z.2f} against {baseline} (p = {p:.2g})"
    title = f"{sentences.name}, {result.segments:,} segments"
    return Table(title, table.columns, table.rows, table.note), f"{finding}."


def _fidelity(sentences: Sentences, folder: Path) -> Iterator[Table]:
    """Each system's length and number of flagged lines, and the main system's flagged lines."""

    def size(text: str) -> int:
        return len("".join(text.split()))

    wanted = list(map(size, sentences.references[0]))
    flags, rows = {}, list[list[Cell]]()
    for system, texts in sentences.outputs.items():
        if (path := folder / f"{system}.flags").exists():
            flags[system] = list(read_lines(path, "utf-8"))
        sizes = list(map(size, texts))
        short = sum(2 * own < full for own, full in zip(sizes, wanted, strict=True))
        flagged = sum(map(bool, flags[system])) if system in flags else None
        rows.append([system, Number(sum(sizes) / (sum(wanted) or 1), ".3f"), short, flagged])
    headings = ["System", "Length ratio", "Lines under half", "Flagged lines"]
    note = "Lengths are in characters without spaces, against the first reference."
    yield Table(f"Lengths and flags on {sentences.name}", headings, rows, note)
    main = next(iter(sentences.outputs))
    lines = zip(count(1), flags.get(main, ()), sentences.sources, strict=False)
    rows = [
        [number, names.replace(" ", ", "), source, sentences.outputs[main][number - 1]]
        for number, names, source in lines
        if names
    ]
    if rows:
        note = f"These are the first of {len(rows):,}." if len(rows) > _FLAGGED_LINES else ""
        title = f"Lines of {sentences.name} where no candidate of {main} passed"
        yield Table(title, ["Line", "Fails", "Source", main], rows[:_FLAGGED_LINES], note)


def _ablation(analysis: Json, scores: Json) -> Iterator[Figure]:
    if "ablation" in analysis:
        ablation = Ablation(**analysis["ablation"])
        yield ablation.table()
        yield from ablation.bars()
    reached = {name: values["bleu"] for name, values in scores.items()}
    yield from oracle_plots(analysis.get("oracle", {}), reached)


def _reranker(analysis: Json) -> Iterator[Figure]:
    if "weights" not in analysis:
        return
    yield Bars(
        "Influence of each feature group",
        "Percent",
        {"": analysis["influence"]},
        note="How much its weighted sum varies among a segment's candidates, in tuning.",
    )
    for name, choices in analysis["choices"].items():
        origins = [segment["origins"] for segment in choices["segments"]]
        counts = {
            "proposed it": Counter(origin for found in origins for origin in found),
            "alone proposed it": Counter(found[0] for found in origins if len(found) == 1),
        }
        yield Bars(
            f"Share chosen from each generator on {name}",
            "Percent of the chosen translations",
            {
                label: {by: 100 * counted[by] / len(origins) for by in choices["generators"]}
                for label, counted in counts.items()
            },
        )
    rows = [
        [name, ", ".join(f"{weight:.3g}" for weight in row)]
        for name, row in analysis["weights"].items()
    ]
    yield Table("Weights", ["Feature", "Weights"], rows, "Each is in its feature's own unit.")


def _training_curves(folders: Mapping[str, Path]) -> Iterator[Curves]:
    """From the records that training and tuning leave in their steps' folders."""

    def records(file: str) -> dict[str, Json]:
        paths = {step: folder / file for step, folder in folders.items()}
        return {step: json.loads(p.read_bytes()) for step, p in paths.items() if p.is_file()}

    def curves(title: str, y_label: str, found: Json, part: str, x: str, y: str) -> list[Curves]:
        series = {
            step: points
            for step, record in found.items()
            if (points := [(point[x], point[y]) for point in record.get(part, ()) if y in point])
        }
        return [Curves(title, x.capitalize(), y_label, series)] if series else []

    neural, nats = records("training.json"), "Cross-entropy per subword"
    yield from curves("Neural training loss", nats, neural, "training", "update", "cross_entropy")
    yield from curves("Neural loss on dev", nats, neural, "validation", "update", "cross_entropy")
    for key, unit in {"bleu": "Tokenised", "subword_bleu": "Subword"}.items():
        yield from curves("Neural BLEU on dev", f"{unit} BLEU", neural, "validation", "update", key)
    tuning = records("tuning.json")
    yield from curves("SMT tuning", "Tokenised BLEU", tuning, "iterations", "iteration", "bleu")


def _costs(results: Json) -> Iterator[Figure]:
    steps = results["steps"]
    slowest = sorted(steps, key=lambda name: -steps[name]["cpu_seconds"])[:_SLOWEST_STEPS]
    yield Bars(
        "The slowest steps",
        "CPU minutes",
        {"": {name: steps[name]["cpu_seconds"] / 60 for name in slowest}},
    )
    specs = {"seconds": ",.1f", "cpu_seconds": ",.1f", "peak_memory_gib": ".2f"}
    rows: list[list[Cell]] = [
        [name, *(Number(step[key], spec) for key, spec in specs.items())]
        for name, step in steps.items()
    ]
    minutes = sum(step["cpu_seconds"] for step in steps.values()) / 60
    yield Table(
        "Every step",
        ["Step", "Seconds", "CPU seconds", "Peak GiB"],
        rows,
        f"{minutes:,.1f} CPU minutes in all, and at most {results['peak_memory_gib']:.1f} GiB at "
        "one time. A step that was resumed counts only its last attempt.",
    )
