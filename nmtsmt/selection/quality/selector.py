"""Selection by predicted errors, as a selector."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from nmtsmt.core.nbest import NBest
from nmtsmt.core.segments import Segment, side_by_side
from nmtsmt.metrics.statistics import References
from nmtsmt.selection.combine.blockwise import (
    BLOCK_SEGMENTS,
    Decision,
    ShortlistSelector,
    whole_piece,
)
from nmtsmt.selection.combine.fitting import fit_model
from nmtsmt.selection.combine.sample import usable_segments
from nmtsmt.selection.combine.selector import LearnedSelector
from nmtsmt.selection.combine.shortlist import choose_depths, list_ranks, shortlist
from nmtsmt.selection.quality.confidence import confidences, doubts
from nmtsmt.selection.quality.evidence import Evidence
from nmtsmt.selection.quality.fitting import fit_quality
from nmtsmt.selection.quality.inputs import ExpectedBleu, Inputs, Scales
from nmtsmt.selection.quality.prior import Prior, built_in_prior
from nmtsmt.selection.quality.stored import QualityModel
from nmtsmt.selection.quality.weights import fit_weights


@dataclass(eq=False)
class QualitySelector(ShortlistSelector):
    """Chooses the output in which people would find the fewest errors.

    Until it is fitted, it has the prior and what each block shows of the systems and scores.
    """

    fitted: QualityModel | None = None
    target_language: str | None = None
    seed: int = 0
    threads: int = 1
    prior: Prior = field(default_factory=built_in_prior, init=False)
    _previous: tuple[NBest, Sequence[Segment]] | None = field(default=None, init=False)

    def fit(self, nbest: NBest, sources: Sequence[str], references: References) -> dict[str, Any]:
        nbest, segments, _ = usable_segments(nbest, side_by_side({}, sources, references))
        options: dict[str, Any] = {"seed": self.seed, "threads": self.threads}
        language = self.target_language or ""
        trial = fit_model(nbest, segments, language, fuse=False, store_words=False, **options)
        self.fitted, _ = fit_quality(nbest, segments, trial, None, self.prior, self.seed)
        vars(self).pop("_ngrams", None)
        return {"fitted": self.fitted.model_dump(mode="json")}

    def decide(self, nbest: NBest, segments: Sequence[Segment]) -> Decision:
        model, expected, priorities = self.fitted, None, -list_ranks(nbest)
        depths = model.depths if model else choose_depths(nbest)
        if model and model.ngrams:
            taken, table, decider, priorities = self._ngrams.weigh(nbest, segments)
            expected = ExpectedBleu(decider.gains(model.ngrams.token_cost), table.lengths)
        else:
            taken = shortlist(nbest, segments, depths, priorities)
        evidence = Evidence(taken, depths)
        if model:
            inputs = Inputs(evidence, model.scales, expected)
            costs = inputs.costs(inputs.vector(model.weights))
        else:
            costs = self._unfitted_costs(evidence, nbest, segments)
        chosen = enumerate(costs.argmin(axis=1).tolist())
        results = ((output, whole_piece(taken.segments[n], output)) for n, output in chosen)
        return Decision(taken, depths, priorities, -costs, results)

    def _unfitted_costs(
        self, evidence: Evidence, nbest: NBest, segments: Sequence[Segment]
    ) -> np.ndarray:
        """A short last block shows too little, so the one before it joins in."""
        seen, previous, self._previous = evidence, self._previous, (nbest, segments)
        if previous and len(nbest) < len(previous[0]) == BLOCK_SEGMENTS:
            both = NBest.concatenate([previous[0], nbest])
            depths = choose_depths(both)
            taken = shortlist(both, [*previous[1], *segments], depths, -list_ranks(both))
            seen = Evidence(taken, depths)
        inputs = Inputs(seen, scales := Scales.of(seen))
        weights = dict(zip(inputs.names, fit_weights(seen, inputs, self.prior), strict=True))
        inputs = inputs if seen is evidence else Inputs(evidence, scales)
        return inputs.costs(inputs.vector(weights))

    @cached_property
    def _ngrams(self) -> LearnedSelector:
        ngrams = self.fitted.ngrams if self.fitted else None
        return LearnedSelector(fitted=ngrams, threads=self.threads)


def confidence_in(
    decision: Decision, chosen: np.ndarray, by_quality: bool, prior: Prior
) -> np.ndarray:
    """The confidence in each segment's ``chosen`` output, whichever selector decided."""
    evidence, costs = Evidence(decision.taken, decision.depths), -decision.gains
    if not by_quality:
        inputs = Inputs(evidence, Scales.of(evidence))
        costs = inputs.costs(inputs.vector(prior.without_references))
    found = confidences(doubts(evidence, chosen, costs), prior.confidence)
    for index, segment in enumerate(evidence.segments):
        if not whole_piece(segment, chosen[index]):  # A blank is right only for a blank source.
            found[index] = not (segment.source or "").strip()
    return found
