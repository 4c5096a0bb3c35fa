"""Named measures of how far a text departs from its peers and its source, for ``networks``."""

from typing import NamedTuple

import numpy as np

from nmtsmt.checks._letters import medians
from nmtsmt.checks.characters import LETTER, Mark
from nmtsmt.checks.overlap import Overlap
from nmtsmt.checks.peers import SEATS, Peers
from nmtsmt.checks.texts import Texts

_PARTING = (Mark.STOP, Mark.COLON, Mark.BREAK, Mark.BRACKET, Mark.DASH, Mark.MARKUP, Mark.QUOTE)
_SHORTEST_ADDITION = 6


class Cases(NamedTuple):
    """A row of ``measures`` for each way in which one of the texts ``text`` may be at fault."""

    text: np.ndarray
    measures: dict[str, np.ndarray]


class Evidence:
    """The source counts as one more peer for sizes and punctuation.

    ``low`` and ``high`` are the two medians of those sizes, between which any size is usual.
    """

    def __init__(self, texts: Texts, peers: Peers, overlap: Overlap) -> None:
        self._texts, self._peers, self._overlap = texts, peers, overlap
        self._others = np.vstack([peers.of.T, texts.source]).T
        self._counted = np.vstack([peers.counted.T, texts.size[texts.source] > 0]).T
        self._witnesses = self._counted.sum(axis=1)
        self.low, self.high = self.usual(texts.size)
        self.excess = self._excess(texts.size, self.low, self.high)
        source = np.where(self._counted[:, -1], texts.size[texts.source], self.high)
        self._source_size = source
        self._source_excess = self._excess(texts.size, source, source)

        own, theirs = np.maximum(texts.counts, 1), np.maximum(texts.counts[peers.of], 1)
        shared = overlap.shared[:, :SEATS]
        self.from_source = overlap.shared[:, SEATS] / own
        self._precision = peers.mean(shared) / own
        self._recall = peers.mean(np.minimum(shared / theirs, 1))
        self._likeness = peers.medians(shared / np.maximum(own[:, None], theirs))[1]
        self._agreement = peers.medians(self._likeness)[1]
        self._support = overlap.supported(texts.starts[:-1], texts.starts[1:]) / own
        self.unsupported = texts.size * (1 - self._support)
        every = np.arange(len(texts))
        self._head = overlap.like_edge(every, texts.starts[:-1], end=False)
        self._tail = overlap.like_edge(every, texts.starts[1:], end=True)

        ends = texts.gaps_with(Mark.STOP, texts.gap_is_last)
        self._ending = ends - self._share(ends[self._others] > 0)
        self._counts = {mark: texts.gaps_with(mark) for mark in _PARTING}
        self._counts[Mark.STOP] -= ends
        self._more = {m: self._share(n[:, None] > n[self._others]) for m, n in self._counts.items()}
        self._judged = (peers.count > 0) & (texts.counts > 0) & ~texts.is_source
        self._ends = ends
        self._whole = {
            "peers": np.log1p(peers.count),
            "has a twin": peers.twins > 0,
            "has a source": self._counted[:, -1],
            "usual size": np.log1p(self.high),
            "wide letters": texts.size / own,
            "excess": np.arcsinh(self.excess),
            "excess over the source": np.arcsinh(self._source_excess),
            "precision": np.sqrt(self._precision),
            "recall": np.sqrt(self._recall),
            "peers agree": np.sqrt(self._agreement),
            "starts like a peer": np.sqrt(self._head),
            "ends like a peer": np.sqrt(self._tail),
            "ending": self._ending,
            "questions": self._other(texts.questions),
            "exclamations": self._other(texts.exclamations),
        }

    def usual(self, values: np.ndarray) -> np.ndarray:
        """The lower and the upper median of a value among each text's peers and source."""
        return medians(values.astype(np.float64)[self._others], self._counted)

    def unrelated(self) -> Cases:
        """That the whole text says something else. One peer alone cannot tell which does."""
        suspects = self._judged & (self._likeness < 0.4) & (self._witnesses > 1)
        own, theirs = np.zeros((2, len(self._texts)))
        own[suspects], theirs[suspects] = self._shared_letters(np.flatnonzero(suspects))
        measures = {
            "likeness": np.sqrt(self._likeness),
            "support": np.sqrt(self._support),
            "own letters in peers": own,
            "peers' letters in it": theirs,
            "from the source": np.sqrt(self.from_source),
            "peers from the source": np.sqrt(self._peers.mean(self.from_source)),
            "more stops": self._more[Mark.STOP],
            "more colons": self._more[Mark.COLON],
            "other digits": self._other(self._texts.digits > 0),
        }
        return self._cases(suspects, measures | self._whole)

    def cut(self) -> Cases:
        """That the text leaves out a part."""
        texts, stops = self._texts, self._counts[Mark.STOP]
        measures = {
            "log ratio": np.log((texts.size + 2) / (self.low + 2)).clip(-1, 0),
            "bare end": texts.gaps_with(~Mark(0), texts.gap_is_last) == 0,
            "source's ending": self._ends[texts.source],
            "support": self._support,
            "fewer stops": self._share(stops[:, None] < stops[self._others]),
            "peers end alike": self._peers.mean(self._tail),
        }
        # Against one peer alone, a text that is shorter may be the right one.
        shown = (self._witnesses > 1) | (self._ending < 0)
        suspects = self._judged & (texts.size < self.low) & shown
        return self._cases(suspects, measures | self._whole)

    def added(self) -> Cases:
        """That the text is a translation with something else before it, or after it."""
        parts = [self._added(end) for end in (False, True)]
        measures = {n: np.concatenate([p.measures[n] for p in parts]) for n in parts[0].measures}
        return Cases(np.concatenate([part.text for part in parts]), measures)

    def _partings(self, end: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where an addition may meet the translation: the text, the next letter and the marks.

        That is at punctuation that peers lack, or wherever the usual size is reached.
        """
        texts = self._texts
        extra = sum(int(mark) * (more > 0) for mark, more in self._more.items())
        extra |= 0xFF * (self._ending > 0.5)
        gaps = texts.gap_is_inner & (texts.gap_marks & np.asarray(extra)[texts.gap_text] > 0)
        long = np.flatnonzero(((self.excess > 0.3) | (self._ending > 0.5)) & (texts.counts > 1))
        starts, stops = texts.starts[long], texts.starts[long + 1]
        usual = np.minimum(self.high, texts.size - _SHORTEST_ADDITION)[long] * LETTER
        goal = texts.reach[starts] + usual if end else texts.reach[stops] - usual
        letters = np.searchsorted(texts.reach, np.ceil(goal).astype(np.int64))
        letters = letters.clip(starts + 1, stops - 1)
        text = np.concatenate([texts.gap_text[gaps], long])
        letter = np.concatenate([texts.gap_letter[gaps], letters])
        marks = np.concatenate([texts.gap_marks[gaps], np.zeros(len(long), np.uint8)])
        outer = texts.starts[text] if end else texts.starts[text + 1]
        rest = np.abs(texts.reach[letter] - texts.reach[outer]) / LETTER
        kept = self._judged[text] & (rest > 0.55 * self.low[text])
        return text[kept], letter[kept], marks[kept]

    def _added(self, end: bool) -> Cases:
        texts, overlap = self._texts, self._overlap
        text, letter, marks = self._partings(end)
        before, after = (texts.starts[text], letter), (letter, texts.starts[text + 1])
        part, rest = (after, before) if end else (before, after)
        size = (texts.reach[part[1]] - texts.reach[part[0]]) / LETTER
        support, rest_support = (overlap.supported(a, b) / (b - a) for a, b in (part, rest))
        votes = overlap.votes(*part) / (part[1] - part[0]) / self._peers.count[text]
        rest_size, source = texts.size[text] - size, self._source_size[text]
        rest_excess = self._excess(rest_size, self.low[text], self.high[text])
        edge = (self._tail if end else self._head)[text]
        stops = self._counts[Mark.STOP] + self._ends
        joint = overlap.like_edge(text, letter, end)
        measures = {
            "size": np.log(size),
            "support": support,
            "votes": np.sqrt(votes),
            "support of the rest": rest_support,
            "edge like a peer's": np.sqrt(edge),
            "peers' edges alike": self._peers.mean(self._tail if end else self._head)[text],
            "rest begins like a peer": np.sqrt(joint),
            "excess of the rest": np.arcsinh(rest_excess),
            "rest's excess over the source": np.arcsinh(self._excess(rest_size, source, source)),
            "at the end": np.full(len(text), end),
            "no mark": marks == 0,
            "more stops than the source": (stops - stops[texts.source]).clip(-2, 2)[text],
            **{name: values[text] for name, values in self._whole.items()},
        }
        for mark, more in self._more.items():
            measures[f"extra {str(mark.name).lower()}"] = (marks & int(mark) > 0) * more[text] ** 2
        return Cases(text, measures)

    def _shared_letters(self, text: np.ndarray) -> np.ndarray:
        """The share of each text's distinct letters that peers have, and of theirs that it has.

        Han characters count most, as each is nearly a word.
        """
        peers = self._peers
        shares = self._texts.shared(text, peers.of[text].clip(0)) * peers.counted[text]
        return shares.sum(axis=2) / peers.count[text]

    def _other(self, values: np.ndarray) -> np.ndarray:
        """The share of witnesses with a lower value, less that of those with a higher one."""
        own, theirs = values[:, None], values[self._others]
        return self._share(own > theirs) - self._share(own < theirs)

    def _share(self, table: np.ndarray) -> np.ndarray:
        return (table & self._counted).sum(axis=1) / np.maximum(self._witnesses, 1)

    @staticmethod
    def _excess(size: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """How far a size is outside a range, in about the spread of real translations."""
        nearest = size.clip(low, high)
        return (size - nearest) / (0.9 * np.sqrt(nearest + 4) + 0.03 * nearest)

    @staticmethod
    def _cases(mask: np.ndarray, measures: dict[str, np.ndarray]) -> Cases:
        text = np.flatnonzero(mask)
        return Cases(text, {name: row[text] for name, row in measures.items()})
