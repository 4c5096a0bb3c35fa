"""Named signs of errors in each output, from its source and its peers. They need no language."""

from collections.abc import Mapping

import numpy as np

from nmtsmt.checks.characters import Mark
from nmtsmt.checks.texts import Texts
from nmtsmt.metrics.pairwise import pairwise_scores
from nmtsmt.selection.combine.shortlist import Shortlist, output_origins
from nmtsmt.selection.quality.words import WordTable

Measures = dict[str, np.ndarray]
"""Named arrays with a row for each segment and a column for each output."""

BY_PEERS = ("disagreement", "words of its own", "missing words", "other numbers", "repeated words")
"""The faults that an output has by differing from its peers."""

# To this power, chrF is about the chance that two texts have the same errors.
_KINSHIP_POWER = 8


class Evidence:
    """A shortlist's outputs, compared with each other, the source and any references.

    ``eligible`` outputs may be chosen, and ``present`` ones also include those that only vote.
    An output's peers are the other systems, or the other rows of a lone list.
    """

    def __init__(self, taken: Shortlist, depths: Mapping[str, int]) -> None:
        self.systems, self.origins = list(depths), output_origins(depths)
        self.scores, self.segments = taken.scores, taken.segments
        width = len(self.origins)
        texts = [
            [taken.voters.get((n, k), text or "") for k, text in enumerate(segment.outputs)]
            for n, segment in enumerate(taken.segments)
        ]
        self.present = np.array([[bool(text.strip()) for text in own] for own in texts])
        self.eligible = self.present & (taken.rows >= 0)
        sources = [segment.source or "" for segment in taken.segments]
        lists = [
            [*own, source, *segment.references]
            for own, source, segment in zip(texts, sources, taken.segments, strict=True)
        ]
        chrf = np.array([pairwise_scores(own) / 100 for own in lists], np.float32)
        self._likeness, self._to_source = chrf[:, :width, :width], chrf[:, :width, width]
        self.to_references = chrf[:, :width, width + 1 :]
        self._words = words = WordTable(lists)
        self._held, self._in_source = words.held[:, :width], words.held[:, width]
        self.lengths = words.total(self._held)

        letters = Texts(texts, sources)
        rows = letters.of_row.reshape(-1, width)
        self.sizes, self.source_sizes = letters.size[rows], letters.size[letters.offsets[1:] - 1]
        asked = letters.questions != letters.questions[letters.source]
        self._other_questions = asked[rows] & (self.source_sizes > 0)[:, None]
        self.ends_with_stop = letters.gaps_with(Mark.STOP, letters.gap_is_last)[rows] > 0
        self._lower_start = np.array([[text[:1].islower() for text in own] for own in texts])

        # A list has one vote, however many of its rows take part.
        voters = self.origins if len(depths) > 1 else np.arange(width)
        shares = 1 / np.bincount(voters)[voters]
        self._peers = ((voters[:, None] != voters) * shares[:, None]).astype(np.float32)
        self._near = np.maximum(self._likeness**_KINSHIP_POWER, np.eye(width, dtype=np.float32))

    def faults(self, present: np.ndarray | None = None) -> Measures:
        """Measures that are higher where errors are likelier, as if only these were ``present``."""
        present = self.present if present is None else present
        words, held, segment = self._words, self._held, self._words.segment
        votes = present.astype(np.float32) @ self._peers
        alone, votes = votes == 0, votes.clip(1e-6)
        agreement = (self._likeness * self._peers.T * present[:, None]).sum(axis=2) / votes
        support = (held & present[segment]).astype(np.float32) @ self._peers / votes[segment]
        unsupported, missing = held * (1 - support), ~held * support
        usual = mean_of(self.lengths, present) + 2
        median = np.ma.median(np.ma.array(self.sizes, mask=~present), axis=1).filled(0)[:, None]

        def share(values: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
            return (words.total(values, among) / usual).clip(0, 1)

        numbers = share(unsupported, words.is_number & ~self._in_source)
        numbers += share(missing, words.is_number)
        return {
            "disagreement": np.where(alone, np.nan, 1 - agreement),
            "words of its own": np.where(alone, np.nan, share(held & (support == 0))),
            "missing words": share(missing),
            "shortness": np.log((median + 5) / (self.sizes + 5)).clip(0, 0.5),
            "untranslated words": np.sqrt(share(held, self._in_source & words.is_lower)),
            "likeness to the source": self._to_source,
            "other numbers": np.sqrt(numbers),
            "repeated words": np.sqrt(share(unsupported, words.is_repeat)),
            "other question marks": self._other_questions,
            "lower-case start": self._lower_start,
        }

    def against_references(self) -> tuple[np.ndarray, np.ndarray]:
        """Each output's chrF and its share of the references' words, both times their length."""
        references = self._words.held[:, len(self.origins) + 1 :].mean(axis=1, keepdims=True)
        chrf = self.to_references.mean(axis=2) * self._words.total(references)
        return chrf, self._words.total(self._held * references)

    def distances(self, among: np.ndarray) -> np.ndarray:
        """One less the mean chrF of each two systems' first rows, in some segments."""
        count = len(self.systems)
        present = self.present[among, :count]
        both = present[:, :, None] & present[:, None] & ~np.eye(count, dtype=bool)
        sums = ((1 - self._likeness[among, :count, :count]) * both).sum(axis=0)
        return np.where(both.any(axis=0), sums / both.sum(axis=0).clip(1), 1 - np.eye(count))

    def kinship(self, present: np.ndarray | None = None) -> np.ndarray:
        """By segment and output, each system's share in it: its own, and those of like texts."""
        present = self.present if present is None else present
        depths = np.bincount(self.origins)
        members = (self.origins[:, None] == np.arange(len(depths))) / depths
        shares = (self._near * present[:, None]) @ members
        return shares / shares.sum(axis=2, keepdims=True).clip(1e-9)


def mean_of(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each segment's mean over the outputs in a mask, as a column; 0 if there are none."""
    among = among.reshape(among.shape + (1,) * (values.ndim - among.ndim))
    sums = np.where(among, values, 0).sum(axis=1, keepdims=True)
    return sums / among.sum(axis=1, keepdims=True).clip(1)


def centred(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Values less their segment's mean. Those outside the mask, and NaN, count as average."""
    known = among.reshape(among.shape + (1,) * (values.ndim - among.ndim)) & ~np.isnan(values)
    return np.where(known, values - mean_of(values, known), 0.0)
