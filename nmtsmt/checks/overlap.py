"""Which of a text's letter n-grams its peers and its source have, and which it repeats."""

import numpy as np

from nmtsmt.checks._letters import Matches
from nmtsmt.checks.peers import SEATS, Peers
from nmtsmt.checks.texts import Texts


class Overlap:
    """``shared`` counts, for each text, its n-grams that each seat has, and last the source.

    ``repeated`` is the size of a text's longest stretch that is followed by a copy of itself, and
    ``copies`` is how often that stretch's unit then occurs.
    """

    def __init__(self, texts: Texts, peers: Peers) -> None:
        seats = np.zeros(len(texts), np.uint8)
        segments, numbers = np.nonzero(peers.seated >= 0)
        np.add.at(seats, peers.seated[segments, numbers], (1 << numbers).astype(np.uint8))
        seats[texts.source] = 1 << SEATS
        allowed = (peers.counted @ (1 << np.arange(SEATS))).astype(np.uint8)
        self._matches = matches = Matches(texts, texts.offsets, seats, allowed)
        self.shared = np.asfortranarray(matches.shared.reshape(-1, SEATS + 1))
        self.repeated, self.copies = matches.repeated, matches.copies
        self._any, self._votes = matches.supported, matches.votes

    def supported(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """How many n-grams from ``start`` to ``stop`` some peer has."""
        return self._any[stop] - self._any[start]

    def votes(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """The same, counted once for each peer."""
        return self._votes[stop] - self._votes[start]

    def like_edge(self, text: np.ndarray, letter: np.ndarray, end: bool) -> np.ndarray:
        """How much the text from ``letter`` is like some peer's start, or up to it like an end."""
        return self._matches.like_edge(text, letter, end)
