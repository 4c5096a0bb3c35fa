"""Fits a combination, and finds by cross-validation whether it beats the best system."""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.progress import Progress
from nmtsmt.core.systems import Segment
from nmtsmt.selection.combine.decision import Decider, Piece
from nmtsmt.selection.combine.direction import check_direction
from nmtsmt.selection.combine.evidence import centred_scores
from nmtsmt.selection.combine.inputs import Outputs, Scores, segments_from_lists
from nmtsmt.selection.combine.model import Combiner
from nmtsmt.selection.combine.ngrams import ORDERS, NgramTable
from nmtsmt.selection.combine.posterior import PosteriorTrainer, find_frequent_words
from nmtsmt.selection.combine.tokens import choose_tokenizer
from nmtsmt.selection.combine.validation import Judge, Mode, Report, SystemResult

logger = logging.getLogger(__name__)

_FOLDS = 5
_FEW_SEGMENTS = 100
# Memory grows with the outputs' size; the gain has levelled off long before this.
_MAX_OUTPUT_BYTES = 12_000_000
# Token costs to try, as shares of the unigram precision. BLEU's slope gives 0 for a text that is
# shorter than the reference and 1 for a longer one.
_COSTS = (0.0, 0.15, 0.3, 0.45, 0.6, 0.8, 1.0)


class HeldOut(NamedTuple):
    """The segments that were fitted on, and each one's result from a model that had not seen it."""

    segments: Sequence[Segment]
    pieces: Sequence[Sequence[Piece]]


def fit_combiner(
    systems: Outputs,
    sources: Sequence[str],
    references: Sequence[Sequence[str]],
    target_language: str,
    *,
    fuse: bool = False,
    remember: bool = False,
    scores: Scores | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Combiner:
    """Learn to combine named systems' outputs. ``references`` is a list of lists of lines.

    With ``remember`` the combiner keeps hashes of the references, from which they can be guessed.
    """
    ordered = {name: systems[name] for name in sorted(systems)}
    segments = segments_from_lists(ordered, sources, references, scores)
    settings = (target_language, fuse, remember, seed, threads)
    return fit_segments(list(ordered), segments, *settings, given_scores=scores or ())[0]


def fit_segments(
    names: Sequence[str],
    given: Iterable[Segment],
    target_language: str,
    fuse: bool,
    remember: bool,
    seed: int,
    threads: int | None,
    source_language: str | None = None,
    given_scores: Collection[str] = (),
) -> tuple[Combiner, HeldOut]:
    """As ``fit_combiner``, for segments whose outputs are in the order of ``names``."""
    if len(names) < 2:
        raise InputError("there is nothing to combine", remedy="Give at least two systems.")
    threads = threads or available_cpus()
    segments = _usable_segments(given)
    check_direction(segments, target_language, source_language)
    tokenizer = choose_tokenizer(target_language, [segment.references[0] for segment in segments])
    folds = np.arange(len(segments)) % _FOLDS
    fold_count = int(folds.max()) + 1
    progress = Progress("Fitting", fold_count + 2 + fuse)

    table = NgramTable(segments, tokenizer)
    judge = Judge(segments, tokenizer, seed, threads)
    score_names = sorted({name for s in segments for scores in s.scores for name in scores})
    for name in sorted({*score_names, *given_scores}):
        if np.allclose(centred_scores(table, name), 0, atol=1e-12):
            cause = f"the score {name!r} never differs between the outputs of a segment"
            if name in given_scores:
                raise InputError(cause, remedy="Give it for two or more systems, or leave it out.")
            logger.warning("%s, so it changes nothing.", cause)
    trainer = PosteriorTrainer(table, score_names, seed, remember)
    progress.advance()
    probabilities = np.zeros(len(table), np.float32)
    fold_best = np.zeros(len(segments), int)
    for fold in range(fold_count):
        bleu = judge.bleu(judge.outputs[folds != fold].sum(axis=0))
        fold_best[folds == fold] = bleu.argmax()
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
    chosen = decider.select(costs["selection"])
    held_out: dict[Mode, np.ndarray] = {"selection": judge.of_systems(chosen)}
    if fuse:
        settings = (find_frequent_words(table), tokenizer, threads)
        costs["fusion"] = _find_cost(
            lambda cost: decider.fuse(cost, *settings).length, reference_length, precision
        )
        fusion = decider.fuse(costs["fusion"], *settings)
        texts = [["".join(piece.text for piece in fusion.pieces(n))] for n in range(len(segments))]
        held_out["fusion"] = judge.statistics(texts)[:, 0]
        progress.advance()

    mode, reason = judge.choose_mode(held_out, fold_best)
    weights = _vote_effects(table, probabilities)
    report = Report(
        segments=len(segments),
        folds=fold_count,
        tokenizer=tokenizer,
        best_system=names[judge.best],
        mode=mode,
        reason=reason,
        systems={
            name: SystemResult(
                **dict(judge.result(judge.of_systems(system))),
                weight=weights[system],
                chosen=(chosen == system).mean(),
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
    return Combiner(report, posterior, order_weights, costs[mode]), HeldOut(segments, pieces)


def _usable_segments(given: Iterable[Segment]) -> list[Segment]:
    def has_text(texts: Iterable[str | None]) -> bool:
        return any(text and text.strip() for text in texts)

    segments = [s for s in given if all(map(has_text, ([s.source], s.references, s.outputs)))]
    if len(segments) < 2:
        raise InputError(
            f"too little to fit on: {len(segments)} of the segments have a source, a reference "
            "and an output",
            remedy=f"Give {_FEW_SEGMENTS} or more; without references, use `nmtsmt mbr`.",
        )
    if len(segments) < _FEW_SEGMENTS:
        logger.warning("only %d segments to fit on; a few hundred gain more", len(segments))
    size = sum(len(text.encode()) for segment in segments for text in segment.outputs if text)
    if size > _MAX_OUTPUT_BYTES:
        count = max(2, len(segments) * _MAX_OUTPUT_BYTES // size)
        logger.info("Fitting on %d evenly spaced segments of the %d.", count, len(segments))
        segments = [segments[n * len(segments) // count] for n in range(count)]
    return segments


def _linearise_bleu(table: NgramTable, best: int) -> tuple[np.ndarray, float]:
    """Each order's weight, and the unigram precision, around the best system's statistics."""
    matched = table.votes[:, [best]].toarray()[:, 0] * table.in_reference
    matches = np.bincount(table.order, matched, ORDERS) + 1
    return matches[0] / (ORDERS * matches), float(matches[0] / (table.lengths[:, best].sum() + 1))


def _reference_length(table: NgramTable, best: int) -> int:
    """With several references, BLEU takes the one closest in length."""
    segments, systems = table.shape
    lengths = np.sort(table.tokens.lengths[segments * (systems + 1) :].reshape(segments, -1))
    closest = np.abs(lengths - table.lengths[:, [best]]).argmin(axis=1)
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
