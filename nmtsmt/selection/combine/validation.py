"""Cross-validated results with their uncertainty, and the choice of a mode from them."""

from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest

import numpy as np

from nmtsmt.core.segments import Segment, reference_lines
from nmtsmt.metrics import significance
from nmtsmt.metrics.statistics import Bleu, Chrf
from nmtsmt.selection.combine.report import LABELS, Mode, Result, Score

_RESAMPLES = 1000
# The share of resamples that one result must win for it to be surely better than another.
_SURE = 0.9


def draw_resamples(count: int, seed: int) -> np.ndarray:
    """How often each bootstrap resample has each of so many segments."""
    draws = np.random.default_rng(seed).multinomial(count, [1 / count] * count, _RESAMPLES)
    return draws.astype(np.float64)


def compared(
    pair: np.ndarray, metric: Callable[[np.ndarray], np.ndarray], resamples: np.ndarray
) -> Score:
    """The score of the first of two sets of statistics, and its gain over the second.

    A resample that has no score is passed over.
    """
    ours, theirs = metric(pair.sum(axis=1))
    low, high = np.nanpercentile(np.subtract(*metric(resamples @ pair)), [2.5, 97.5])
    return Score(score=ours, gain=ours - theirs, low=low, high=high)


class Judge:
    """Scores texts against the references, on the same bootstrap resamples of the segments.

    Statistics are a row for each segment, BLEU's and then chrF's. The first outputs are the
    ``systems``' own choices, and only those compete for the best system. Where a system has no
    output, that of ``stand_ins`` is scored, so that the gap does not count as a blank.
    The ``metric`` decides which system is best, and the mode.
    """

    def __init__(
        self,
        segments: Sequence[Segment],
        systems: int,
        tokenizer: str,
        seed: int,
        threads: int,
        stand_ins: Sequence[Segment] = (),
        metric: str = "bleu",
    ) -> None:
        self._systems = systems
        self._references = reference_lines(segments)
        self._bleu, self._chrf, self._threads = Bleu(tokenizer), Chrf(), threads
        self.objective, self._label = {"bleu": self.bleu, "chrf": self.chrf}[metric], LABELS[metric]
        self._resamples = draw_resamples(len(segments), seed)
        self._absent = np.array([[text is None for text in s.outputs] for s in segments])
        self.outputs = self.statistics(list(map(_filled, segments, stand_ins or segments)))
        self.best = int(self.objective(self.outputs.sum(axis=0))[:systems].argmax())

    def statistics(self, lists: Sequence[Sequence[str]]) -> np.ndarray:
        """The statistics of equally many texts for each segment, by segment and text."""
        bleu, chrf = (
            metric.statistics(lists, self._references, threads=self._threads)
            for metric in (self._bleu, self._chrf)
        )
        self._split = bleu.shape[1]
        return np.hstack([bleu, chrf]).astype(np.float64).reshape(len(lists), len(lists[0]), -1)

    def of_systems(self, chosen: np.ndarray | int) -> np.ndarray:
        """The statistics of one system's output, or of a system chosen for each segment."""
        return self.outputs[np.arange(len(self.outputs)), chosen]

    def bleu(self, sums: np.ndarray) -> np.ndarray:
        """The BLEU of each row of summed statistics."""
        return self._bleu.scores(sums[..., : self._split])

    def chrf(self, sums: np.ndarray) -> np.ndarray:
        """The chrF of each row of summed statistics."""
        return self._chrf.scores(sums[..., self._split :])

    def oracle(self) -> np.ndarray:
        """The statistics of each segment's output with the highest sentence BLEU."""
        scores = self._bleu.scores(self.outputs[..., : self._split], sentence=True)
        return self.of_systems(np.where(self._absent, -1, scores).argmax(axis=1))

    def result(self, statistics: np.ndarray) -> Result:
        """The scores of some statistics, and their gains over the best system."""
        pair = np.stack([statistics, self.of_systems(self.best)])
        bleu, chrf = (compared(pair, metric, self._resamples) for metric in (self.bleu, self.chrf))
        return Result(bleu=bleu, chrf=chrf)

    def changes(self, before: np.ndarray, after: np.ndarray) -> dict[str, float]:
        """How the scores change if other outputs are chosen."""
        sums = np.stack([self.of_systems(chosen).sum(axis=0) for chosen in (after, before)])
        return {"bleu": np.subtract(*self.bleu(sums)), "chrf": np.subtract(*self.chrf(sums))}

    def _is_clearly_best(self) -> bool:
        """Whether ``evaluate`` finds the best system significantly better than each other one."""
        test, outputs = "randomization", self.outputs[:, : self._systems]
        trials = significance.TRIALS[test]
        found = significance.compare(test, outputs, self.objective, self.best, trials)
        return all(result["p_holm"] < significance.LEVEL for result in found.values())

    def _surely_beats(self, ours: np.ndarray, theirs: np.ndarray) -> bool:
        wins = self.objective(self._resamples @ ours) > self.objective(self._resamples @ theirs)
        return bool(wins.mean() >= _SURE)

    def choose_mode(
        self, held_out: Mapping[Mode, np.ndarray], fold_best: np.ndarray
    ) -> tuple[Mode, str]:
        """The mode to use, and why. ``fold_best`` is the best system outside each segment's fold.

        A system that surely beats all the others is a safe choice, and only a sure gain replaces
        it. Otherwise the leader owes part of its lead to luck, so it too is chosen fold by fold.
        """
        scores = {mode: self.objective(rows.sum(axis=0)) for mode, rows in held_out.items()}
        mode = max(scores, key=scores.__getitem__)

        def alone(chosen: np.ndarray | int) -> np.ndarray:
            absent = self._absent[np.arange(len(self._absent)), chosen]
            return np.where(absent[:, None], held_out["selection"], self.of_systems(chosen))

        best = alone(self.best)
        others = (alone(n) for n in range(self._systems) if n != self.best)
        rivals = (other for other in others if not np.array_equal(other, best))
        if self._surely_beats(held_out[mode], best):
            return mode, f"it has the highest held-out {self._label}"
        if all(self._surely_beats(best, rival) for rival in rivals):
            if self._is_clearly_best():
                standing = "it is clearly the best system"
            else:
                standing = "it leads, though not significantly over every other system"
            return "best", f"{standing}, and combining shows no sure gain over it"
        lead = scores[mode] - self.objective(best.sum(axis=0))
        fair_lead = scores[mode] - self.objective(alone(fold_best).sum(axis=0))
        if fair_lead > 0 and lead > 0:
            return mode, f"it has the highest held-out {self._label}, though its gain may be chance"
        if fair_lead > 0:
            return mode, (
                f"it is {abs(lead):.2f} {self._label} below the best system, but which system is "
                f"best is not clear, and it is {fair_lead:.2f} above the one that each fold would "
                "choose"
            )
        return "best", "combining does not beat it on held-out segments"


def _filled(segment: Segment, stand_in: Segment) -> list[str]:
    """The outputs. One that is absent has its stand-in, or else the first that is there."""
    first = next((text for text in segment.outputs if text is not None), "")
    pairs = zip_longest(segment.outputs, stand_in.outputs)
    return [next(text for text in (*pair, first) if text is not None) for pair in pairs]
