"""Every n-gram that some system produced for a segment, and who else has it."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import regex
from scipy import sparse

from nmtsmt.core.segments import Segment
from nmtsmt.selection.combine.tokens import Tokens, guard_ids, tokenize

ORDERS = 4

_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_MEANINGFUL = regex.compile(r"[\p{L}\p{N}\p{So}\p{Sc}]")


class _Order(NamedTuple):
    """The entries of one order: the entry at each of ``positions``, and each entry's own data."""

    positions: np.ndarray
    entries: np.ndarray
    start: np.ndarray
    repeat: np.ndarray
    key: np.ndarray
    reference_positions: np.ndarray
    reference_key: np.ndarray


class NgramTable:
    """An entry for each (segment, n-gram, k-th occurrence) in the outputs, as BLEU clips them.

    ``tokens`` has a row for each segment and system, in that order, then rows for the sources,
    ``voters`` and references. ``at[position, n - 1]`` is the entry that starts at an output's
    token, or -1.
    For each entry there are: ``segment``; ``order``, from 0; ``repeat``, which is k - 1; ``start``,
    a position that has it; ``key``, a hash that is the same in any segment; a row of ``votes``,
    with a column for each system; ``in_source``; and ``in_reference``.
    ``reference_key`` and ``reference_segment`` list all the references' n-grams, produced or not.
    ``scores`` has each feature's value by segment and system.
    An absent output, which is None, votes as its text among the ``voters`` does, or else as the
    others do on average.
    """

    def __init__(
        self,
        segments: Sequence[Segment],
        tokenizer: str,
        scores: Mapping[str, np.ndarray] | None = None,
        voters: Mapping[tuple[int, int], str] | None = None,
    ) -> None:
        self.segments, self.scores = segments, scores or {}
        self.shape = (len(segments), len(segments[0].outputs))
        references = len(segments[0].references)
        texts = [text or "" for segment in segments for text in segment.outputs]
        outputs = len(texts)
        texts += [segment.source or "" for segment in segments]
        texts += (voters := voters or {}).values()
        texts += [text for segment in segments for text in segment.references]
        self.tokens = tokens = tokenize(texts, tokenizer)
        self.offsets = tokens.offsets[: outputs + 1]
        self.lengths = np.diff(self.offsets).reshape(self.shape)

        size = self.offsets[-1]
        numbers = np.arange(len(segments))
        places = np.array([*voters], np.intp).reshape(-1, 2)
        row_segments = np.concatenate(
            [numbers.repeat(self.shape[1]), numbers, places[:, 0], numbers.repeat(references)]
        )
        owners = tokens.owners
        self.rows = owners[:size]
        at = np.full((len(owners), ORDERS), -1, np.int32)
        parts: list[_Order] = []
        voter_rows = outputs + len(segments)
        first_voter, first_reference = tokens.offsets[[voter_rows, voter_rows + len(voters)]]
        for part in _number_ngrams(tokens, row_segments, size, first_reference):
            at[part.positions, len(parts)] = part.entries + sum(len(p.start) for p in parts)
            parts.append(part._replace(positions=np.empty(0), entries=np.empty(0)))
        self.at = at[:size]
        self.start = np.concatenate([part.start for part in parts])
        self.repeat = np.concatenate([part.repeat for part in parts])
        self.key = np.concatenate([part.key for part in parts])
        self.order = np.arange(ORDERS, dtype=np.int8).repeat([len(part.start) for part in parts])
        self.segment = self.rows[self.start] // self.shape[1]

        self.reference_key = np.concatenate([part.reference_key for part in parts])
        positions = np.concatenate([part.reference_positions for part in parts])
        self.reference_segment = row_segments[owners[positions]]
        self.in_source = self._held(at[size:first_voter])
        self.in_reference = self._held(at[first_reference:])
        systems = np.append(
            self.rows % self.shape[1], places[owners[first_voter:first_reference] - voter_rows, 1]
        )
        held = np.vstack([self.at, at[first_voter:first_reference]])
        entries, systems = held[held >= 0], systems.repeat((held >= 0).sum(axis=1))
        self.votes = sparse.csr_array(
            (np.ones(len(entries), np.float32), (entries, systems)), (len(self), self.shape[1])
        )
        self._absent = np.array([[text is None for text in s.outputs] for s in segments])
        silent = self._absent.copy()
        silent[*places.T] = False
        if silent.any():
            shares = self.votes.sum(axis=1) / (~silent).sum(axis=1)[self.segment]
            filling = sparse.csr_array(silent)[self.segment].multiply(shares[:, None])
            self.votes += sparse.csr_array(filling, dtype=np.float32)

    def __len__(self) -> int:
        """The number of entries."""
        return len(self.start)

    def _held(self, at: np.ndarray) -> np.ndarray:
        held = np.zeros(len(self), bool)
        held[at[at >= 0]] = True
        return held

    def by_position(self, values: np.ndarray) -> np.ndarray:
        """The entries' values laid out like ``at``, with 0 where an n-gram would overrun."""
        return np.append(values, np.float32(0))[self.at]

    def by_output(self, values: np.ndarray) -> np.ndarray:
        """The sum of the positions' values for each segment and system."""
        return np.bincount(self.rows, values, self.lengths.size).reshape(self.shape)

    def filled(self, values: np.ndarray) -> np.ndarray:
        """Values by segment and system, with the mean of the others for an absent output."""
        means = np.where(self._absent, 0, values).sum(axis=1) / (~self._absent).sum(axis=1).clip(1)
        return np.where(self._absent, means[:, None], values)

    @property
    def words(self) -> np.ndarray:
        """The word at each position of the outputs."""
        return self.tokens.words[: len(self.rows)]

    @cached_property
    def guards(self) -> np.ndarray:
        """The guard of each position of the outputs."""
        return guard_ids(self.tokens)[: len(self.rows)]

    @cached_property
    def is_punctuation(self) -> np.ndarray:
        """Whether each word of the vocabulary lacks letters, digits and pictures."""
        return np.array([not _MEANINGFUL.search(word) for word in self.tokens.vocabulary], bool)

    def is_mark(self, pattern: regex.Pattern[str]) -> np.ndarray:
        """Whether each word of the vocabulary is punctuation in which a pattern occurs."""
        found = [bool(pattern.search(word)) for word in self.tokens.vocabulary]
        return np.array(found, bool) & self.is_punctuation

    def is_content(self, frequent_words: Sequence[str]) -> np.ndarray:
        """Whether each word of the vocabulary is neither punctuation nor among the frequent."""
        frequent = set(frequent_words)
        rare = np.array([word not in frequent for word in self.tokens.vocabulary], bool)
        return rare & ~self.is_punctuation


