"""From n-gram probabilities to a translation: the output, or the fusion, with the highest gain."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import regex

from nmtsmt.checks.guards import guarded_items
from nmtsmt.selection.combine import _fusion
from nmtsmt.selection.combine.ngrams import NgramTable


class _Limits(NamedTuple):
    """How cautious fusion is; ``fuser.hpp`` explains each."""

    attested_order: int
    anchor: int
    content_slack: int
    clash: float = 0.025
    min_gain: float = 0.1


# The smaller a token is, the more of them make up a word.
_MORPHEME_LIMITS = _Limits(attested_order=4, anchor=1, content_slack=2)
_LIMITS = {
    "13a": _Limits(attested_order=4, anchor=2, content_slack=1),
    "ja-mecab": _MORPHEME_LIMITS,
    "ko-mecab": _MORPHEME_LIMITS,
    "zh": _Limits(attested_order=6, anchor=2, content_slack=3),
    "char": _Limits(attested_order=8, anchor=4, content_slack=3),
}
_STOP = regex.compile(r"\p{Sentence_Terminal}")
_CLOSING = regex.compile(r"[\p{Pe}\p{Pf}]")
_CJK = "[\u3001-\u30ff\u3400-\u9fff\uff00-\uffef]"
_SPACE_BESIDE_CJK = re.compile(f"{_CJK} | {_CJK}")
_SPACE_BETWEEN_CJK = re.compile(f"{_CJK} {_CJK}")


class Piece(NamedTuple):
    """A stretch of a result, and the number of the system that wrote it."""

    system: int
    text: str


class Decider:
    """Decides for a table's segments by expected BLEU, linearised.

    A text's gain is the sum of its n-grams' probabilities, times their order's weight, less a cost
    for each token. The cost stands in for both precision and the brevity penalty.
    """

    def __init__(
        self, table: NgramTable, probabilities: np.ndarray, order_weights: np.ndarray, best: int
    ) -> None:
        self._table, self._best = table, best
        self._gains = table.by_position(probabilities) * order_weights.astype(np.float32)
        self._totals = table.by_output(self._gains.sum(axis=1))

    def gains(self, cost: float) -> np.ndarray:
        """Each output's gain, by segment and system; minus infinity for a blank."""
        lengths = self._table.lengths
        return np.where(lengths > 0, self._totals - cost * lengths, -np.inf)

    def select(self, cost: float) -> np.ndarray:
        """The chosen system for each segment. The best system wins ties."""
        gains = self.gains(cost)
        return np.where(gains[:, self._best] >= gains.max(axis=1), self._best, gains.argmax(1))

    def fuse(
        self, cost: float, frequent_words: Sequence[str], tokenizer: str, threads: int
    ) -> "Fusion":
        """Edit each selected output for as long as that raises its gain."""
        table = self._table
        bases = self.select(cost)
        # The values of Kind in ngram_gains.hpp.
        kinds = table.is_content(frequent_words) + 2 * table.is_punctuation
        kinds[table.is_mark(_CLOSING)] = 4
        kinds[table.is_mark(_STOP)] = 3
        tokens = _fusion.fuse(
            table.words,
            table.guards,
            kinds.astype(np.int8)[table.words],
            self._gains - np.array([cost, 0, 0, 0], np.float32),
            table.offsets,
            bases,
            threads=threads,
            **_LIMITS[tokenizer]._asdict(),
        )
        return Fusion(table, bases, tokens)


@dataclass(frozen=True, eq=False)
class Fusion:
    """Each segment's selected system and, if it was edited, its tokens from ``_fusion``."""

    table: NgramTable
    bases: np.ndarray
    tokens: Sequence[Sequence[tuple[int, int]]]

    @property
    def length(self) -> int:
        """The number of tokens in all the segments."""
        unedited = self.table.lengths[np.arange(len(self.bases)), self.bases]
        return sum(len(new) or int(old) for new, old in zip(self.tokens, unedited, strict=True))

    def pieces(self, segment: int) -> list[Piece]:
        """A segment's text, cut from the outputs as they were written."""
        table, base = self.table, int(self.bases[segment])
        original = table.segments[segment].outputs[base] or ""
        if not self.tokens[segment]:
            return [Piece(base, original)]
        # Systems differ on spaces in Chinese and Japanese; the selected one's convention is kept.
        unwanted = [p for p in (_SPACE_BESIDE_CJK, _SPACE_BETWEEN_CJK) if not p.search(original)]
        systems: list[int] = []
        texts: list[str] = []
        for position, spacing in self.tokens[segment]:
            row = int(table.rows[position])
            space, _ = table.tokens.piece(int(table.rows[spacing]), spacing)
            _, token = table.tokens.piece(row, position)
            # Nor is an ideographic space or a tab brought in from another system.
            if not set(space) <= {" ", *original}:
                space = " "
            joint = texts[-1][-1:] + space + token[:1] if space and texts else ""
            if joint and any(pattern.search(joint) for pattern in unwanted):
                space = ""
            systems.append(row % table.shape[1])
            texts.append(space + token)
        texts[0] = original[: len(original) - len(original.lstrip())] + texts[0].lstrip()
        texts[-1] += original[len(original.rstrip()) :]
        # The search compared tokens; joining them could still have made or broken an item.
        if guarded_items("".join(texts)) != guarded_items(original):
            return [Piece(base, original)]
        return [
            Piece(system, "".join(text for _, text in run))
            for system, run in groupby(zip(systems, texts, strict=True), lambda pair: pair[0])
        ]
