"""Linear reranking: fit weights on a development list, and choose with them."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from nmtsmt.core.errors import InputError, UnusedOptionError
from nmtsmt.core.languages import language_pair
from nmtsmt.core.nbest import NBest
from nmtsmt.core.segments import Segment
from nmtsmt.core.weights import Weights
from nmtsmt.metrics import Metric, metric_named
from nmtsmt.metrics.statistics import References, check_references
from nmtsmt.metrics.tokenizers import fitting_tokenizer
from nmtsmt.selection.columns import FIRST, ORIGIN, DesignMatrix
from nmtsmt.selection.merge import check_complete
from nmtsmt.selection.omissions import OMITTED, as_linear, charged
from nmtsmt.selection.screening import Batch, Languages, checks_for, passing
from nmtsmt.selection.shared_scores import shared_as_in
from nmtsmt.tuning import OPTIMIZERS, Optimizer, Problem
from nmtsmt.tuning.kbmira import KbMira

logger = logging.getLogger(__name__)

# Moses weights this feature, but leaves it out of its lists.
_UNLISTED = "UnknownWordPenalty0"
# KB-MIRA's step for standardised features, and the segment visits its weights need to settle.
# On few segments a large step finds weights that are lucky there, and fail on other text.
_MIRA_STEPS, _MIRA_STEP_PER_SEGMENT = (0.015, 0.1), 5e-5
_MIRA_VISITS = 120_000
_MIRA_EPOCHS = (30, 600)
_LARGE_LIST_ROWS = 400_000
_RESCORED = re.compile(r"(L2R|R2L)\d*|LM")


def tune(
    nbest: NBest,
    references: References,
    *,
    optimizer: str | Optimizer = "kbmira",
    metric: str | Metric = "bleu",
    tokenize: str | None = None,
    start: Weights | None = None,
    indicators: bool | None = None,
    seed: int = 0,
    threads: int = 1,
    sources: Sequence[str] | None = None,
    languages: Languages = None,
    checks: bool = True,
    omitted: float | None = None,
) -> Weights:
    """Weights for ``rerank`` that score no lower here than ``start`` or any one list's own choice.

    ``references`` holds one list of lines for each reference translation. ``start`` may leave
    features out. ``indicators`` says whether each origin gets a weight; by default it does when
    the merged lists had different features, or one was a plain output. With ``checks``, rows
    that fail them take no part. ``languages``, such as "en-ja", also choose BLEU's tokeniser,
    or else the references' script does.
    ``omitted`` is the share that rows pay for omissions, unless ``start`` has one. By default it
    is 1 for a checked list that was rescored. A decoder's weights stay usable by that decoder.
    """
    if not len(nbest):
        raise InputError("the n-best list is empty", remedy="Tune on a list with candidates.")
    if tokenize not in (None, "13a") and (metric == "chrf" or not isinstance(metric, str)):
        raise UnusedOptionError("--tokenize", 'unless the metric is "bleu"')
    check_references(references, len(nbest))
    if tokenize is None and metric == "bleu":
        tokenize = fitting_tokenizer(language_pair(languages)[1], references[0])
    metric = metric_named(metric, tokenize or "13a") if isinstance(metric, str) else metric
    nbest = shared_as_in(nbest, start or ())
    indicators = lists_differ(nbest) if indicators is None else indicators
    nbest = passing(nbest, sources, checks_for(languages, checks, threads))
    statistics = metric.statistics(nbest, references, threads=threads, composed=True)
    if omitted is None and checks and any(map(_RESCORED.fullmatch, nbest.features)):
        omitted = 1
    if start is not None and OMITTED in start:
        omitted = start.vector({OMITTED: 1})[0]
        start = Weights({name: row for name, row in start.items() if name != OMITTED})
    nbest = charged(nbest, omitted or 0)
    tuner = Tuner(nbest, statistics, metric, optimizer, start, indicators)
    weights, scores = tuner.fit(seed, threads)
    listed = ", ".join(f"{score:.2f} with {label}" for label, score in scores.items())
    best = max(scores, key=scores.__getitem__)
    among = ", among the rows that pass the checks" if checks else ""
    logger.info("Development %s: %s%s. Keeping %s.", metric.name, listed, among, best)
    return weights if omitted is None else Weights({**weights, OMITTED: omitted})


class Tuner:
    """What ``tune`` does, prepared once for any number of seeds."""

    def __init__(
        self,
        nbest: NBest,
        statistics: np.ndarray,
        metric: Metric,
        optimizer: str | Optimizer,
        start: Weights | None = None,
        indicators: bool | None = None,
    ) -> None:
        check_complete(nbest)
        self._nbest, self._statistics, self._metric = nbest, statistics, metric
        self._optimizer = _optimizer(optimizer, nbest) if isinstance(optimizer, str) else optimizer
        self._design = design = DesignMatrix(nbest)
        self._features = features = dict(nbest.features)
        if lists_differ(nbest) if indicators is None else indicators:
            features |= {ORIGIN + name: 1 for name in nbest.origin_names}
        zeros = {name: np.zeros(width) for name, width in features.items()}

        self._alternatives = _own_choices(nbest, zeros)
        self._start = Weights(zeros)
        if start is not None:
            _check_known(start, {**features, **design.indicators})
            given = {name: row for name, row in start.items() if name != _UNLISTED}
            self._start = self._alternatives["the start weights"] = Weights(zeros | given)
        self._scores = {label: self._score(w) for label, w in self._alternatives.items()}
        matrix, self._spreads = design.standardized(features)
        self._problem = Problem(nbest.offsets, matrix, statistics, metric)

    def fit(self, seed: int, threads: int) -> tuple[Weights, dict[str, float]]:
        """The best weights, and the score of each set of weights that was tried."""
        spreads, vector = self._spreads, self._start.vector(self._features)
        if spreads.any():
            found = self._optimizer.optimize(
                self._problem, vector * spreads, seed=seed, threads=threads
            )
            np.divide(found, spreads, out=vector, where=spreads > 0)
        tuned = Weights.from_vector(self._features, vector)
        scores = {"the tuned weights": self._score(tuned), **self._scores}
        return self._alternatives.get(max(scores, key=scores.__getitem__), tuned), scores

    def _score(self, weights: Weights) -> float:
        rows = self._nbest.best_rows(self._design.scores(weights))
        return self._metric.score(self._statistics[rows].sum(axis=0))


def best_rows(nbest: NBest, weights: Weights, design: DesignMatrix | None = None) -> np.ndarray:
    """The row that ``weights`` choose in each segment; ties go to the earliest.

    Passing the list's ``design`` spares work when many weights are tried.
    """
    design = design or DesignMatrix(nbest)
    if len(nbest):
        _check_known(weights, {**nbest.features, **design.indicators})
    return nbest.best_rows(design.scores(weights))


def rerank(
    nbest: NBest,
    weights: Weights,
    *,
    sources: Sequence[str] | None = None,
    languages: Languages = None,
    checks: bool = True,
) -> list[str]:
    """The text that ``weights`` choose in each segment, among those that pass the ``checks``."""
    if not isinstance(weights, Mapping):
        raise TypeError("rerank needs Weights; read_weights(path) gives those of a file")
    nbest = passing(shared_as_in(nbest, weights), sources, checks_for(languages, checks))
    nbest, weights = as_linear(nbest, weights)
    return [nbest.texts[row] for row in best_rows(nbest, weights).tolist()]


def rerank_blocks(batches: Iterable[Batch], weights: Weights) -> Iterator[tuple[Segment, str]]:
    """Each segment with its chosen text, for a list that comes in blocks.

    A list may have no rows in a block, so an unmatched weight is an error only at the end.
    """
    seen: dict[str, int] = {}
    for given, segments in batches:
        block, linear = as_linear(shared_as_in(given, weights), weights)
        design = DesignMatrix(block)
        seen |= {**block.features, **design.indicators}
        rows = block.best_rows(design.scores(linear)).tolist()
        yield from zip(segments, (block.texts[row] for row in rows), strict=True)
    if seen:
        _check_known(linear, seen)


def _optimizer(name: str, nbest: NBest) -> Optimizer:
    if (kind := OPTIMIZERS.get(name)) is not KbMira:
        return kind()
    epochs = int(np.clip(_MIRA_VISITS / len(nbest), *_MIRA_EPOCHS))
    runs = 2 if len(nbest.texts) > _LARGE_LIST_ROWS else 4
    step = float(np.clip(_MIRA_STEP_PER_SEGMENT * len(nbest), *_MIRA_STEPS))
    return KbMira(max_step=step, epochs=epochs, runs=runs)


def lists_differ(nbest: NBest) -> bool:
    """Whether the lists that were merged into this one had different features, or none."""
    prefixes = tuple(f"{name}." for name in nbest.origin_names)
    return len(prefixes) > 1 and bool(
        any(name.startswith(prefixes) for name in nbest.features)
        or np.isnan(nbest.values).any()
        or any(_is_plain_output(nbest, nbest.rows_of(name)) for name in nbest.origin_names)
    )


def _is_plain_output(nbest: NBest, rows: np.ndarray) -> bool:
    """One row for a segment and no total, which stays so when features are added."""
    alone = np.diff(nbest.row_segments[rows]).all()
    return bool(len(rows) and alone and not nbest.totals[rows].any())


def _own_choices(nbest: NBest, zeros: Mapping[str, np.ndarray]) -> dict[str, Weights]:
    if len(nbest.origin_names) == 1:  # All rows tie, and so the first wins.
        return {"the list's own choice": Weights(zeros)}
    return {
        f"the choice of {name}": Weights({**zeros, FIRST + name: 1}) for name in nbest.origin_names
    }


def _check_known(weights: Weights, known: Mapping[str, int]) -> None:
    for name in weights:
        if name not in known and name != _UNLISTED:
            listed = ", ".join(other for other in known if not other.startswith(FIRST))
            raise InputError(
                f"the weights name {name}, which the list lacks; it has {listed}",
                remedy="Give the lists the names (NAME=FILE) and features they had in tuning.",
            )
