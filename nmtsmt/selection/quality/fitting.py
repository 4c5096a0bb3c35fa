"""Fits the quality selector, and cross-validates it for the report."""

from collections.abc import Sequence

import numpy as np

from nmtsmt.core.nbest import NBest
from nmtsmt.core.segments import Segment
from nmtsmt.selection.combine.decision import Piece
from nmtsmt.selection.combine.fitting import HeldOut, Trial, best_without
from nmtsmt.selection.combine.report import FitReport, Result, SystemResult
from nmtsmt.selection.combine.sample import folds_of
from nmtsmt.selection.combine.shortlist import choose_depths, list_ranks, shortlist
from nmtsmt.selection.quality.evidence import Evidence
from nmtsmt.selection.quality.inputs import ExpectedBleu, Inputs, Scales
from nmtsmt.selection.quality.prior import Prior
from nmtsmt.selection.quality.ratings import Ratings
from nmtsmt.selection.quality.stored import QualityModel
from nmtsmt.selection.quality.weights import fit_weights, warn_if_reversed


def fit_quality(
    nbest: NBest,
    segments: Sequence[Segment],
    trial: Trial | None,
    ratings: np.ndarray | None,
    prior: Prior,
    seed: int,
) -> tuple[QualityModel, HeldOut]:
    """Fit on what ``usable_segments`` gives. ``trial`` is ``fit_model``'s, if there are references.

    ``ratings`` are by segment and system, for the segments' own outputs.
    """
    depths = choose_depths(nbest)
    taken = trial.taken if trial else shortlist(nbest, segments, depths, -list_ranks(nbest))
    evidence = Evidence(taken, depths)
    scales, origins = Scales.of(evidence), evidence.origins
    expected = ExpectedBleu(trial.gains, trial.lengths) if trial else None
    inputs = Inputs(evidence, scales, expected)
    rated = None if ratings is None else Ratings(ratings, segments, taken.segments)
    if rated:
        warn_if_reversed(evidence, inputs, prior, rated)

    # Few segments may be rated, so they are dealt out to the folds separately.
    folds = folds_of(len(segments))
    if rated:
        folds[rated.rated] = folds_of(int(rated.rated.sum()))
    count = int(folds.max()) + 1
    unseen = [fit_weights(evidence, inputs, prior, rated, folds != n) for n in range(count)]
    weights = np.array(unseen)[folds]
    costs = inputs.costs(weights)
    chosen, chosen_without = costs.argmin(axis=1), []
    for system in range(len(depths) * (len(depths) > 1)):
        gains = -Inputs(evidence, scales, expected, system).costs(weights)
        chosen_without.append(best_without(gains, origins == system))

    report = _report(evidence, trial, costs, chosen_without, count)
    if rated:
        report = rated.added_to(report, chosen, chosen_without, seed)
    weights = fit_weights(evidence, inputs, prior, rated)
    model = QualityModel(
        report=report.model_copy(update={"reason": _reason(report)}),
        depths=depths,
        scales=scales,
        weights=dict(zip(inputs.names, weights.tolist(), strict=True)),
        ngrams=trial.model if trial else None,
    )
    pieces = [
        [Piece(int(origins[output]), segment.outputs[output] or "")]
        for segment, output in zip(taken.segments, chosen.tolist(), strict=True)
    ]
    return model, HeldOut(segments if segments[0].outputs else taken.segments, pieces)


def _report(
    evidence: Evidence,
    trial: Trial | None,
    costs: np.ndarray,
    chosen_without: Sequence[np.ndarray],
    folds: int,
) -> FitReport:
    """All but the ratings. Predicted errors are shares of the average system's."""
    chosen, rows = costs.argmin(axis=1), np.arange(len(costs))
    # An output that is set aside counts as at least as bad as any other of its segment.
    worst = np.where(evidence.eligible, costs, 0).max(axis=1, keepdims=True)
    costs = np.where(evidence.eligible, costs, worst)
    systems = {}
    for number, name in enumerate(evidence.systems):
        without: dict[str, float] = {}
        if chosen_without:
            others = chosen_without[number]
            without = trial.judge.changes(chosen, others) if trial else {}
            without["errors"] = float((costs[rows, others] - costs[rows, chosen]).mean())
        systems[name] = SystemResult.model_validate(
            (dict(trial.model.report.systems[name]) if trial else {})
            | {
                "chosen": (evidence.origins[chosen] == number).mean(),
                "errors": max(0.0, 1 + float(costs[:, number].mean())),
                "without": without,
            }
        )
    methods = {"selection": Result()}
    if trial:
        selection = trial.judge.result(trial.judge.of_systems(chosen))
        methods = {"selection": selection, "oracle": trial.model.report.methods["oracle"]}
    return FitReport(
        segments=len(costs),
        folds=folds,
        tokenizer=trial.model.report.tokenizer if trial else "13a",
        objective="quality",
        best_system=trial.model.report.best_system if trial else "",
        mode="selection",
        reason="",
        systems=systems,
        methods=methods,
    )


def _reason(report: FitReport) -> str:
    selection = report.methods["selection"]
    reason = "it takes the output with the fewest predicted errors"
    if selection.rating and selection.rating.high < 0:
        return f"{reason}, but {report.best_rated} alone has higher ratings"
    if not selection.rating and selection.bleu and selection.bleu.high < 0:
        return (
            f"{reason}, which costs {-selection.bleu.gain:.2f} BLEU here. Ratings would show "
            "whether people agree; --objective bleu follows the references"
        )
    return reason
