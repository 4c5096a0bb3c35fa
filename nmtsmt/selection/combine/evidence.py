"""What is known about each n-gram, as the inputs of the learners in ``posterior``."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit

from nmtsmt.selection.combine.ngrams import ORDERS, NgramTable

VOTE_FEATURES = 3 * ORDERS + 2
"""The columns of ``vote_features`` that follow the one for each system."""
CONTEXT_FEATURES = 6 * ORDERS + 32
"""The columns that ``Context.features`` has whatever the scores, each of which adds two."""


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
    """A score less its segment's mean; an output without it counts as average."""
    values = table.scores.get(name, np.full(table.shape, np.nan))
    known = ~np.isnan(values)
    means = np.nansum(values, axis=1) / np.maximum(known.sum(axis=1), 1)
    return np.where(known, values - means[:, None], 0.0)


class Context:
    """The second stage's inputs. ``odds`` are the first stage's log odds, from the votes alone.

    ``habits`` are each n-gram's own bias, and ``recalled`` is from ``Memory.recall``.
    """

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
        # One Newton step for the n-gram's bias, estimated on the nearest segments alone.
        expected, near = expit(odds + habits), recalled[2] + recalled[3]
        self._nearby = (recalled[2] - near * expected) / (near * expected * (1 - expected) + 0.3)
        self._held_nearby, self._missed_nearby = np.sqrt(recalled[2:])
        shares = table.by_output(table.by_position(table.votes @ trust).mean(axis=1))
        agreement = table.filled(shares / np.maximum(table.lengths, 1))
        self._agreement = agreement @ trust
        self._length = np.log1p(table.filled(table.lengths) @ trust) - 3
        self._by_output = {"relative agreement": agreement - self._agreement[:, None]}
        for name, scale in score_scales.items():
            self._by_output[f"score {name}"] = np.clip(centred_scores(table, name) / scale, -4, 4)
        self._is_content = table.is_content(frequent_words)
        self._word_sizes = np.log([len(word) for word in table.tokens.vocabulary])

    def features(self, entries: np.ndarray) -> np.ndarray:
        """A row for each entry. Stored weights follow the order of the columns."""
        table = self._table
        order, start, segment = table.order[entries], table.start[entries], table.segment[entries]
        shorter = np.maximum(order - 1, 0)
        # The two (n-1)-grams within it; a unigram stands for both.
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

        by_order = {
            "bias": 1,
            "odds": odds,
            "habit": habit,
            "lowest word odds": word_odds.min(axis=0),
            "references with it": held,
            "references without it": missed,
        }
        columns = {
            f"{name}, order {n + 1}": value * (order == n)
            for name, value in by_order.items()
            for n in range(ORDERS)
        }
        columns |= {
            "weighted vote": votes @ self._trust,
            "log voters": np.log(voters),
            "is a repeat": table.repeat[entries] > 0,
            "log occurrence": np.log1p(table.repeat[entries]),
            "mean half odds": self._odds[halves].mean(axis=0),
            "lowest half odds": self._odds[halves].min(axis=0),
            "mean word odds": word_odds.mean(axis=0),
            "mean half habit": self._habits[halves].mean(axis=0),
            "mean word habit": word_habits.mean(axis=0),
            "lowest word odds + habit": (word_odds + word_habits).min(axis=0),
            "lowest half odds + habit": (self._odds[halves] + self._habits[halves]).min(axis=0),
            "habit * odds": habit * odds,
            "references with it * odds": held * odds,
            "references without it * odds": missed * odds,
            "fewest references with a half": self._held[halves].min(axis=0),
            "fewest references without a half": self._missed[halves].min(axis=0),
            "neighbours with it": self._held_nearby[entries],
            "neighbours without it": self._missed_nearby[entries],
            "neighbours' bias": self._nearby[entries],
            "neighbours' mean half bias": self._nearby[halves].mean(axis=0),
            "segment agreement": self._agreement[segment],
            "segment agreement * odds": self._agreement[segment] * odds,
            "segment log length": self._length[segment],
            "segment log length * odds": self._length[segment] * odds,
            "in the source": table.in_source[entries],
            "share of punctuation": table.is_punctuation[words].mean(axis=0),
            "share of content words": self._is_content[words].mean(axis=0),
            "mean log word length": self._word_sizes[words].mean(axis=0),
            "starts the text": start == table.offsets[row],
            "ends the text": start + order + 1 == table.offsets[row + 1],
        }
        for name, values in self._by_output.items():
            own = votes * values.astype(np.float32)[segment]
            columns[f"voters' mean {name}"] = own.sum(axis=1) / voters
            columns[f"voters' weighted {name}"] = own @ self._trust
        return np.array(list(columns.values()), np.float32).T
