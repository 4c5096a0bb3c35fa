"""LEX: how well the words of source and hypothesis explain each other."""

import math
from array import array
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_lines, split_tokens
from nmtsmt.features.base import PairFeature
from nmtsmt.features.settings import LexicalSettings

_NULL = "NULL"


class WordTable:
    """One of Moses' lex files: lines of ``predicted given probability``."""

    def __init__(self, path: StrPath) -> None:
        self._ids: dict[str, int] = {}
        # The key -1 is below all others, so that every search lands on some entry.
        keys, probabilities = array("q", [-1]), array("f", [0])
        for number, line in enumerate(read_lines(path, "utf-8"), 1):
            if not (fields := split_tokens(line)):
                continue
            try:
                predicted, given, text = fields
                probability = float(text)
            except ValueError:
                probability = math.nan
            if not 0 <= probability <= 1:
                raise InputError(
                    f"expected two words and a probability, found {line[:80]!r}",
                    path=path,
                    line=number,
                    remedy="Give a lex file written by `nmtsmt smt train` or Moses.",
                )
            keys.append(self._add(predicted) << 32 | self._add(given))
            probabilities.append(probability)
        order = np.argsort(keys, kind="stable")
        self._keys = np.asarray(keys)[order]
        self._probabilities = np.asarray(probabilities)[order]

    def _add(self, word: str) -> int:
        return self._ids.setdefault(word, len(self._ids))

    def _find(self, words: Sequence[str]) -> np.ndarray:
        return np.array([self._ids.get(word, len(self._ids)) for word in words], np.int64)

    def probabilities(self, predicted: Sequence[str], given: Sequence[str]) -> np.ndarray:
        """The matrix of w(predicted | given); 0 for pairs that the table lacks."""
        wanted = self._find(predicted)[:, None] << 32 | self._find(given)
        found = np.searchsorted(self._keys, wanted, side="right") - 1
        return np.where(self._keys[found] == wanted, self._probabilities[found], np.float64(0))


class LexicalFeature(PairFeature):
    """Four scores: mean and max of w(target | source), then of w(source | target)."""

    name = "LEX"

    def __init__(self, model: Path, settings: LexicalSettings | None = None) -> None:
        self._forward = WordTable(Path(model, "lex.f2e"))
        self._backward = WordTable(Path(model, "lex.e2f"))
        self._settings = settings or LexicalSettings()

    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> np.ndarray:
        segments = [
            self._score_segment(split_tokens(source), [split_tokens(text) for text in texts])
            for source, texts in zip(sources, hypotheses, strict=True)
            if texts
        ]
        return np.concatenate([np.empty((0, 4)), *segments])

    def _score_segment(self, source: list[str], hypotheses: list[list[str]]) -> np.ndarray:
        """Look each word pair up once, then sum over the hypotheses laid end to end."""
        floor, null = self._settings.floor, self._settings.null_word
        # Word 0 is NULL and opens every hypothesis, so none is empty.
        vocabulary = {_NULL: 0}
        words = np.array(
            [vocabulary.setdefault(w, len(vocabulary)) for h in hypotheses for w in (_NULL, *h)]
        )
        lengths = np.array([len(hypothesis) for hypothesis in hypotheses])
        starts = np.cumsum(lengths + 1) - lengths - 1

        given = [*source, _NULL] if null or not source else source
        forward = np.maximum(self._forward.probabilities(list(vocabulary), given), floor)
        explained = np.log([forward.mean(axis=1), forward.max(axis=1)])[:, words]
        explained[:, starts] = 0
        target_scores = np.add.reduceat(explained, starts, axis=1)

        backward = np.maximum(self._backward.probabilities(source, list(vocabulary)), floor)
        backward = backward[:, words]
        if not null:
            backward[:, starts] = 0
        mean = np.add.reduceat(backward, starts, axis=1) / np.maximum(lengths + null, 1)
        best = np.maximum.reduceat(backward, starts, axis=1)
        source_scores = np.log(np.maximum([mean, best], floor)).sum(axis=1)

        if self._settings.per_word:
            target_scores /= np.maximum(lengths, 1)
            source_scores /= max(len(source), 1)
        return np.vstack([target_scores, source_scores]).T
