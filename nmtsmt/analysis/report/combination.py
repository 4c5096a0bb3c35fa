"""The report of ``combine fit``. All of it is on held-out segments."""

from collections.abc import Mapping, Sequence

from nmtsmt.analysis.candidates import Candidates
from nmtsmt.analysis.figures import Bars, Cell, Curves, Figure, Number, Table
from nmtsmt.analysis.oracle import oracle_curves
from nmtsmt.analysis.report.page import Page
from nmtsmt.analysis.report.sentences import Sentences
from nmtsmt.core.nbest import NBest
from nmtsmt.core.segments import reference_lines
from nmtsmt.metrics.report import signatures
from nmtsmt.selection.combine.fitting import HeldOut
from nmtsmt.selection.combine.report import LABELS, FitReport, Result, change_format


def combination_page(report: FitReport, held_out: HeldOut, languages: str) -> Page:
    """What fitting found, and each segment as a model that had not seen it combined it."""
    ranked = report.ranked
    methods = {name: result for name, result in report.methods.items() if name != "oracle"}
    results = [*methods.items(), *ranked.items()]
    shares = Bars(
        "Share chosen from each system",
        "Percent of the segments",
        {"": {name: 100 * system.chosen for name, system in ranked.items()}},
    )
    scores: list[Figure] = []
    systems: list[Figure] = [shares, *_left_out_tables(report)]
    sets = [_sentences(report, held_out, list(ranked))] if report.has_references else []
    if report.best_rated:
        title = f"Held-out ratings, {report.folds} folds of {report.rated_segments:,} segments"
        scores.append(_score_table(title, results, ["rating"], report.best_rated))
    for sentences in sets:
        title = f"Held-out scores, {report.folds} folds of {report.segments:,} segments"
        described = signatures("", len(sentences.references), report.tokenizer)
        note = f"\nBLEU: {described['bleu']}\nchrF: {described['chrf']}"
        scores.append(_score_table(title, results, ["bleu", "chrf"], report.best_system, note))
        systems = [_weights(report), *systems, _oracle(report, methods, sentences)]
    title = f"Combining {len(ranked)} systems, {languages}"
    return Page(title, report.verdict, {"Scores": scores, "Systems": systems}, sets)


def _weights(report: FitReport) -> Bars:
    return Bars(
        "Weight of each system",
        "What its vote adds to an n-gram's probability",
        {"": {name: system.weight or 0.0 for name, system in report.ranked.items()}},
        note="The plain weighted vote that comes closest to the model.",
    )


def _oracle(report: FitReport, methods: Mapping[str, Result], sentences: Sentences) -> Curves:
    outputs = [sentences.outputs[name] for name in report.ranked]
    nbest = NBest.from_lists(list(zip(*outputs, strict=True)))
    (points,) = oracle_curves(Candidates(nbest, sentences.references, report.tokenizer)).values()
    return Curves(
        "Oracle BLEU",
        "Systems, best first",
        "BLEU",
        {"oracle": [(point["size"], point["bleu"]) for point in points]},
        {name: result.scores["bleu"].score for name, result in methods.items()},
        log_x=True,
        note="What a choice made with the references at hand would score.",
    )


def _score_table(
    title: str,
    results: Sequence[tuple[str, Result]],
    keys: Sequence[str],
    best: str,
    note: str = "",
) -> Table:
    rows: list[list[Cell]] = []
    for name, result in results:
        if keys[0] in result.scores:
            rows.append([name])
            for score in map(result.scores.__getitem__, keys):
                gains = (Number(gain, "+z.2f") for gain in (score.gain, score.low, score.high))
                rows[-1] += [score.score, *gains]
    columns = ["System", *(name for key in keys for name in (LABELS[key], "Δ", "from", "to"))]
    note = f"Δ is the gain over {best}, with the ends of its 95% bootstrap interval.{note}"
    return Table(title, columns, rows, note)


def _left_out_tables(report: FitReport) -> list[Table]:
    """None for a lone list."""
    changes = {name: system.without for name, system in report.ranked.items()}
    keys = [key for key in LABELS if any(key in found for found in changes.values())]
    rows: list[list[Cell]] = [
        [name, *(Number(found[k], change_format(k)) if k in found else None for k in keys)]
        for name, found in changes.items()
    ]
    columns = ["Without", *map(LABELS.__getitem__, keys)]
    note = "The change in selection's held-out figures, estimated without fitting again."
    return [Table("Leaving out one system", columns, rows, note)] if keys else []


def _sentences(report: FitReport, held_out: HeldOut, ranked: list[str]) -> Sentences:
    names, segments = list(report.systems), held_out.segments
    method = "fusion" if report.mode == "fusion" else "selection"
    while method in names:
        method += "*"
    outputs = {method: ["".join(text for _, text in pieces) for pieces in held_out.pieces]}
    for name in ranked:
        outputs[name] = [segment.outputs[names.index(name)] or "" for segment in segments]
    reasons = [
        {"pieces": [(names[system], text) for system, text in pieces]}
        if len(pieces) > 1
        else {"origins": [names[pieces[0].system]]}
        for pieces in held_out.pieces
    ]
    return Sentences(
        "held out",
        [segment.id for segment in segments],
        [segment.source or "" for segment in segments],
        reference_lines(segments),
        outputs,
        reasons,
    )
