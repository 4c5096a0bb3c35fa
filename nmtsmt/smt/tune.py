"""The decode-and-tune loop: decode, pool the lists, optimise, and keep the best weights."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_parallel
from nmtsmt.core.manifest import write_manifest
from nmtsmt.core.nbest import NBest
from nmtsmt.core.output import write_bytes
from nmtsmt.core.progress import Progress, silenced
from nmtsmt.core.weights import Weights, write_weights
from nmtsmt.metrics import Bleu, Metric, metric_named
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.ini import UNKNOWN_PENALTY, MosesIni, read_ini
from nmtsmt.smt.tune_settings import TuningSettings
from nmtsmt.tuning import OPTIMIZERS, Problem
from nmtsmt.tuning.problem import normalized
from nmtsmt.tuning.step_size import step_size

logger = logging.getLogger(__name__)

WEIGHTS = "weights"
HISTORY = "tuning.json"
_CHECKPOINTS = "tuning-checkpoints"
_SMALLEST_MOVE = 1e-5
_TRIAL_SENTENCES = 300
_COLLAPSE = 0.8
"""An iteration that scores below this share of the best before it is reported."""

Decode = Callable[[MosesIni, Sequence[str]], NBest]
"""Gives the n-best lists of some sentences under a model's weights."""


@dataclass(frozen=True)
class _Iteration:
    """One decoding of the development set. It is all that a resumed run needs."""

    weights: np.ndarray
    sizes: np.ndarray
    values: np.ndarray
    statistics: np.ndarray
    scores: np.ndarray  # The tuning metric, then BLEU, of the first entries.
    step: np.ndarray = field(default_factory=lambda: np.array(1.0))

    @property
    def first_statistics(self) -> np.ndarray:
        """Those of each sentence's best translation."""
        return self.statistics[np.cumsum(self.sizes) - self.sizes]


