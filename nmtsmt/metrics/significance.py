"""Confidence intervals and paired tests on statistics that add up over segments.

``statistics`` has the shape (segments, systems, values), and ``score`` takes sums over the first
axis. Random draws are made as in sacreBLEU, so that its seed gives its results.
"""

from collections.abc import Callable, Iterator

import numpy as np

from nmtsmt.core.errors import InputError

Score = Callable[[np.ndarray], np.ndarray]

SEED = 12345
LEVEL = 0.05
RESAMPLES = 1000
TRIALS = {"randomization": 10_000, "bootstrap": RESAMPLES}
TEST_NAMES = {"randomization": "approximate randomisation", "bootstrap": "paired bootstrap"}

_DRAWS_AT_ONCE = 1 << 21
_TIE = 1e-9


def check_test(name: str) -> None:
    """Stop unless ``paired_test`` knows this name."""
    if name not in TRIALS:
        raise InputError(
            f"there is no test called {name!r}", remedy=f"Choose {' or '.join(TRIALS)}."
        )


def intervals(statistics: np.ndarray, score: Score, seed: int = SEED) -> np.ndarray:
    """The two ends of each system's 95% bootstrap interval."""
    ordered = np.sort(_resampled(statistics, score, RESAMPLES, seed), axis=0)
    return ordered[[RESAMPLES // 40, -1 - RESAMPLES // 40]].T


def paired_test(
    test: str, statistics: np.ndarray, score: Score, baseline: int, trials: int, seed: int = SEED
) -> np.ndarray:
    """For each system, the p-value of its difference from system number ``baseline``."""
    sums = statistics.sum(axis=0)
    observed = np.abs(score(sums) - score(sums[baseline]))
    if test == "bootstrap":
        scores = _resampled(statistics, score, trials, seed)
        gaps = np.abs(scores - scores[:, [baseline]])
        gaps -= gaps.mean(axis=0)
    else:
        generator = np.random.default_rng(seed)
        differences = (statistics - statistics[:, [baseline]]).astype(np.float64)
        parts = []
        for size in _chunks(trials, len(statistics)):
            swapped = generator.integers(2, size=(size, len(statistics)), dtype=bool)
            moved = np.tensordot(swapped.astype(np.float64), differences, 1)
            parts.append(np.abs(score(sums - moved) - score(sums[baseline] + moved)))
        gaps = np.concatenate(parts)
    # Unlike in sacreBLEU a tie counts, or a system would differ significantly from itself.
    return ((gaps >= observed - _TIE).sum(axis=0) + 1) / (trials + 1)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjustment, which bounds the chance of any false finding among these comparisons."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def compare(
    test: str, statistics: np.ndarray, score: Score, baseline: int, trials: int, seed: int = SEED
) -> dict[int, dict[str, float]]:
    """``p`` and the adjusted ``p_holm`` for each system's number but the baseline's."""
    others = [system for system in range(statistics.shape[1]) if system != baseline]
    if not others:
        return {}
    plain = paired_test(test, statistics, score, baseline, trials, seed)[others]
    return {
        system: {"p": p, "p_holm": adjusted}
        for system, p, adjusted in zip(others, plain.tolist(), holm(plain).tolist(), strict=True)
    }


def _resampled(statistics: np.ndarray, score: Score, resamples: int, seed: int) -> np.ndarray:
    generator, segments = np.random.default_rng(seed), len(statistics)
    values = statistics.astype(np.float64)
    parts = []
    for size in _chunks(resamples, segments):
        draws = generator.integers(segments, size=(size, segments))
        counts = np.array([np.bincount(row, minlength=segments) for row in draws], np.float64)
        parts.append(score(np.tensordot(counts, values, 1)))
    return np.concatenate(parts)


def _chunks(trials: int, segments: int) -> Iterator[int]:
    """Bits are drawn 32 at a time, so chunks of a multiple of that leave the stream as it is."""
    step = 32 * max(_DRAWS_AT_ONCE // (32 * segments), 1)
    return (min(step, trials - start) for start in range(0, trials, step))
