"""Finds the words that part of a text spells otherwise than a sample does, as before a reform.

Words that differ only in accents and doubled letters show whether a line is spelt as the sample is,
or is *foreign*. A variant keeps to foreign lines, and a word of like spelling is about as common
in the others. The common variants teach rules such as ``ph`` to ``f``, which then find the rest.
"""

import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from nmtsmt.core.lines import split_tokens
from nmtsmt.smt.spelling.speller import unaccented

_ITERATIONS = 10
_COMMON = 10
_PRIOR_COUNT = 2
_STRAY = 0.03
"""The share of a variant's uses that may be outside foreign lines."""
_SURE = 3.0
"""The log odds above which a word is taken to keep to foreign lines."""
_SAMPLE_SHARE = 0.1
"""A variant is at most this many times as common in the sample as in the text."""
_LIKE_COUNTS = 1.4
"""The largest log ratio of two counts that are about the same."""
_LEAST_EXAMPLES = 4
_LEAST_PRECISION = 0.3
_LIKELY = 0.55
_MOST_EDITS = 3
_LONGEST_EDIT = 2
_REMEMBERED_TOKENS = 500_000
_APOSTROPHE = "’"

Rules = dict[str, dict[str, float]]
"""For some letters, what may replace them, and how often that is right."""
Example = tuple[str, str, list[tuple[str, str]]]
"""Two words, and the edits that lead from one to the other, each with a letter beside it."""


class _Use(NamedTuple):
    """How a word is spread over the two kinds of line."""

    total: int
    odds: float
    """The log odds that it keeps to foreign lines."""
    native: float
    """Its count in the other lines."""
    foreign: float
    """Its count in foreign lines, scaled to as much text as those others."""

    def mismatch(self, other: "_Use") -> float:
        """How far the other word's native count is from what it would be as this one's spelling."""
        return abs(math.log((other.native + 2) / (self.foreign + other.foreign + 2)))

    def gives_way_to(self, other: "_Use") -> bool:
        """Whether the other word makes up for this one's absence."""
        gain = other.native - other.foreign
        return self.odds > _SURE and gain > max(self.foreign / 6, other.foreign / 3)

    def is_replaced_by(self, other: "_Use") -> bool:
        """Whether the two all but exclude each other, so that no rule is needed."""
        apart = self.native < self.foreign / 4 and other.foreign < other.native / 4
        return apart and self.total >= 3 * _COMMON


def find_variants(lines: Iterable[str], sample: Iterable[str]) -> dict[str, str]:
    """Each variant in some tokenised lines, with its spelling in lines like the sample's."""
    words, matrix = _word_matrix(lines)
    seen = Counter(word for line in sample for word in _words(line))
    uses = _uses(words, matrix, np.array([seen[word] for word in words]))
    respeller, limit = _Respeller(uses), _SAMPLE_SHARE * seen.total() / max(matrix.nnz, 1)
    suspects = (w for w, use in uses.items() if use.odds > 0 and seen[w] <= limit * use.total)
    return {word: spelling for word in suspects if (spelling := respeller.best(word))}


class _Respeller:
    """Chooses among a word's heirs, its twins of the same skeleton, and what the rules give."""

    def __init__(self, uses: Mapping[str, _Use]) -> None:
        self._uses = uses
        self._usual = {w for w, u in uses.items() if u.odds < 0 and u.native >= 1 and w.isalpha()}
        common = {word: use for word, use in uses.items() if use.total >= _COMMON}
        examples = list(_examples(common))
        self._rules = _learn_rules(examples, common)
        self._twins, self._heirs = defaultdict(list), defaultdict(list)
        for word in sorted(self._usual):
            self._twins[_skeleton(word)].append(word)
        for word, heir, _ in examples:
            if len(word) > _MOST_EDITS and common[word].is_replaced_by(common[heir]):
                self._heirs[word].append(heir)

    def best(self, word: str) -> str | None:
        """The word's usual spelling, if it has another."""
        use, twins = self._uses[word], self._twins[_skeleton(word)]
        # The surer it is that a word is foreign, the less sure the rules need to be.
        least = min(_LEAST_PRECISION ** min(use.odds / _SURE, 2), _LIKELY)
        chances = dict.fromkeys(self._heirs[word], least) | _rewritings(word, self._rules, least)
        if use.odds > _SURE:
            chances |= {twin: max(chances.get(twin, 0), _LIKELY) for twin in twins}
        scores = {
            spelling: 2 * math.log(chance) + (spelling in twins) - use.mismatch(other)
            for spelling, chance in chances.items()
            if spelling in self._usual
            and (use.gives_way_to(other := self._uses[spelling]) or use.total < _COMMON)
        }
        return max(scores, key=scores.__getitem__, default=None)


def respell(lines: Iterable[str], variants: Mapping[str, str]) -> Iterator[str]:
    """Tokenised lines without variants."""

    @lru_cache(_REMEMBERED_TOKENS)
    def respelt(token: str) -> str:
        return "-".join(variants.get(_plain(word), word) for word in token.split("-"))

    return (" ".join(map(respelt, split_tokens(line))) for line in lines)


def _plain(text: str) -> str:
    return text.replace("&apos;", _APOSTROPHE)


def _words(line: str) -> list[str]:
    parts = split_tokens(_plain(line).replace("-", " "))
    return [part for part in parts if part.replace(_APOSTROPHE, "").isalpha()]


