"""Which of a text's letter n-grams its peers and its source have, and which it repeats."""

import numpy as np

from nmtsmt.checks.characters import LETTER
from nmtsmt.checks.peers import SEATS, Peers
from nmtsmt.checks.texts import GRAM_SIZE, Texts, running

MAX_SEGMENTS = 256
"""A sort key has 8 bits for the segment, 26 for the n-gram and 30 for its place."""

_PLACE_BITS = 30
_EDGE, _WINDOW = 24 * LETTER, 14 * LETTER
_BITS = np.arange(16)[:, None] >> np.arange(4) & 1
_BIT_COUNTS = np.array([byte.bit_count() for byte in range(256)], np.uint8)


class Overlap:
    """``shared`` counts, for each text, its n-grams that each seat has, and last the source.

    ``repeated`` is the size of a text's longest stretch that is followed by a copy of itself, and
    ``copies`` is how often that stretch's unit then occurs.
    """

    def __init__(self, texts: Texts, peers: Peers) -> None:
        self._texts = texts
        owner = texts.owner
        keys = (texts.grams >> 6).astype(np.int64)
        keys <<= _PLACE_BITS
        keys |= np.arange(len(keys))
        keys |= ((texts.segment - MAX_SEGMENTS // 2) << 56).repeat(texts.counts)
        keys.sort()
        order = keys & (1 << _PLACE_BITS) - 1
        keys >>= _PLACE_BITS
        again = keys[1:] == keys[:-1]

        groups = running(~again)[: len(keys)]
        firsts = np.flatnonzero(np.append(True, ~again)[: len(keys)])
        holders = np.empty(len(keys), np.uint32)
        holders[order] = np.bitwise_or.reduceat(self._seats(peers).take(order), firsts).take(groups)
        everyone = holders.astype(np.uint8)
        halves = (
            np.bincount(owner << 4 | half, None, 16 * len(texts))
            for half in (everyone & 15, everyone >> 4)
        )
        self.shared = np.hstack([counts.reshape(-1, 16) @ _BITS for counts in halves])

        self._allowed = (peers.counted @ (1 << np.arange(SEATS))).astype(np.uint8)
        self._holders = holders
        held = everyone & self._allowed.repeat(texts.counts)
        self._any, self._votes = running(held > 0), running(_BIT_COUNTS.take(held))

        owners = owner.take(order)
        twice = np.flatnonzero(again & (owners[1:] == owners[:-1]))
        self.repeated, self.copies = self._repeats(order[twice], order[twice + 1], owner)

    def supported(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """How many n-grams from ``start`` to ``stop`` some peer has."""
        return self._any[stop] - self._any[start]

    def votes(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """The same, counted once for each peer."""
        return self._votes[stop] - self._votes[start]

    def like_edge(self, text: np.ndarray, letter: np.ndarray, end: bool) -> np.ndarray:
        """How much the text from ``letter`` is like some peer's start, or up to it like an end."""
        texts, steps = self._texts, np.arange(_WINDOW // LETTER)
        places = letter[:, None] + (-1 - steps if end else steps)
        inside = (places >= texts.starts[text, None]) & (places < texts.starts[text + 1, None])
        places = np.where(inside, places, 0)
        inside &= np.abs(texts.reach[places] - texts.reach[letter, None]) <= _WINDOW
        holders = self._holders[places] if len(self._holders) else places
        matched = (holders >> (16 if end else 8) & self._allowed[text, None] > 0) & inside
        return matched.sum(axis=1) / np.maximum(inside.sum(axis=1), 1)

    def _seats(self, peers: Peers) -> np.ndarray:
        """For each letter, its text's seats; again in byte 1 near the start, and 2 near the end."""
        texts = self._texts
        seats = np.zeros(len(texts), np.uint32)
        segments, numbers = np.nonzero(peers.seated >= 0)
        np.add.at(seats, peers.seated[segments, numbers], (1 << numbers).astype(np.uint32))
        seats[texts.source] = 1 << SEATS
        starts, stops = texts.starts[:-1], texts.starts[1:]
        head = np.minimum(np.searchsorted(texts.reach, texts.reach[starts] + _EDGE), stops)
        tail = np.maximum(np.searchsorted(texts.reach, texts.reach[stops] - _EDGE), starts)
        inner = np.minimum(head, tail), np.maximum(head, tail)
        lengths = np.diff(np.column_stack([starts, *inner, stops]))
        middle = np.where(head > tail, seats * 0x10101, seats)
        return np.column_stack([seats * 0x101, middle, seats * 0x10001]).repeat(lengths.ravel())

    def _repeats(
        self, places: np.ndarray, next_places: np.ndarray, owner: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """From the n-grams that occur again in their text, and where they next do."""
        order = np.argsort(places)
        places, periods = places[order], (next_places - places)[order]
        firsts = np.flatnonzero(np.diff(places, prepend=-2) > 1)
        starts, period = places[firsts], np.maximum.reduceat(periods, firsts)
        # The last n-grams of a unit reach beyond its last copy.
        lengths = np.diff(firsts, append=len(places))
        lengths += (GRAM_SIZE - 1) // self._texts.letter_sizes[starts]
        tandem = lengths >= period
        starts, period, lengths = starts[tandem], period[tandem], lengths[tandem]
        text, reach = owner[starts], self._texts.reach
        stops = np.minimum(starts + lengths, self._texts.starts[text + 1])
        sizes = (reach[stops] - reach[starts]) / LETTER
        repeated, copies = np.zeros((2, len(self._texts)))
        np.maximum.at(repeated, text, sizes)
        longest = sizes == repeated[text]
        np.maximum.at(copies, text[longest], (1 + lengths / period)[longest])
        return repeated, copies
