"""Fits a combination, and finds by cross-validation whether it beats the best system."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from nmtsmt.core.nbest import NBest
from nmtsmt.core.progress import Progress
from nmtsmt.core.segments import Segment, reference_lines
from nmtsmt.metrics.statistics import Bleu
from nmtsmt.selection.combine import shortlist
from nmtsmt.selection.combine.decision import Decider, Piece
from nmtsmt.selection.combine.ngrams import ORDERS, NgramTable
from nmtsmt.selection.combine.posterior import PosteriorTrainer, find_frequent_words
from nmtsmt.selection.combine.regression import one_blas_thread
from nmtsmt.selection.combine.report import FitReport, Mode, SystemResult
from nmtsmt.selection.combine.sample import folds_of
from nmtsmt.selection.combine.stored import StoredModel
from nmtsmt.selection.combine.tokens import choose_tokenizer
from nmtsmt.selection.combine.validation import Judge

# Token costs to try, as shares of the unigram precision. BLEU's slope gives 0 for a text that is
# shorter than the reference and 1 for a longer one.
_COSTS = (0.0, 0.15, 0.3, 0.45, 0.6, 0.8, 1.0)


class HeldOut(NamedTuple):
    """The segments that were fitted on, and each one's result from a model that had not seen it.

    A segment's first outputs are the systems' own choices. A piece names one of those systems.
    """

    segments: Sequence[Segment]
    pieces: Sequence[Sequence[Piece]]


class Trial(NamedTuple):
    """A model, and what cross-validation found for the shortlist that it was fitted on.

    ``gains`` are by segment and output, and ``lengths`` are in tokens. Selection has ``chosen``
    these outputs, and those of ``chosen_without`` if each system in turn is left out.
    """

    model: StoredModel
    held_out: HeldOut
    taken: shortlist.Shortlist
    judge: Judge
    lengths: np.ndarray
    gains: np.ndarray
    chosen: np.ndarray
    chosen_without: Sequence[np.ndarray]


def best_without(gains: np.ndarray, left_out: np.ndarray) -> np.ndarray:
    """Each segment's output with the highest gain that is not ``left_out``, even if it has none."""
    return np.where(left_out, -np.inf, gains.clip(-1e30)).argmax(axis=1)


def fit_model(
    nbest: NBest,
    segments: Sequence[Segment],
    target_language: str,
    *,
    metric: Literal["bleu", "chrf"] = "bleu",
    fuse: bool,
    remember: bool = False,
    store_words: bool,
    seed: int,
    threads: int,
) -> Trial:
    """Fit on what ``usable_segments`` gives. ``store_words`` keeps fusion's function words.

    The segments' own outputs, if any, are the systems' first rows before the checks, by name.
    """
    tokenizer = choose_tokenizer(target_language, [segment.references[0] for segment in segments])
    folds = folds_of(len(segments))
    fold_count = int(folds.max()) + 1
    progress = Progress("Fitting", fold_count + 2 + fuse)

    depths = shortlist.choose_depths(nbest)
    names, origins = list(depths), shortlist.output_origins(depths)
    priority_weights, priorities = _fit_priorities(nbest, segments, folds, tokenizer, threads)
    given = segments
    _, scores, segments, voters = taken = shortlist.shortlist(nbest, segments, depths, priorities)
    table = NgramTable(segments, tokenizer, scores, voters)
    judge = Judge(segments, len(names), tokenizer, seed, threads, given, metric)
    trainer = PosteriorTrainer(table, seed, remember)
    progress.advance()
    probabilities = np.zeros(len(table), np.float32)
    fold_best = np.zeros(len(segments), int)
    for fold in range(fold_count):
        bleu = judge.bleu(sums := judge.outputs[folds != fold].sum(axis=0))
        fold_best[folds == fold] = judge.objective(sums)[: len(names)].argmax()
        entries = np.flatnonzero(folds[table.segment] == fold)
        probabilities[entries] = trainer.fit(folds != fold, bleu).predict(table, entries)
        progress.advance()
    posterior = trainer.fit(folds >= 0, judge.bleu(judge.outputs.sum(axis=0)))
    progress.advance()

    order_weights, precision = _linearise_bleu(table, judge.best)
    decider = Decider(table, probabilities, order_weights, judge.best)
    reference_length = _reference_length(table, judge.best)

    def selected_length(cost: float) -> int:
        return int(table.lengths[np.arange(len(segments)), decider.select(cost)].sum())

    costs: dict[Mode, float] = {}
    costs["best"] = costs["selection"] = _find_cost(selected_length, reference_length, precision)
    if metric == "chrf":
        # chrF favours recall, so it peaks at a greater length than the references'.
        costs["best"] = costs["selection"] = max(
            (precision * cost for cost in _COSTS),
            key=lambda cost: judge.chrf(judge.of_systems(decider.select(cost)).sum(axis=0)).item(),
        )
    chosen = decider.select(costs["selection"])
    held_out: dict[Mode, np.ndarray] = {"selection": judge.of_systems(chosen)}
    function_words = find_frequent_words(table)
    if fuse:
        settings = (function_words, tokenizer, threads)
        wanted = selected_length(costs["selection"]) if metric == "chrf" else reference_length
        costs["fusion"] = _find_cost(
            lambda cost: decider.fuse(cost, *settings).length, wanted, precision
        )
        fusion = decider.fuse(costs["fusion"], *settings)
        texts = [["".join(piece.text for piece in fusion.pieces(n))] for n in range(len(segments))]
        held_out["fusion"] = judge.statistics(texts)[:, 0]
        progress.advance()

    mode, reason = judge.choose_mode(held_out, fold_best)
    weights = np.bincount(origins, _vote_effects(table, probabilities))
    gains = decider.gains(costs["selection"])
    # A fit without a system would make up for most of its votes, but not for its outputs.
    left_out = range(len(names)) if len(names) > 1 else ()
    chosen_without = [best_without(gains, origins == system) for system in left_out]
    report = FitReport(
        segments=len(segments),
        folds=fold_count,
        tokenizer=tokenizer,
        objective=metric,
        best_system=names[judge.best],
        mode=mode,
        reason=reason,
        systems={
            name: SystemResult(
                **dict(judge.result(judge.of_systems(system))),
                weight=weights[system],
                chosen=(origins[chosen] == system).mean(),
                without=judge.changes(chosen, chosen_without[system]) if left_out else {},
            )
            for system, name in enumerate(names)
        },
        methods={
            name: judge.result(statistics)
            for name, statistics in [*held_out.items(), ("oracle", judge.oracle())]
        },
    )
    pieces = [
        fusion.pieces(n) if mode == "fusion" else [Piece(system, segments[n].outputs[system] or "")]
        for n, system in enumerate(chosen.tolist())
    ]
    model = StoredModel.of(
        posterior,
        report=report,
        depths=depths,
        priority_weights=priority_weights.tolist(),
        function_words=function_words if store_words else None,
        order_weights=order_weights.tolist(),
        token_cost=costs[mode],
    )
    pieces = [[Piece(int(origins[output]), text) for output, text in own] for own in pieces]
    return Trial(
        model,
        HeldOut(given if given[0].outputs else segments, pieces),
        taken,
        judge,
        table.lengths,
        gains,
        chosen,
        chosen_without,
    )