def _word_matrix(lines: Iterable[str]) -> tuple[list[str], sparse.csr_matrix]:
    """All words, and which of them each line has."""
    ids: dict[str, int] = {}
    columns, starts = array("i"), array("q", [0])
    for line in lines:
        columns.extend([ids.setdefault(word, len(ids)) for word in dict.fromkeys(_words(line))])
        starts.append(len(columns))
    cells = (np.ones(len(columns), np.float32), np.array(columns), np.array(starts))
    return list(ids), sparse.csr_matrix(cells, (len(starts) - 1, len(ids)))


def _skeleton(word: str) -> str:
    return re.sub(r"(.)\1", r"\1", unaccented(word).replace(_APOSTROPHE, ""))


def _uses(words: list[str], matrix: sparse.csr_matrix, seen: np.ndarray) -> dict[str, _Use]:
    """Fit a mixture of the two kinds of line, starting from the sample's counts.

    It sees only the choice among words of one skeleton, and so cannot drift to the lines' subjects.
    A word is then judged by the other words of its lines.
    """
    totals = np.bincount(matrix.indices, minlength=len(words))
    groups = np.unique(list(map(_skeleton, words)), return_inverse=True)[1]
    overall = totals / np.bincount(groups, totals)[groups]

    def log_shares(counts: np.ndarray) -> np.ndarray:
        smoothed = counts + _PRIOR_COUNT * overall
        return np.log(smoothed / np.bincount(groups, smoothed)[groups])

    native, foreign, share = seen, totals, 0.5
    for _ in range(_ITERATIONS):
        weights = (log_shares(foreign) - log_shares(native)) * (totals >= _COMMON)
        line_odds = matrix @ weights + math.log(share / (1 - share))
        native, foreign = matrix.T @ expit(-line_odds), matrix.T @ expit(line_odds)
        share = np.clip(foreign.sum() / max(matrix.nnz, 1), _STRAY, 1 - _STRAY)
    chances = expit(np.repeat(line_odds, np.diff(matrix.indptr)) - weights[matrix.indices])
    ratios = chances * (1 - _STRAY) / share + (1 - chances) * _STRAY / (1 - share)
    odds = np.bincount(matrix.indices, np.log(ratios), len(words))
    columns = (totals, odds, native, foreign * (1 - share) / share)
    return dict(zip(words, map(_Use, *(column.tolist() for column in columns)), strict=True))


def _gaps(word: str, longest: int) -> Iterator[tuple[tuple[str, str], str]]:
    """Each way to cut a few letters out: what is before and after them, and those letters."""
    marked = f"^{word}$"
    for start in range(1, len(marked)):
        for stop in range(start, min(start + longest + 1, len(marked))):
            yield (marked[:start], marked[stop:]), marked[start:stop]


def _examples(common: Mapping[str, _Use]) -> Iterator[Example]:
    """Each word that gives way to one that is an edit away, and about as common."""
    fillings = defaultdict(list)
    for word, use in common.items():
        for frame, letters in _gaps(word, 1) if use.native > use.foreign else ():
            fillings[frame].append((letters, word, use))
    for word, use in common.items():
        edits: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for (before, after), old in _gaps(word, _LONGEST_EDIT) if use.odds > _SURE else ():
            for new, heir, other in fillings.get((before, after), ()):
                shortest = not new or new not in (old[:1], old[-1:])
                if shortest and use.gives_way_to(other) and use.mismatch(other) < _LIKE_COUNTS:
                    left, right = before[-1], after[0]
                    edits[heir] += [(left + old, left + new), (old + right, new + right)]
        yield from ((word, heir, list(dict.fromkeys(own))) for heir, own in edits.items())


def _learn_rules(pairs: Iterable[Example], common: Mapping[str, _Use]) -> Rules:
    """The edits that are examples in many of the cases where they join two common words."""
    examples = Counter(edit for *_, edits in pairs for edit in edits)
    proposed: Rules = defaultdict(dict)
    for (old, new), count in examples.items():
        if count >= _LEAST_EXAMPLES:
            proposed[old][new] = 1
    edits = (edit for word in common for edit in _edits(word, proposed))
    rules: Rules = defaultdict(dict)
    for (old, new), count in Counter((o, n) for word, o, n in edits if word in common).items():
        if (precision := examples[old, new] / (count + _PRIOR_COUNT)) >= _LEAST_PRECISION:
            rules[old][new] = precision
    return rules


def _edits(word: str, rules: Rules) -> Iterator[tuple[str, str, str]]:
    """What each rule that fits makes of a word, and that rule."""
    marked = f"^{word}$"
    for start in range(len(marked)):
        for stop in range(start + 1, min(start + _LONGEST_EDIT + 1, len(marked)) + 1):
            for new in rules.get(old := marked[start:stop], ()):
                yield (marked[:start] + new + marked[stop:])[1:-1], old, new


def _rewritings(word: str, rules: Rules, least: float) -> dict[str, float]:
    """The spellings that a few rules lead to, with more than the ``least`` chance."""
    found = fresh = {word: 1.0}
    for _ in range(_MOST_EDITS):
        earlier, fresh = fresh, {}
        for form, chance in earlier.items():
            for spelling, old, new in _edits(form, rules):
                best = fresh.get(spelling, found.get(spelling, least))
                if (own := chance * rules[old][new]) > best:
                    fresh[spelling] = own
        found = found | fresh
    return found