def tune_smt(
    ini_path: StrPath,
    source: StrPath,
    reference: StrPath,
    out_dir: StrPath,
    settings: TuningSettings | None = None,
    seed: int = 1,
    threads: int = 1,
    *,
    decode: Decode | None = None,
) -> Weights:
    """Tune on tokenised text, and return the weights whose decoding scored best.

    The model's own weights compete too. ``out_dir`` gets the winner as ``weights``, and every
    iteration's score in ``tuning.json``. An interrupted run resumes after its last iteration.
    ``decode`` replaces the built-in decoder, and is also given samples of the sentences.
    """
    settings = settings or TuningSettings()
    optimizer = OPTIMIZERS.get(settings.optimizer)()
    metric = metric_named(settings.metric, "none")
    pairs = list(read_parallel(source, reference))
    if not any(sentence.strip() for sentence, _ in pairs):
        raise InputError("there is no text to tune on", path=source, remedy="Give some sentences.")
    sentences, references = zip(*pairs, strict=True)
    ini = read_ini(ini_path)
    features, scale = ini.tuneable, _scale(ini)
    trial = slice(None, None, -(-len(sentences) // _TRIAL_SENTENCES))

    def named(vector: np.ndarray) -> Weights:
        return Weights.from_vector(features, scale * vector)

    def translate(vector: np.ndarray, sentences: Sequence[str], nbest: int) -> NBest:
        model = ini.with_weights(named(vector))
        if decode:
            return decode(model, sentences)
        return Decoder(model).decode(sentences, settings.search, nbest, threads=threads)

    def measure(vector: np.ndarray, step: float) -> _Iteration:
        lists = translate(vector, sentences, settings.nbest)
        firsts = [texts[0] for texts in lists.lists()]
        return _Iteration(
            weights=vector,
            sizes=lists.sizes,
            # Single precision hides rounding noise, so that a repeated derivation is recognised.
            values=lists.matrix(features).astype(np.float32),
            statistics=metric.statistics(lists, [references], threads=threads).astype(np.int32),
            scores=np.array([m.corpus_score(firsts, [references]) for m in (metric, Bleu("none"))]),
            step=np.array(step),
        )

    def move(last: _Iteration, goal: np.ndarray) -> tuple[np.ndarray, float]:
        """The weights to decode with next, and what share of the way to ``goal`` they are."""

        def at(step: float) -> np.ndarray:
            return goal if step == 1 else normalized(last.weights + step * (goal - last.weights))

        def score_at(step: float) -> float:
            firsts = [texts[0] for texts in translate(at(step), sentences[trial], 1).lists()]
            return metric.corpus_score(firsts, [references[trial]])

        step = step_size(score_at, metric.score(last.first_statistics[trial].sum(axis=0)))
        return at(step), step

    out = Path(out_dir)
    checkpoints = out / _CHECKPOINTS / _fingerprint(ini, [sentences, references], settings, seed)
    history: list[_Iteration] = []
    progress = Progress("Tuning the phrase-based model", settings.iterations)
    vector, step = normalized(Weights(ini.weights).vector(features)), 1.0
    for number in range(1, settings.iterations + 1):
        checkpoint = checkpoints / f"{number}.npz"
        if not checkpoint.exists():
            with silenced():
                if history:
                    start, problem = history[-1].weights, _pooled_problem(history, metric)
                    own_seed = seed * 1000 + number
                    found = optimizer.optimize(problem, start, seed=own_seed, threads=threads)
                    vector = normalized(found)
                    if np.abs(vector - start).max() < _SMALLEST_MOVE or not vector.any():
                        break
                    vector, step = move(history[-1], vector)
                iteration = measure(vector, step)
            with write_bytes(checkpoint) as stream:
                np.savez(stream, **vars(iteration))
        with np.load(checkpoint) as arrays:
            history.append(_Iteration(**arrays))
        _report_last(history, metric)
        _write_history(out / HISTORY, history, metric, named)
        progress.advance()

    best = _best(history)
    logger.info("Keeping iteration %d: %s", best + 1, _describe(history[best], metric))
    if best == 0 and len(history) > 1:
        message = "Tuning found nothing better than the weights it started from (%s)"
        logger.info(message, _describe(history[0], metric), extra={"news": True})
    weights = Weights(ini.with_weights(named(history[best].weights)).weights)
    write_weights(out / WEIGHTS, weights)
    shutil.rmtree(out / _CHECKPOINTS)
    return weights


def _scale(ini: MosesIni) -> float:
    """The L1 norm to decode with. Beside fixed weights, a new norm would be another model."""
    if all(feature.tuneable or feature.kind == UNKNOWN_PENALTY for feature in ini.features):
        return 1
    return float(np.abs(Weights(ini.weights).vector(ini.tuneable)).sum()) or 1


def _fingerprint(
    ini: MosesIni, texts: Iterable[Sequence[str]], settings: TuningSettings, seed: int
) -> str:
    """Differs between runs that must not resume from each other's checkpoints."""
    files = [f.path.stat() for f in ini.features if f.path is not None and f.path.exists()]
    stamps = [(status.st_size, status.st_mtime_ns) for status in files]
    parts = (ini, stamps, list(texts), settings.model_dump(exclude={"iterations"}), seed)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _pooled_problem(history: Sequence[_Iteration], metric: Metric) -> Problem:
    """Every iteration's lists together. The optimisers skip repeated feature vectors."""
    segments = np.concatenate([np.repeat(np.arange(len(it.sizes)), it.sizes) for it in history])
    order = np.argsort(segments, kind="stable")
    return Problem(
        np.cumsum([0, *np.sum([it.sizes for it in history], axis=0)]),
        np.concatenate([it.values for it in history])[order],
        np.concatenate([it.statistics for it in history])[order],
        metric,
    )


def _best(history: Sequence[_Iteration]) -> int:
    return int(np.argmax([iteration.scores[0] for iteration in history]))


def _scores(iteration: _Iteration, metric: Metric) -> dict[str, float]:
    return dict(zip((metric.name, Bleu.name), iteration.scores.tolist(), strict=True))


def _describe(iteration: _Iteration, metric: Metric) -> str:
    return ", ".join(f"{name} {score:.2f}" for name, score in _scores(iteration, metric).items())


def _report_last(history: Sequence[_Iteration], metric: Metric) -> None:
    last, best = history[-1], history[_best(history)]
    scores = _describe(last, metric)
    logger.info("Tuning iteration %d: %s, step %g", len(history), scores, last.step)
    if last.scores[0] < _COLLAPSE * best.scores[0]:
        logger.warning(
            "tuning fell from %s to %s in iteration %d. The best weights are kept; "
            "more iterations or a larger dev set may give better ones.",
            _describe(best, metric),
            scores,
            len(history),
        )


def _write_history(
    path: Path, history: list[_Iteration], metric: Metric, named: Callable[[np.ndarray], Weights]
) -> None:
    iterations = [
        {
            "iteration": number,
            **_scores(iteration, metric),
            "step": float(iteration.step),
            "hypotheses": int(iteration.sizes.sum()),
            "weights": {name: row.tolist() for name, row in named(iteration.weights).items()},
        }
        for number, iteration in enumerate(history, 1)
    ]
    content = {"metric": metric.name, "best": _best(history) + 1, "iterations": iterations}
    write_manifest(path, "nmtsmt-smt-tuning", 1, content)
