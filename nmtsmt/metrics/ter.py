"""TER statistics, equal to sacreBLEU's."""

from collections import defaultdict
from itertools import count

import numpy as np
from sacrebleu.metrics.ter import TER

from nmtsmt.core.nbest import NBest
from nmtsmt.metrics import _ter
from nmtsmt.metrics.statistics import Metric


class Ter(Metric):
    """Translation edit rate; lower is better. Statistics: edits, and mean reference length.

    Words are what spaces separate. With ``asian``, punctuation and Han characters stand alone.
    """

    name = "ter"

    def __init__(self, asian: bool = False) -> None:
        self._asian = asian
        self._tokenizer = TER(normalized=asian, asian_support=asian).tokenizer

    def signature(self, reference_count: int) -> str:
        """sacreBLEU's record of the settings and its version."""
        references = [[""]] * reference_count
        metric = TER(normalized=self._asian, asian_support=self._asian, references=references)
        return str(metric.get_signature())

    def _count(self, nbest: NBest, references: tuple[str, ...], threads: int) -> np.ndarray:
        if not nbest.texts:
            return np.empty((0, 2))
        # sacreBLEU tokenises references twice, which shows in text such as "&amp;lt;".
        texts = [*map(self._tokenized, references), *nbest.texts]
        ids: defaultdict[str, int] = defaultdict(count().__next__)
        words = [[ids[word] for word in self._tokenized(text).split()] for text in texts]
        offsets = np.cumsum([0, *map(len, words)], dtype=np.int64)
        theirs = np.arange(len(references)).reshape(len(nbest), -1)[nbest.row_segments]
        ours = np.arange(len(references), len(texts)).repeat(theirs.shape[1])
        flat = np.fromiter((word for text in words for word in text), np.int32)
        edits = _ter.edits(flat, offsets, np.column_stack([ours, theirs.ravel()]), threads)
        lengths = np.diff(offsets)[theirs].mean(axis=1)
        return np.column_stack([edits.reshape(theirs.shape).min(axis=1), lengths])

    def _tokenized(self, text: str) -> str:
        return self._tokenizer(text.rstrip())

    def _score(self, statistics: np.ndarray, sentence: bool) -> np.ndarray:
        edits, lengths = statistics.T
        return 100 * np.divide(edits, lengths, out=1.0 * (edits > 0), where=lengths > 0)
