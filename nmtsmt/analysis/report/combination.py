"""The report of ``combine fit``. All of it is on held-out segments."""

from collections.abc import Mapping

from nmtsmt.analysis.candidates import Candidates
from nmtsmt.analysis.figures import Bars, Cell, Curves, Number, Table
from nmtsmt.analysis.oracle import oracle_curves
from nmtsmt.analysis.report.page import Page
from nmtsmt.analysis.report.sentences import Sentences
from nmtsmt.core.nbest import NBest
from nmtsmt.core.segments import reference_lines
from nmtsmt.metrics.report import signatures
from nmtsmt.selection.combine.fitting import HeldOut
from nmtsmt.selection.combine.validation import FitReport, Result


def combination_page(report: FitReport, held_out: HeldOut, languages: str) -> Page:
    """What fitting found, and each segment as a model that had not seen it combined it."""
    ranked = dict(sorted(report.systems.items(), key=lambda item: -item[1].bleu.score))
    sentences = _sentences(report, held_out, list(ranked))
    methods = {name: result for name, result in report.methods.items() if name != "oracle"}
    using = report.best_system if report.mode == "best" else report.mode
    weights = Bars(
        "Weight of each system",
        "What its vote adds to an n-gram's probability",
        {"": {name: system.weight for name, system in ranked.items()}},
        note="The plain weighted vote that comes closest to the model.",
    )
    shares = Bars(
        "Share chosen from each system",
        "Percent of the segments",
        {"": {name: 100 * system.chosen for name, system in ranked.items()}},
    )
    outputs = [sentences.outputs[name] for name in ranked]
    nbest = NBest.from_lists(list(zip(*outputs, strict=True)))
    (points,) = oracle_curves(Candidates(nbest, sentences.references, report.tokenizer)).values()
    oracle = Curves(
        "Oracle BLEU",
        "Systems, best first",
        "BLEU",
        {"oracle": [(point["size"], point["bleu"]) for point in points]},
        {name: result.bleu.score for name, result in methods.items()},
        log_x=True,
        note="What a choice made with the references at hand would score.",
    )
    scores = _score_table(report, [methods, ranked], len(sentences.references))
    return Page(
        f"Combining {len(ranked)} systems, {languages}",
        f"Using {using}: {report.reason}.",
        {"Scores": [scores], "Systems": [weights, shares, oracle]},
        [sentences],
    )


def _score_table(report: FitReport, parts: list[Mapping[str, Result]], references: int) -> Table:
    rows: list[list[Cell]] = []
    for name, result in (item for part in parts for item in part.items()):
        rows.append([name])
        for score in (result.bleu, result.chrf):
            gains = (Number(gain, "+z.2f") for gain in (score.gain, score.low, score.high))
            rows[-1] += [score.score, *gains]
    described = signatures("", references, report.tokenizer)
    return Table(
        f"Held-out scores, {report.folds} folds of {report.segments:,} segments",
        ["System", "BLEU", "Δ", "from", "to", "chrF", "Δ", "from", "to"],
        rows,
        f"Δ is the gain over {report.best_system}, with the ends of its 95% bootstrap interval."
        f"\nBLEU: {described['bleu']}\nchrF: {described['chrf']}",
    )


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