def _number_ngrams(
    tokens: Tokens, row_segments: np.ndarray, outputs_end: int, first_reference: int
) -> Iterator[_Order]:
    """Sort each order's n-grams by segment and words; equal ones then lie together, row by row."""
    owners = tokens.owners
    room = tokens.offsets[1:][owners] - np.arange(len(owners))
    word_hashes = np.array([zlib.crc32(word.encode()) for word in tokens.vocabulary], np.uint64)
    hashes = np.zeros(len(owners), np.uint64)
    groups = row_segments[owners]
    for order in range(ORDERS):
        positions = np.flatnonzero(room > order)
        keys = groups[positions] * len(word_hashes) + tokens.words[positions + order]
        ranks = np.argsort(keys, kind="stable")
        positions = positions[ranks]
        last_words = tokens.words[positions + order]
        hashes[positions] = (hashes[positions] + word_hashes[last_words]) * _HASH_FACTOR

        new_group = np.diff(keys[ranks], prepend=-1) != 0
        group = groups[positions] = np.cumsum(new_group) - 1
        new_run = new_group | (np.diff(owners[positions], prepend=-1) != 0)
        index = np.arange(len(positions))
        repeat = index - np.maximum.accumulate(index * new_run)

        is_output = positions < outputs_end
        most = np.maximum.reduceat((repeat + 1) * is_output, np.flatnonzero(new_group))
        entries = (np.cumsum(most) - most)[group] + repeat
        start, repeats = np.zeros((2, most.sum()), np.int32)
        start[entries[is_output]] = positions[is_output]
        repeats[entries[is_output]] = repeat[is_output]
        produced = repeat < most[group]
        wanted = positions >= first_reference
        yield _Order(
            positions[produced],
            entries[produced],
            start,
            repeats,
            _keys(hashes[start], repeats, order),
            positions[wanted],
            _keys(hashes[positions[wanted]], repeat[wanted], order),
        )


def _keys(hashes: np.ndarray, repeats: np.ndarray, order: int) -> np.ndarray:
    """The remainder of a key, divided by ``ORDERS``, is its order."""
    return (hashes + repeats.astype(np.uint64)) * np.uint64(ORDERS) + np.uint64(order)
