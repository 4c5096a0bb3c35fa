"""From a combiner's inputs to its model: the objective, the checks, and the selector's fit."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np

from nmtsmt.core.errors import InputError, UnusedOptionError
from nmtsmt.core.nbest import NBest
from nmtsmt.core.segments import Segment
from nmtsmt.selection.combine.direction import check_direction
from nmtsmt.selection.combine.fitting import HeldOut, Trial, fit_model
from nmtsmt.selection.combine.report import Objective
from nmtsmt.selection.combine.sample import usable_segments
from nmtsmt.selection.combine.score_tables import RATINGS
from nmtsmt.selection.combine.shortlist import shortlist, with_voters
from nmtsmt.selection.combine.stored import StoredModel
from nmtsmt.selection.quality.fitting import fit_quality
from nmtsmt.selection.quality.prior import Prior
from nmtsmt.selection.quality.ratings import Ratings
from nmtsmt.selection.quality.stored import QualityModel
from nmtsmt.selection.screening import Batch, checks_for, screen_whole
from nmtsmt.system.combiner_features import CombinerFeatures

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FitOptions:
    """How to fit. See ``fit_combiner``."""

    objective: Objective = "quality"
    fuse: bool = False
    remember: bool = False
    checks: bool = True
    seed: int = 0
    threads: int = 1


def choose_objective(
    given: str | None, *, fuse: bool, remember: bool, references: bool, ratings: bool
) -> Objective:
    """``quality`` unless another is given, or fusion needs one. Stop at what cannot take effect."""
    choices: dict[str, Objective] = {name: name for name in get_args(Objective)}
    if given is not None and given not in choices:
        cause = f"there is no objective called {given!r}"
        raise InputError(cause, remedy=f"Choose one of: {', '.join(choices)}.")
    if not (references or ratings):
        raise InputError(
            "there is nothing to learn from",
            remedy="Give --ref, --ratings or both. `nmtsmt combine apply --lang` needs no fitting.",
        )
    for option, used in [("--fuse", fuse), ("--remember", remember)]:
        if used and not references:
            raise UnusedOptionError(option, "without references", "Give --ref, or leave it out.")
    objective = choices[given or ("bleu" if fuse else "quality")]
    if objective == "quality" and fuse:
        reason = "with --objective quality, which has no evidence about fused sentences"
        raise UnusedOptionError("--fuse", reason, "Leave out one of the two.")
    if objective != "quality" and not references:
        raise InputError(f"--objective {objective} needs references", remedy="Give --ref.")
    if fuse and not given:
        logger.info("Fusion aims at the references, so the objective is bleu.")
    if objective != "quality" and ratings:
        logger.info("With the objective %s, the ratings enter only the report.", objective)
    return objective


class Prepared(NamedTuple):
    """The checked and scored segments to fit on, their ratings, and the fit to their references."""

    nbest: NBest
    segments: list[Segment]
    ratings: np.ndarray | None
    trial: Trial | None


def prepare(
    batch: Batch, features: CombinerFeatures, given_scores: Collection[str], options: FitOptions
) -> Prepared:
    """All of fitting that needs no prior. Each of ``given_scores`` must be able to matter."""
    if len(batch.nbest.origin_names) < 2 and batch.nbest.sizes.max(initial=0) < 2:
        remedy = "Give at least two systems, or an n-best list."
        raise InputError("there is nothing to combine", remedy=remedy)
    source, target = features.described.source_language or None, features.described.target_language
    depths = dict.fromkeys(sorted(batch.nbest.origin_names), 1)
    first_rows = shortlist(*batch, depths, np.zeros(len(batch.nbest.texts)))
    ratings = first_rows.scores.get(RATINGS)
    batch = Batch(batch.nbest.with_only(n for n in batch.nbest.features if n != RATINGS), batch[1])
    checks = checks_for((source, target), options.checks, options.threads)
    nbest = with_voters(screen_whole(batch, checks).nbest)
    rated = None if ratings is None else ~np.isnan(ratings).all(axis=1)
    nbest, segments, kept = usable_segments(nbest, first_rows.segments, rated)
    if ratings is not None:
        _check_ratings_differ(ratings := ratings[kept])
    if segments[0].references:
        check_direction(segments, target, source)
    nbest = features.added_to(nbest, segments, options.threads)
    _check_scores_differ(nbest, given_scores)
    if not segments[0].references:
        return Prepared(nbest, segments, ratings, None)
    trial = fit_model(
        nbest,
        segments,
        target,
        metric="chrf" if options.objective == "chrf" else "bleu",
        fuse=options.fuse,
        remember=options.remember,
        store_words=options.remember,
        seed=options.seed,
        threads=options.threads,
    )
    return Prepared(nbest, segments, ratings, trial)


def fit_prepared(
    prepared: Prepared, options: FitOptions, prior: Prior
) -> tuple[StoredModel | QualityModel, HeldOut]:
    """The model for the objective, and its held-out results."""
    nbest, segments, ratings, trial = prepared
    if options.objective == "quality" or trial is None:
        return fit_quality(nbest, segments, trial, ratings, prior, options.seed)
    report = trial.model.report
    if ratings is not None:
        rated = Ratings(ratings, segments, trial.taken.segments)
        report = rated.added_to(report, trial.chosen, trial.chosen_without, options.seed)
    return trial.model.model_copy(update={"report": report}), trial.held_out


def _check_ratings_differ(ratings: np.ndarray) -> None:
    if len(np.unique(ratings[~np.isnan(ratings)])) < 2:
        cause = "the ratings are all blank or all the same"
        raise InputError(cause, remedy="Rate outputs of two or more systems, or give no ratings.")
    if (~np.isnan(ratings)).any(axis=0).sum() < 2:
        cause = "only one system has ratings, so they compare nothing"
        raise InputError(cause, remedy="Rate outputs of two or more systems, or give no ratings.")


def _check_scores_differ(nbest: NBest, given: Collection[str]) -> None:
    for name in sorted(nbest.features):
        values, starts = nbest.feature(name), nbest.offsets[:-1]
        if not (np.fmax.reduceat(values, starts) - np.fmin.reduceat(values, starts) > 1e-12).any():
            cause = f"the score {name!r} never differs between the outputs of a segment"
            if name in given:
                raise InputError(cause, remedy="Give it for two or more systems, or leave it out.")
            logger.warning("%s, so it changes nothing.", cause)
