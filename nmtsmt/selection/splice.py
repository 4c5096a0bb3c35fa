"""New candidates for the reranker: one system's translation with a span from another's.

A weaker system seldom wins a whole sentence, yet often has the better word: NMT can spell a word
that SMT has never seen.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher

from nmtsmt.core.lines import split_tokens

_Edit = tuple[int, int, tuple[str, ...]]
"""Replace the base's words from the first position up to the second."""

_LONGEST_SPAN = 4


def splices(base: str, donors: Iterable[str], limit: int) -> list[str]:
    """``base``, then up to ``limit`` variants with one edit, those that most donors make first."""
    words = split_tokens(base)
    votes: Counter[_Edit] = Counter()
    for donor, copies in Counter(donors).items():
        for edit in _edits(words, split_tokens(donor)):
            votes[edit] += copies
    variants = (
        " ".join([*words[:start], *span, *words[stop:]])
        for (start, stop, span), _ in votes.most_common()
    )
    return list(dict.fromkeys([base, *filter(None, variants)]))[: limit + 1]


def _edits(base: Sequence[str], donor: Sequence[str]) -> Iterator[_Edit]:
    opcodes = SequenceMatcher(None, base, donor, autojunk=False).get_opcodes()
    for kind, start, stop, donor_start, donor_stop in opcodes:
        span = tuple(donor[donor_start:donor_stop])
        if kind == "equal":
            continue
        if max(len(span), stop - start) <= _LONGEST_SPAN:
            yield start, stop, span
        if 1 < len(span) == stop - start:
            yield from ((i, i + 1, (word,)) for i, word in enumerate(span, start))