@one_blas_thread
def _fit_priorities(
    nbest: NBest, segments: Sequence[Segment], folds: np.ndarray, tokenizer: str, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """The shortlist's weights, and each row's priority by weights that have not seen its fold."""
    inputs = shortlist.regressors(nbest, sorted(shortlist.score_columns(nbest)))
    gains, priorities = np.zeros((2, len(inputs)))
    if inputs.any():
        bleu, references = Bleu(tokenizer), reference_lines(segments)
        gains = bleu.scores(bleu.statistics(nbest, references, threads=threads), sentence=True)
    for fold in np.unique(folds):
        own = folds[nbest.row_segments] == fold
        priorities[own] = inputs[own] @ shortlist.fit_priorities(inputs[~own], gains[~own])
    return shortlist.fit_priorities(inputs, gains), priorities


def _linearise_bleu(table: NgramTable, best: int) -> tuple[np.ndarray, float]:
    """Each order's weight, and the unigram precision, around the best system's statistics."""
    matched = table.votes[:, [best]].toarray()[:, 0] * table.in_reference
    matches = np.bincount(table.order, matched, ORDERS) + 1
    return matches[0] / (ORDERS * matches), float(
        matches[0] / (table.filled(table.lengths)[:, best].sum() + 1)
    )


def _reference_length(table: NgramTable, best: int) -> int:
    """With several references, BLEU takes the one closest in length."""
    segments, references = len(table.segments), len(table.segments[0].references)
    lengths = np.sort(table.tokens.lengths[-segments * references :].reshape(segments, -1))
    closest = np.abs(lengths - table.filled(table.lengths)[:, [best]]).argmin(axis=1)
    return int(lengths[np.arange(segments), closest].sum())


def _find_cost(length_at: Callable[[float], int], wanted: int, precision: float) -> float:
    """The token cost that makes the result as long as the reference, where BLEU peaks.

    Lengths are far less noisy than BLEU itself, so this holds up with few segments.
    """
    index = len(_COSTS) // 2
    excess = length_at(precision * _COSTS[index]) - wanted
    step = 1 if excess > 0 else -1
    while excess and 0 <= index + step < len(_COSTS):
        following = length_at(precision * _COSTS[index + step]) - wanted
        if following * excess <= 0:
            way = excess / (excess - following)
            return precision * ((1 - way) * _COSTS[index] + way * _COSTS[index + step])
        index, excess = index + step, following
    return precision * _COSTS[index]


def _vote_effects(table: NgramTable, probabilities: np.ndarray) -> np.ndarray:
    """The weights of the plain weighted vote that comes closest to the model."""
    overlaps = (table.votes.T @ table.votes).toarray().astype(np.float64)
    ridge = np.diag(0.01 * overlaps.diagonal() + 1)
    return np.linalg.solve(overlaps + ridge, table.votes.T @ probabilities.astype(np.float64))
