"""Learned selection and fusion, as a selector. Recipes and ``combine`` both decide here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.core.segments import Segment, side_by_side
from nmtsmt.metrics.statistics import References
from nmtsmt.selection.base import Selector
from nmtsmt.selection.combine.decision import Decider, Piece
from nmtsmt.selection.combine.fitting import fit_model, usable_segments
from nmtsmt.selection.combine.ngrams import NgramTable
from nmtsmt.selection.combine.posterior import Posterior
from nmtsmt.selection.combine.shortlist import output_origins, regressors, shortlist
from nmtsmt.selection.combine.stored import StoredModel
from nmtsmt.selection.merge import text_groups

BLOCK_SEGMENTS = 500


class Weighed(NamedTuple):
    """A block's shortlisted rows, their n-grams and gains, and the priorities of all its rows."""

    rows: np.ndarray
    table: NgramTable
    decider: Decider
    priorities: np.ndarray


@dataclass(eq=False)
class LearnedSelector(Selector):
    """Chooses by each n-gram's probability of being in the reference; may ``fuse`` rows too."""

    fuse: bool = False
    fitted: StoredModel | None = None
    target_language: str | None = None
    seed: int = 0
    threads: int = 1

    def fit(self, nbest: NBest, sources: Sequence[str], references: References) -> dict[str, Any]:
        usable = usable_segments(nbest, side_by_side({}, sources, references))
        self.fitted, _ = fit_model(
            *usable,
            self.target_language or "",
            fuse=self.fuse,
            store_words=self.fuse,
            seed=self.seed,
            threads=self.threads,
        )
        vars(self).pop("_posterior", None)
        return {"fitted": self.fitted.model_dump(mode="json")}

    def select(self, nbest: NBest, sources: Sequence[str]) -> list[int | str]:
        choices: list[int | str] = []
        for first_row, weighed in self._blocks(nbest, sources):
            decided = self.decide(weighed, self._model.function_words)
            for rows, (output, pieces) in zip(weighed.rows.tolist(), decided, strict=True):
                text, row = "".join(piece.text for piece in pieces), first_row + rows[output]
                choices.append(row if rows[output] >= 0 and nbest.texts[row] == text else text)
        return choices

    def rank(self, nbest: NBest, sources: Sequence[str]) -> np.ndarray:
        """A shortlisted text's gain. The other rows follow, by their priority."""
        groups, scores = text_groups(nbest), np.full(len(nbest.texts), np.nan)
        priorities = [np.empty(0)]
        for first_row, weighed in self._blocks(nbest, sources):
            gains = weighed.decider.gains(self._model.token_cost)
            known = np.isfinite(gains)
            scores[groups[first_row + weighed.rows[known]]] = gains[known]
            priorities.append(weighed.priorities)
        scores, segments, lowest = scores[groups], nbest.row_segments, np.zeros(len(nbest))
        np.fmin.at(lowest, segments, scores)
        others = lowest[segments] - 2 + np.arctan(np.concatenate(priorities))
        return np.where(np.isnan(scores), others, scores)

    @property
    def output_names(self) -> list[str]:
        """The origin of each of a shortlist's outputs."""
        names = list(self._model.depths)
        return [names[origin] for origin in output_origins(self._model.depths)]

    def weigh(self, nbest: NBest, segments: Sequence[Segment]) -> Weighed:
        """The evidence about one block."""
        model = self._model
        inputs = regressors(nbest, list(model.score_scales))
        priorities = (inputs * model.priority_weights).sum(axis=1)
        taken = shortlist(nbest, segments, model.depths, priorities)
        table = NgramTable(taken.segments, model.report.tokenizer, taken.scores, taken.voters)
        probabilities = self._posterior.predict(table, np.arange(len(table)))
        decider = Decider(table, probabilities, np.array(model.order_weights), model.best)
        return Weighed(taken.rows, table, decider, priorities)

    def decide(
        self, weighed: Weighed, function_words: Sequence[str] | None
    ) -> Iterator[tuple[int, list[Piece]]]:
        """Each segment's selected output and the pieces of its result; none if that is blank.

        Fusion's safeguards need the ``function_words``, so without them this only selects.
        """
        model, table, fusion = self._model, weighed.table, None
        report, decider = model.report, weighed.decider
        chosen = decider.select(model.token_cost)
        if report.mode == "best":
            chosen[table.lengths[:, model.best] > 0] = model.best
        elif report.mode == "fusion" and function_words is not None:
            fusion = decider.fuse(model.token_cost, function_words, report.tokenizer, self.threads)
        for index, output in enumerate(chosen.tolist()):
            segment = table.segments[index]
            blank_source = segment.source is not None and not segment.source.strip()
            if blank_source or not table.lengths[index, output]:
                yield output, []
            else:
                whole = [Piece(output, segment.outputs[output])]
                yield output, fusion.pieces(index) if fusion else whole

    def _blocks(self, nbest: NBest, sources: Sequence[str]) -> Iterator[tuple[int, Weighed]]:
        for start in range(0, len(nbest), BLOCK_SEGMENTS):
            stop = start + BLOCK_SEGMENTS
            segments = side_by_side({}, sources[start:stop])
            yield int(nbest.offsets[start]), self.weigh(nbest.block(start, stop), segments)

    @property
    def _model(self) -> StoredModel:
        if self.fitted is None:
            raise InputError("the learned selector is not fitted", remedy="Fit it on a tuning set.")
        return self.fitted

    @cached_property
    def _posterior(self) -> Posterior:
        return self._model.posterior()
