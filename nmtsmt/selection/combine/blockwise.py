"""What the selectors that choose from a shortlist share."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nmtsmt.core.nbest import NBest
from nmtsmt.core.segments import Segment, side_by_side
from nmtsmt.selection.base import Selector
from nmtsmt.selection.combine.decision import Piece
from nmtsmt.selection.combine.shortlist import Shortlist
from nmtsmt.selection.merge import text_groups

BLOCK_SEGMENTS = 500


class Decision(NamedTuple):
    """A block's shortlist, the priorities of all its rows, and the shortlisted ones' gains.

    ``results`` has each segment's selected output and the pieces of its text; none if it is blank.
    """

    taken: Shortlist
    depths: Mapping[str, int]
    priorities: np.ndarray
    gains: np.ndarray
    results: Iterator[tuple[int, list[Piece]]]


def whole_piece(segment: Segment, output: int) -> list[Piece]:
    """An output as it is. A blank source gets no text."""
    text = segment.outputs[output] or ""
    blank_source = segment.source is not None and not segment.source.strip()
    return [Piece(output, text)] if text.strip() and not blank_source else []


class ShortlistSelector(Selector):
    """Decides block by block. Recipes and ``combine`` both decide here."""

    @abstractmethod
    def decide(self, nbest: NBest, segments: Sequence[Segment]) -> Decision:
        """The decision for one block."""

    def select(self, nbest: NBest, sources: Sequence[str]) -> list[int | str]:
        choices: list[int | str] = []
        for first_row, decision in self._blocks(nbest, sources):
            results = zip(decision.taken.rows.tolist(), decision.results, strict=True)
            for rows, (output, pieces) in results:
                text, row = "".join(piece.text for piece in pieces), first_row + rows[output]
                choices.append(row if rows[output] >= 0 and nbest.texts[row] == text else text)
        return choices

    def rank(self, nbest: NBest, sources: Sequence[str]) -> np.ndarray:
        """A shortlisted text's highest gain. The other rows follow, by their priority."""
        groups, scores = text_groups(nbest), np.full(len(nbest.texts), np.nan)
        priorities = [np.empty(0)]
        for first_row, decision in self._blocks(nbest, sources):
            known = np.isfinite(decision.gains)
            rows = first_row + decision.taken.rows[known]
            np.fmax.at(scores, groups[rows], decision.gains[known])
            priorities.append(decision.priorities)
        scores, segments, lowest = scores[groups], nbest.row_segments, np.zeros(len(nbest))
        np.fmin.at(lowest, segments, scores)
        others = lowest[segments] - 2 + np.arctan(np.concatenate(priorities))
        return np.where(np.isnan(scores), others, scores)

    def _blocks(self, nbest: NBest, sources: Sequence[str]) -> Iterator[tuple[int, Decision]]:
        for start in range(0, len(nbest), BLOCK_SEGMENTS):
            stop = start + BLOCK_SEGMENTS
            segments = side_by_side({}, sources[start:stop])
            yield int(nbest.offsets[start]), self.decide(nbest.block(start, stop), segments)
