"""Cross-validated results with their uncertainty, and the choice of a mode from them."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from nmtsmt.core.segments import Segment, reference_lines
from nmtsmt.metrics.statistics import Bleu, Chrf

Mode = Literal["best", "selection", "fusion"]

_RESAMPLES = 1000
# The share of resamples that one result must win for it to be surely better than another.
_SURE = 0.9


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Score(_Record):
    """A corpus score, its gain over the best system, and that gain's 95% interval."""

    score: float
    gain: float
    low: float
    high: float


class Result(_Record):
    """How one way of translating did."""

    bleu: Score
    chrf: Score


class SystemResult(Result):
    """``weight`` is what its vote adds to an n-gram's probability; ``chosen`` is a share."""

    weight: float
    chosen: float


class FitReport(_Record):
    """What ``fit`` found. ``methods`` has selection, fusion if it was asked for, and the oracle."""

    segments: int
    folds: int
    tokenizer: Annotated[str, Field(pattern="^(13a|zh|char|ja-mecab|ko-mecab)$")]
    best_system: str
    mode: Mode
    reason: str
    systems: dict[str, SystemResult]
    methods: dict[str, Result]

    def __str__(self) -> str:
        width = max(map(len, [*self.systems, *self.methods])) + 2
        lines = [f"{'System':<{width}}{'BLEU':>6}{'chrF':>7}{'Weight':>8}{'Chosen':>8}"]
        for name, system in sorted(self.systems.items(), key=lambda item: -item[1].bleu.score):
            lines.append(
                f"{name:<{width}}{system.bleu.score:6.2f}{system.chrf.score:7.2f}"
                f"{system.weight:8.3f}{system.chosen:8.0%}"
            )
        lines += [
            "",
            f"Held out ({self.folds} folds of {self.segments} segments, BLEU tokeniser "
            f"{self.tokenizer}), with gains over {self.best_system} and 95% intervals:",
            f"{'':<{width}}{'BLEU':>6}{'chrF':>7}  {'BLEU gain':<26}chrF gain",
        ]
        for name, method in self.methods.items():
            bleu, chrf = (
                f"{s.gain:+.2f} [{s.low:+.2f}, {s.high:+.2f}]" for s in (method.bleu, method.chrf)
            )
            scores = f"{method.bleu.score:6.2f}{method.chrf.score:7.2f}"
            lines.append(f"{name:<{width}}{scores}  {bleu:<26}{chrf}")
        using = self.best_system if self.mode == "best" else self.mode
        return "\n".join([*lines, "", f"Using {using}: {self.reason}."])


class Judge:
    """Scores texts against the references, on the same bootstrap resamples of the segments.

    Statistics are a row for each segment, BLEU's and then chrF's. The first outputs are the
    ``systems``' own choices, and only those compete for the best system. Where a system has no
    output, that of ``stand_ins`` is scored, so that the gap does not count as a blank.
    """

    def __init__(
        self,
        segments: Sequence[Segment],
        systems: int,
        tokenizer: str,
        seed: int,
        threads: int,
        stand_ins: Sequence[Segment] = (),
    ) -> None:
        self._systems = systems
        self._references = reference_lines(segments)
        self._bleu, self._chrf, self._threads = Bleu(tokenizer), Chrf(), threads
        count = len(segments)
        draws = np.random.default_rng(seed).multinomial(count, [1 / count] * count, _RESAMPLES)
        self._resamples = draws.astype(np.float64)
        self._absent = np.array([[text is None for text in s.outputs] for s in segments])
        self.outputs = self.statistics(list(map(_filled, segments, stand_ins or segments)))
        self.best = int(self.bleu(self.outputs.sum(axis=0))[:systems].argmax())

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
        scores = {}
        for name, metric in (("bleu", self.bleu), ("chrf", self.chrf)):
            ours, theirs = metric(pair.sum(axis=1))
            gains = np.subtract(*metric(self._resamples @ pair))
            low, high = np.percentile(gains, [2.5, 97.5])
            scores[name] = Score(score=ours, gain=ours - theirs, low=low, high=high)
        return Result(**scores)

    def _surely_beats(self, ours: np.ndarray, theirs: np.ndarray) -> bool:
        wins = self.bleu(self._resamples @ ours) > self.bleu(self._resamples @ theirs)
        return bool(wins.mean() >= _SURE)

    def choose_mode(
        self, held_out: Mapping[Mode, np.ndarray], fold_best: np.ndarray
    ) -> tuple[Mode, str]:
        """The mode to use, and why. ``fold_best`` is the best system outside each segment's fold.

        A system that surely beats all the others is a safe choice, and only a sure gain replaces
        it. Otherwise the leader owes part of its lead to luck, so it too is chosen fold by fold.
        """
        scores = {mode: self.bleu(rows.sum(axis=0)) for mode, rows in held_out.items()}
        mode = max(scores, key=scores.__getitem__)

        def alone(chosen: np.ndarray | int) -> np.ndarray:
            absent = self._absent[np.arange(len(self._absent)), chosen]
            return np.where(absent[:, None], held_out["selection"], self.of_systems(chosen))

        best = alone(self.best)
        others = (alone(n) for n in range(self._systems) if n != self.best)
        rivals = (other for other in others if not np.array_equal(other, best))
        if self._surely_beats(held_out[mode], best):
            return mode, "it has the highest held-out BLEU"
        if all(self._surely_beats(best, rival) for rival in rivals):
            return "best", "it is clearly the best system, and combining shows no sure gain over it"
        lead = scores[mode] - self.bleu(best.sum(axis=0))
        fair_lead = scores[mode] - self.bleu(alone(fold_best).sum(axis=0))
        if fair_lead > 0 and lead > 0:
            return mode, "it has the highest held-out BLEU, though its gain may be chance"
        if fair_lead > 0:
            return mode, (
                f"it is {abs(lead):.2f} BLEU below the best system, but which system is best is "
                f"not clear, and it is {fair_lead:.2f} above the one that each fold would choose"
            )
        return "best", "combining does not beat it on held-out segments"


def _filled(segment: Segment, stand_in: Segment) -> list[str]:
    """The outputs. One that is absent has its stand-in, or else the first that is there."""
    first = next((text for text in segment.outputs if text is not None), "")
    pairs = zip_longest(segment.outputs, stand_in.outputs)
    return [next(text for text in (*pair, first) if text is not None) for pair in pairs]
