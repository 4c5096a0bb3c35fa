"""The few candidates of each segment that the others are compared with."""

import numpy as np

from nmtsmt.checks._letters import medians
from nmtsmt.checks.texts import Texts
from nmtsmt.core.nbest import NBest

SEATS = 7
"""Each has a bit of a byte, whose last is the source's."""


class Peers:
    """Each origin is one witness, by its first row that is ``sound``, however long its list is.

    In a segment of one origin, each of the first rows is a witness. Of too many witnesses, those
    of the most usual sizes get the seats. ``seated`` has each segment's texts, or -1 for an empty
    seat. ``of`` has the same for each text, and ``counted`` leaves out the text's own witness.
    It also leaves out the ``twins`` that gave the same text, unless they are the majority.
    A text's peers are ``independent`` if its segment has several origins.
    """

    def __init__(self, nbest: NBest, texts: Texts, sound: np.ndarray) -> None:
        segments, text = nbest.row_segments, texts.of_row
        witnesses = segments * len(nbest.origin_names) + nbest.origins
        listed = np.bincount(witnesses, minlength=len(nbest) * len(nbest.origin_names))
        origins = np.count_nonzero(listed.reshape(len(nbest), -1), axis=1)
        alone = origins[segments] == 1
        witnesses = np.where(alone, -1 - np.arange(len(segments)), witnesses)

        rows = np.flatnonzero(sound[text])
        rows = rows[np.unique(witnesses[rows], return_index=True)[1]]
        # Ties go by a hash, so that the order in which systems are named changes nothing.
        rows = rows[np.lexsort((texts.hashes[text[rows]], texts.size[text[rows]], segments[rows]))]
        middle = (np.bincount(segments[rows], minlength=len(nbest))[segments[rows]] - 1) / 2
        unusual = np.where(alone[rows], rows, np.abs(_ranks(segments[rows]) - middle))
        rows = rows[np.lexsort((unusual, segments[rows]))]
        seats = _ranks(segments[rows])
        rows, seats = rows[seats < SEATS], seats[seats < SEATS]

        self.seated = np.full((len(nbest), SEATS), -1)
        self.seated[segments[rows], seats] = text[rows]
        seated_witnesses = np.zeros_like(self.seated)
        seated_witnesses[segments[rows], seats] = witnesses[rows]
        # A text that several witnesses gave is no one's own.
        own = np.full(len(texts), np.iinfo(np.int64).max)
        own[text] = witnesses
        own[text[own[text] != witnesses]] = np.iinfo(np.int64).max
        # Stored by columns, these tables are summed over their few seats much faster.
        self.of = self.seated.T.take(texts.segment, axis=1).T
        self.counted = (self.of >= 0) & (seated_witnesses.T.take(texts.segment, axis=1) != own).T
        self.independent = (origins > 1)[texts.segment]
        self.taken = (self.of >= 0).sum(axis=1)
        twins = self.of == np.arange(len(texts))[:, None]
        self.counted &= ~twins | (2 * twins.sum(axis=1) > self.taken)[:, None]
        self.twins = np.maximum(twins.sum(axis=1) - 1, 0)
        self.count = self.counted.sum(axis=1)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each text's mean over its peers, of a value for each text or for each text and seat."""
        table = values[self.of] if values.ndim == 1 else values
        return (table * self.counted).sum(axis=1) / np.maximum(self.count, 1)

    def medians(self, values: np.ndarray) -> np.ndarray:
        """The lower and the upper median of the same; 0 without peers."""
        table = values[self.of] if values.ndim == 1 else values
        return medians(table, self.counted)


def _ranks(ordered: np.ndarray) -> np.ndarray:
    """Each value's place among its equals."""
    return np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
