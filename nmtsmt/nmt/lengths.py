"""How long a translation may grow: a loop is ended early, and other text is not cut short."""

from collections.abc import Hashable, Sequence

from nmtsmt.nmt.model import MAX_SOURCE_SUBWORDS

USUAL_FACTOR = 3
"""Beyond so many times its source's subwords, a translation goes on only if it is no loop."""
LONGEST = USUAL_FACTOR * (MAX_SOURCE_SUBWORDS + 1)
LAST_FACTOR = 12


def last_limit(source: int) -> int:
    """The most subwords for a source of so many, the end symbols included."""
    return min(LAST_FACTOR * source, LONGEST)


def is_loop(subwords: Sequence[Hashable]) -> bool:
    """Whether at least half of the trigrams repeat earlier ones."""
    trigrams = list(zip(subwords, subwords[1:], subwords[2:], strict=False))
    return 0 < 2 * len(set(trigrams)) <= len(trigrams)


def must_end(subwords: Sequence[Hashable], source: int) -> bool:
    """Whether nothing but the end symbol may follow."""
    length = len(subwords) + 1
    return length >= last_limit(source) or (length >= USUAL_FACTOR * source and is_loop(subwords))


def is_cut(subwords: Sequence[Hashable], source: int) -> bool:
    """Whether a search that stops at the usual limit may have ended this too early."""
    return len(subwords) + 1 >= USUAL_FACTOR * source and not is_loop(subwords)
