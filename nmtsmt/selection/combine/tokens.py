"""Texts as flat arrays of tokens that remember their place, so that no detokeniser is needed."""

import logging
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, count

import numpy as np
import regex

from nmtsmt.checks.guards import guarded_spans
from nmtsmt.core.errors import MissingDependencyError
from nmtsmt.metrics.tokenizers import load_tokenizer, tokenizer_for

logger = logging.getLogger(__name__)

_SYMBOLS = r"!-&(-+/:-@\[-`{-~"
_HAN = "\u2001-\u2a6d\u2e80-\u2fdf\u2ff0-\u30ff\u3100-\u312f\u31a0-\u31ef\u3200-\u4db5\u4e00-\u9fbb"
_HAN += "\uf900-\ufad9\ufe10-\ufe1f\ufe30-\ufe4f\uff00-\uffef"
_UNSPACED = "\u0e00-\u0eff\u0f00-\u0fff\u1000-\u109f\u1780-\u17ff"


def _word_pattern(excluded: str) -> str:
    """BLEU's 13a tokens: symbols stand alone, except for separators inside numbers."""
    return rf"(?:[^\s{_SYMBOLS}{excluded}.,-]+|(?<=[0-9])[.,](?=[0-9])|(?<![0-9])-)+"


# Our own patterns for these three: sacreBLEU's rewrite the text, or split a letter from its marks.
_PATTERNS: dict[str, re.Pattern[str] | regex.Pattern[str]] = {
    "13a": re.compile(_word_pattern("") + r"|\S"),
    "zh": re.compile(_word_pattern(_HAN) + r"|\S"),
    "char": regex.compile(_word_pattern(_HAN + _UNSPACED) + r"|\S\p{M}*"),
}
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}\u3040-\u30ff\u3400-\u9fff]")


def choose_tokenizer(language: str, references: Sequence[str]) -> str:
    """The name of sacreBLEU's tokeniser for a language, or ``char`` where that finds no words."""
    name = tokenizer_for(language)
    try:
        _splitter(name)
    except MissingDependencyError as error:
        logger.warning("%s. Going on without it, which gains less BLEU.", error)
        name = "13a"
    text = "".join(references)
    unspaced = 2 * len(_UNSPACED_LETTER.findall(text)) > len(text) - text.count(" ")
    return "char" if name == "13a" and unspaced else name


@dataclass(frozen=True)
class Tokens:
    """Text ``t`` owns positions ``offsets[t]:offsets[t + 1]`` of ``words`` and ``ends``.

    ``vocabulary[words[p]]`` is the token in composed form. It ends at character ``ends[p]``.
    """

    texts: Sequence[str]
    words: np.ndarray
    ends: np.ndarray
    offsets: np.ndarray
    vocabulary: Sequence[str]

    @property
    def lengths(self) -> np.ndarray:
        """The number of tokens in each text."""
        return np.diff(self.offsets)

    @property
    def owners(self) -> np.ndarray:
        """The text that each position belongs to."""
        return np.arange(len(self.texts), dtype=np.int32).repeat(self.lengths)

    def piece(self, row: int, position: int) -> tuple[str, str]:
        """The white space before a token of text ``row``, and the token, both as written."""
        start = self.ends[position - 1] if position > self.offsets[row] else 0
        written = self.texts[row][start : self.ends[position]]
        token = written.lstrip()
        return written[: len(written) - len(token)], token


def tokenize(texts: Sequence[str], tokenizer: str) -> Tokens:
    """Split texts with a tokeniser that ``choose_tokenizer`` names."""
    split = _splitter(tokenizer)
    ids: defaultdict[str, int] = defaultdict(count().__next__)
    words: list[int] = []
    ends: list[int] = []
    offsets = [0]
    for text in texts:
        composed = unicodedata.normalize("NFC", text)
        tokens = split(composed)
        end = 0
        found = [end := composed.index(token, end) + len(token) for token in tokens]
        ends += found if composed == text else _ends_in_original(text, found)
        words += map(ids.__getitem__, tokens)
        offsets.append(len(words))
    return Tokens(
        texts, np.array(words, np.int32), np.array(ends, np.int32), np.array(offsets), list(ids)
    )


def split_any(text: str) -> list[str]:
    """Words, or single letters in scripts without spaces. It needs no language."""
    return _PATTERNS["char"].findall(text)


def _splitter(tokenizer: str) -> Callable[[str], list[str]]:
    if tokenizer in _PATTERNS:
        return _PATTERNS[tokenizer].findall
    segment = load_tokenizer(tokenizer)
    return lambda text: segment(text).split()


def _ends_in_original(text: str, composed_ends: list[int]) -> list[int]:
    clusters = regex.findall(r"\X", text)
    composed = accumulate(len(unicodedata.normalize("NFC", cluster)) for cluster in clusters)
    original = np.array([*accumulate(map(len, clusters)), len(text)])
    return original[np.searchsorted(list(composed), composed_ends)].tolist()


def guard_ids(tokens: Tokens) -> np.ndarray:
    """For each token, 0 or a number that stands for its part of the items that it overlaps."""
    guards = np.zeros(len(tokens.words), np.int32)
    ids: dict[tuple[int, str, int], int] = {}
    for row, text in enumerate(tokens.texts):
        if not (spans := list(guarded_spans(text))):
            continue
        first, stop = tokens.offsets[row : row + 2].tolist()
        ends = tokens.ends[first:stop].tolist()
        for item, start, end in spans:
            covered = range(bisect_right(ends, start), min(bisect_left(ends, end) + 1, len(ends)))
            for part, index in enumerate(covered):
                key = (int(guards[first + index]), item, part)
                guards[first + index] = ids.setdefault(key, len(ids) + 1)
    return guards
