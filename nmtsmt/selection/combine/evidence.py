"""What is known about each n-gram, as the inputs of the learners in ``posterior``."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit

from nmtsmt.selection.combine.ngrams import ORDERS, NgramTable

VOTE_FEATURES = 3 * ORDERS + 2
"""The columns of ``vote_features`` that follow the one for each system."""
CONTEXT_FEATURES = 6 * ORDERS + 32
"""The columns of ``Context.features`` that come before the two for each of the user's scores."""


def vote_features(table: NgramTable, trust: np.ndarray, entries: np.ndarray) -> np.ndarray:
    """Who produced each entry. ``trust`` is the prior weight of each system."""
    votes = table.votes[entries].toarray()
    share = (votes @ trust)[:, None]
    order = np.eye(ORDERS, dtype=np.float32)[table.order[entries]]
    return np.column_stack(
        [
            votes,
            order,
            order * share,
            order * np.log(share + 0.01),
            votes.mean(axis=1),
            table.repeat[entries] > 0,
        ]
    )


def centred_scores(table: NgramTable, name: str) -> np.ndarray:
    """One of the user's scores less its segment's mean; an output without it counts as average."""
    values = np.array(
        [[scores.get(name, np.nan) for scores in segment.scores] for segment in table.segments],
        np.float64,
    )
    known = ~np.isnan(values)
    means = np.nansum(values, axis=1) / np.maximum(known.sum(axis=1), 1)
    return np.where(known, values - means[:, None], 0.0)


class Context:
    """Sets each entry's log odds from the votes beside its parts', its segment's and its kind."""

    def __init__(
        self,
        table: NgramTable,
        trust: np.ndarray,
        odds: np.ndarray,
        habits: np.ndarray,
        recalled: np.ndarray | None,
        frequent_words: Sequence[str],
        score_scales: Mapping[str, float],
    ) -> None:
        self._table, self._trust, self._odds, self._habits = table, trust, odds, habits
        if recalled is None:
            recalled = np.zeros((4, len(table)), np.float32)
        self._held, self._missed = np.log1p(recalled[:2])
        # As a habit is for the whole text, this is a step of log odds for the nearest segments.
        expected, near = expit(odds + habits), recalled[2] + recalled[3]
        self._nearby = (recalled[2] - near * expected) / (near * expected * (1 - expected) + 0.3)
        self._held_nearby, self._missed_nearby = np.sqrt(recalled[2:])
        shares = table.by_output(table.by_position(table.votes @ trust).mean(axis=1))
        agreement = shares / np.maximum(table.lengths, 1)
        self._agreement = agreement @ trust
        self._length = np.log1p(table.lengths @ trust) - 3
        self._by_output = [agreement - self._agreement[:, None]]
        self._by_output += [
            np.clip(centred_scores(table, name) / scale, -4, 4)
            for name, scale in score_scales.items()
        ]
        sizes = np.log([len(word) for word in table.tokens.vocabulary])
        self._kinds = [table.is_punctuation, table.is_content(frequent_words), sizes]

    def features(self, entries: np.ndarray) -> np.ndarray:
        """A row for each entry."""
        table = self._table
        order, start, segment = table.order[entries], table.start[entries], table.segment[entries]
        shorter = np.maximum(order - 1, 0)
        halves = np.stack([table.at[start, shorter], table.at[start + (order > 0), shorter]])
        # The positions of its words; a short n-gram repeats its last.
        positions = start + np.minimum(np.arange(ORDERS)[:, None], order)
        unigrams, words = table.at[positions, 0], table.words[positions]
        odds, habit = self._odds[entries], self._habits[entries]
        held, missed = self._held[entries], self._missed[entries]
        word_odds, word_habits = self._odds[unigrams], self._habits[unigrams]
        votes = table.votes[entries].toarray()
        voters = votes.sum(axis=1)
        row = table.rows[start]

        columns = [
            value * (order == n)
            for value in (1, odds, habit, word_odds.min(axis=0), held, missed)
            for n in range(ORDERS)
        ]
        columns += [
            votes @ self._trust,
            np.log(voters),
            table.repeat[entries] > 0,
            np.log1p(table.repeat[entries]),
            self._odds[halves].mean(axis=0),
            self._odds[halves].min(axis=0),
            word_odds.mean(axis=0),
            self._habits[halves].mean(axis=0),
            word_habits.mean(axis=0),
            (word_odds + word_habits).min(axis=0),
            (self._odds[halves] + self._habits[halves]).min(axis=0),
            habit * odds,
            held * odds,
            missed * odds,
            self._held[halves].min(axis=0),
            self._missed[halves].min(axis=0),
            self._held_nearby[entries],
            self._missed_nearby[entries],
            self._nearby[entries],
            self._nearby[halves].mean(axis=0),
            self._agreement[segment],
            self._agreement[segment] * odds,
            self._length[segment],
            self._length[segment] * odds,
            table.in_source[entries],
            *(kind[words].mean(axis=0) for kind in self._kinds),
            start == table.offsets[row],
            start + order + 1 == table.offsets[row + 1],
        ]
        for values in self._by_output:
            own = votes * values.astype(np.float32)[segment]
            columns += [own.sum(axis=1) / voters, own @ self._trust]
        return np.array(columns, np.float32).T
