"""Selection and fusion for BLEU or chrF, as a selector."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.core.segments import Segment, side_by_side
from nmtsmt.metrics.statistics import References
from nmtsmt.selection.combine.blockwise import Decision, ShortlistSelector, whole_piece
from nmtsmt.selection.combine.decision import Decider, Piece
from nmtsmt.selection.combine.fitting import fit_model
from nmtsmt.selection.combine.ngrams import NgramTable
from nmtsmt.selection.combine.posterior import Posterior, find_frequent_words
from nmtsmt.selection.combine.sample import usable_segments
from nmtsmt.selection.combine.shortlist import Shortlist, regressors, shortlist
from nmtsmt.selection.combine.stored import StoredModel

logger = logging.getLogger(__name__)

# Fewer segments do not show which words are function words, and fusion's safeguards need those.
_FUSION_SEGMENTS = 50


class Weighed(NamedTuple):
    """A block's shortlist, its n-grams and gains, and the priorities of all its rows."""

    taken: Shortlist
    table: NgramTable
    decider: Decider
    priorities: np.ndarray


@dataclass(eq=False)
class LearnedSelector(ShortlistSelector):
    """Chooses by each n-gram's probability of being in the reference; may ``fuse`` rows too.

    If the model has no function words for fusion, those of the first block serve.
    """

    fuse: bool = False
    metric: Literal["bleu", "chrf"] = "bleu"
    fitted: StoredModel | None = None
    target_language: str | None = None
    seed: int = 0
    threads: int = 1
    _found_words: list[list[str] | None] = field(default_factory=list, init=False)

    def fit(self, nbest: NBest, sources: Sequence[str], references: References) -> dict[str, Any]:
        nbest, segments, _ = usable_segments(nbest, side_by_side({}, sources, references))
        self.fitted = fit_model(
            nbest,
            segments,
            self.target_language or "",
            metric=self.metric,
            fuse=self.fuse,
            store_words=self.fuse,
            seed=self.seed,
            threads=self.threads,
        ).model
        vars(self).pop("_posterior", None)
        return {"fitted": self.fitted.model_dump(mode="json")}

    def weigh(self, nbest: NBest, segments: Sequence[Segment]) -> Weighed:
        """The evidence about one block."""
        model = self._model
        inputs = regressors(nbest, list(model.score_scales))
        priorities = (inputs * model.priority_weights).sum(axis=1)
        taken = shortlist(nbest, segments, model.depths, priorities)
        table = NgramTable(taken.segments, model.report.tokenizer, taken.scores, taken.voters)
        probabilities = self._posterior.predict(table, np.arange(len(table)))
        decider = Decider(table, probabilities, np.array(model.order_weights), model.best)
        return Weighed(taken, table, decider, priorities)

    def decide(self, nbest: NBest, segments: Sequence[Segment]) -> Decision:
        model, (taken, table, decider, priorities) = self._model, self.weigh(nbest, segments)
        gains = decider.gains(model.token_cost)
        return Decision(taken, model.depths, priorities, gains, self._results(table, decider))

    def _results(self, table: NgramTable, decider: Decider) -> Iterator[tuple[int, list[Piece]]]:
        model, fusion = self._model, None
        chosen = decider.select(model.token_cost)
        if model.report.mode == "best":
            chosen[table.lengths[:, model.best] > 0] = model.best
        elif model.report.mode == "fusion" and (words := self._function_words(table)) is not None:
            fusion = decider.fuse(model.token_cost, words, model.report.tokenizer, self.threads)
        for index, output in enumerate(chosen.tolist()):
            whole = whole_piece(table.segments[index], output)
            yield output, fusion.pieces(index) if fusion and whole else whole

    def _function_words(self, table: NgramTable) -> list[str] | None:
        if self._model.function_words is not None:
            return self._model.function_words
        if not self._found_words:
            enough = len(table.segments) >= _FUSION_SEGMENTS
            self._found_words.append(find_frequent_words(table) if enough else None)
            if not enough:
                logger.warning(
                    "selecting without fusion, which needs %d segments to tell function words from "
                    "others. Give more at once, or fit with --remember.",
                    _FUSION_SEGMENTS,
                )
        return self._found_words[0]

    @property
    def _model(self) -> StoredModel:
        if self.fitted is None:
            raise InputError("the learned selector is not fitted", remedy="Fit it on a tuning set.")
        return self.fitted

    @cached_property
    def _posterior(self) -> Posterior:
        return self._model.posterior()
