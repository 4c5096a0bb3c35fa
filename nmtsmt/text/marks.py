"""The signs of a source that its references, as a rule, write in another way."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

import regex

_LEAST_PAIRS = 10
_MOST_PAIRS = 1_000_000
_SELDOM = 0.1
_MARK = regex.compile(r"[\p{P}\p{S}]")
# A currency or a relation means something else when another sign takes its place.
_ORNAMENT = regex.compile(r"[\p{So}\p{InArrows}]")
_QUOTE = regex.compile('["“”„«»‹›「」『』]')
_OPENERS = "¿¡"


def replaced_symbols(pairs: Iterable[Sequence[str]]) -> dict[str, str]:
    """Each arrow or pictograph that the targets seldom keep, with the mark in its place."""
    seen: Counter[str] = Counter()
    everywhere: Counter[str] = Counter()
    instead: dict[str, Counter[str]] = defaultdict(Counter)
    total = 0
    for source, target in islice(pairs, _MOST_PAIRS):
        own = Counter(_MARK.findall(source))
        surplus = Counter(_MARK.findall(target)) - own
        everywhere.update(surplus.keys())
        total += 1
        for symbol in filter(_ORNAMENT.match, own):
            seen[symbol] += 1
            instead[symbol].update([symbol] if symbol in target else surplus.keys())
    found: dict[str, str] = {}
    for symbol, count in seen.items():
        if count >= _LEAST_PAIRS and instead[symbol][symbol] <= _SELDOM * count:
            for mark, times in instead[symbol].most_common():
                # Such as a full stop, which the source's script writes otherwise.
                usual = everywhere[mark] - times > _SELDOM * (total - count)
                if 2 * times > count and not usual:
                    found.setdefault(symbol, mark)
    return found


def replaced_punctuation(pairs: Iterable[Sequence[str]]) -> dict[str, str]:
    """The targets' own quotes for those that they seldom keep, and nothing for ``¿`` and ``¡``."""
    instead: dict[str, Counter[str]] = defaultdict(Counter)
    for source, target in islice(pairs, _MOST_PAIRS):
        own, theirs = _QUOTE.findall(source), _QUOTE.findall(target)
        for quote, other in zip(own, theirs, strict=True) if len(own) == len(theirs) else ():
            instead[quote][other] += 1
        for mark in filter(source.__contains__, _OPENERS):
            instead[mark][mark if mark in target else ""] += 1
    found = {}
    for mark, counts in instead.items():
        (other, times), total = counts.most_common(1)[0], counts.total()
        if total >= _LEAST_PAIRS and counts[mark] <= _SELDOM * total and 2 * times > total:
            found[mark] = other
    return found
