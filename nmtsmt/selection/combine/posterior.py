"""The probability that the reference holds an n-gram, in three stacked stages.

A logistic regression weighs the systems' votes. Its residuals over the fitted text give each n-gram
a bias of its own, a "habit" of the references (terms, register and punctuation). A second adds the
habits, the memory of similar segments and the n-gram's context. A small network adds interactions.

Habits, memory and frequent words would give the fitted text away, so they are learned on request.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from nmtsmt.selection.combine.evidence import Context, centred_scores, vote_features
from nmtsmt.selection.combine.memory import Memory
from nmtsmt.selection.combine.ngrams import ORDERS, NgramTable
from nmtsmt.selection.combine.regression import Network, fit_logistic, fit_network, one_blas_thread

_TRAINING_ENTRIES = 100_000
_BLOCK_ENTRIES = 50_000
# A system's prior weight falls by a factor of e for each such share of the best BLEU that it lacks.
_TRUST_SCALE = 0.15
# Ridge penalties. A segment's n-grams are far from independent, hence the large ones. With few
# segments they leave each system at its prior weight.
_SYSTEM_PENALTY = 1000.0
_CONTEXT_PENALTY = 30.0
_HABIT_PENALTY = 2.0
_SMALLEST_HABIT = 0.1
# With fewer segments, the network would overfit.
_NETWORK_SEGMENTS = 60
# A word is frequent, and taken for a function word, from this share of the text and of segments.
_FREQUENT_SHARE = 0.003
_FREQUENT_SEGMENTS = 0.04


@dataclass(frozen=True, eq=False)
class Posterior:
    """The fitted parameters. ``habits`` are log odds for the sorted hashes ``habit_keys``.

    Without a ``memory`` there are no habits or frequent words either, only weights.
    """

    trust: np.ndarray
    vote_weights: np.ndarray
    habit_keys: np.ndarray
    habits: np.ndarray
    frequent_words: Sequence[str]
    score_scales: Mapping[str, float]
    memory: Memory | None
    context_weights: np.ndarray
    network: Network

    @one_blas_thread
    def predict(self, table: NgramTable, entries: np.ndarray) -> np.ndarray:
        """The probabilities of ``entries``, which must be all those of their segments."""
        odds, habits = np.zeros((2, len(table)), np.float32)
        odds[entries] = _vote_odds(table, self.trust, self.vote_weights, entries)
        if len(self.habits):
            keys = table.key[entries]
            found = np.searchsorted(self.habit_keys, keys) % len(self.habits)
            habits[entries] = self.habits[found] * (self.habit_keys[found] == keys)
        recalled = self.memory.recall(table, entries) if self.memory else None
        context = Context(
            table, self.trust, odds, habits, recalled, self.frequent_words, self.score_scales
        )
        results = []
        for block in _blocks(entries):
            features = context.features(block)
            linear = odds[block] + features @ self.context_weights
            results.append(linear + self.network(np.column_stack([features, linear])))
        return expit(np.concatenate(results))


class PosteriorTrainer:
    """Fits posteriors to any part of a table with references."""

    def __init__(self, table: NgramTable, seed: int, remember: bool) -> None:
        self._table, self._seed, self._remember = table, seed, remember
        self._keys, self._types = np.unique(table.key, return_inverse=True)
        self._copies = _count_copies(table)
        self._frequent_words = find_frequent_words(table) if remember else []
        self._score_scales = {
            name: float(centred_scores(table, name).std()) or 1.0 for name in sorted(table.scores)
        }
        # Entries with more votes are likelier to be chosen, so they come earlier in the sample.
        priority = np.random.default_rng(seed).random(len(table)) / np.sqrt(table.votes.sum(axis=1))
        self._shuffled = np.argsort(priority)

    @one_blas_thread
    def fit(self, segments: np.ndarray, bleu: np.ndarray) -> Posterior:
        """Fit to the segments in a mask, on which the systems have the scores ``bleu``."""
        table = self._table
        used = segments[table.segment]
        entries = np.flatnonzero(used)
        sample = np.sort(self._shuffled[used[self._shuffled]][:_TRAINING_ENTRIES])
        labels = table.in_reference[sample]

        trust = np.exp((bleu - bleu.max()) / (_TRUST_SCALE * max(bleu.max(), 1.0))) / self._copies
        trust = (trust / trust.sum()).astype(np.float32)
        features = vote_features(table, trust, sample)
        penalties = np.where(np.arange(features.shape[1]) < len(trust), _SYSTEM_PENALTY, 1.0)
        vote_weights = fit_logistic(features, labels, penalties)

        odds, habits = np.zeros((2, len(table)), np.float32)
        odds[entries] = _vote_odds(table, trust, vote_weights, entries)
        lexicon, memory, recalled = np.zeros(len(self._keys), np.float32), None, None
        if self._remember:
            expected = expit(odds[entries])
            error, variance = table.in_reference[entries] - expected, expected * (1 - expected)
            types = self._types[entries]
            errors, variances = (np.bincount(types, x, len(self._keys)) for x in (error, variance))
            # An entry's own label is left out of its habit, as it will be for new text.
            habits[entries] = _habit(errors[types] - error, variances[types] - variance)
            lexicon = _habit(errors, variances)
            memory, own_rows = Memory.of(table, segments, expit(odds))
            recalled = memory.recall(table, entries, own_rows)

        features = Context(
            table, trust, odds, habits, recalled, self._frequent_words, self._score_scales
        ).features(sample)
        penalties = np.full(features.shape[1], _CONTEXT_PENALTY)
        context_weights = fit_logistic(features, labels, penalties, odds[sample])
        network = Network.empty(features.shape[1] + 1)
        if segments.sum() >= _NETWORK_SEGMENTS:
            linear = odds[sample] + features @ context_weights
            network = fit_network(np.column_stack([features, linear]), labels, linear, self._seed)
        return Posterior(
            trust=trust,
            vote_weights=vote_weights,
            habit_keys=self._keys[lexicon != 0],
            habits=lexicon[lexicon != 0],
            frequent_words=self._frequent_words,
            score_scales=self._score_scales,
            memory=memory,
            context_weights=context_weights,
            network=network,
        )


def _blocks(entries: np.ndarray) -> list[np.ndarray]:
    return np.split(entries, range(_BLOCK_ENTRIES, len(entries), _BLOCK_ENTRIES))


def _vote_odds(
    table: NgramTable, trust: np.ndarray, weights: np.ndarray, entries: np.ndarray
) -> np.ndarray:
    blocks = (vote_features(table, trust, block) for block in _blocks(entries))
    return np.concatenate([features @ weights for features in blocks])


def _habit(error: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """One Newton step for an n-gram's own bias. Small ones are dropped to keep the model small."""
    step = np.round(error / (variance + _HABIT_PENALTY), 2).astype(np.float32)
    return step * (np.abs(step) >= _SMALLEST_HABIT)


def _count_copies(table: NgramTable) -> np.ndarray:
    """How many systems are in effect each one, so that near-duplicates share a vote."""
    longest = table.votes[np.flatnonzero(table.order == ORDERS - 1)]
    shared = (longest.T @ longest).toarray()
    sizes = shared.diagonal()
    overlap = shared / np.maximum(sizes + sizes[:, None] - shared, 1)
    return np.maximum((overlap**2).sum(axis=1), 1)


def find_frequent_words(table: NgramTable) -> list[str]:
    """The words of the outputs that are taken for function words."""
    vocabulary = table.tokens.vocabulary
    counts = np.bincount(table.words, minlength=len(vocabulary))
    first_uses = table.start[(table.order == 0) & (table.repeat == 0)]
    segments = np.bincount(table.words[first_uses], minlength=len(vocabulary))
    frequent = counts >= _FREQUENT_SHARE * counts.sum()
    frequent &= segments >= max(_FREQUENT_SEGMENTS * table.shape[0], 8)
    return sorted(vocabulary[word] for word in np.flatnonzero(frequent).tolist())
