"""Making a near match fit its new source, by a three-way merge.

A system translates both sources. What differs between its two translations is what the stored
translation has to change, and is carried over if the stored one has the same words there.
"""

from difflib import SequenceMatcher
from itertools import product, starmap

import regex

from nmtsmt.text.fidelity.phrases import ATOM
from nmtsmt.text.known.memory import Match

_TOKEN = regex.compile(rf"\s*+(?:{ATOM})")

_Edit = tuple[int, int, list[str]]
"""The tokens from a start to an end give way to others."""


def mended(match: Match, source: str, old: str, new: str) -> str | None:
    """The match's target for ``source``, if it can be told.

    ``old`` is a system's translation of the match's source, and ``new`` its translation of this.
    """
    before, base = _tokens(match.source), _tokens(old)
    asked, ours = _edits(before, _tokens(source)), _edits(base, _tokens(new))
    theirs = _edits(base, _tokens(match.target))
    # A system that overlooks a difference, such as a negation, would leave it in the target.
    gone = _removed(asked)
    due = max(round(gone * len(base) / len(before)), 1) if gone else 0
    if not ours or len(ours) < len(asked) or _removed(ours) < due:
        return None
    if any(starmap(_clash, product(ours, theirs))):
        return None
    for start, end, tokens in sorted([*ours, *theirs], reverse=True):
        base[start:end] = tokens
    return "".join(base).strip()


def _tokens(text: str) -> list[str]:
    """Each with the space before it."""
    return _TOKEN.findall(f" {text}")


def _edits(before: list[str], after: list[str]) -> list[_Edit]:
    steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [(a, b, after[c:d]) for kind, a, b, c, d in steps if kind != "equal"]


def _clash(first: _Edit, second: _Edit) -> bool:
    """Edits may touch, unless one only inserts: it may then say what the other says."""
    (a, b, _), (c, d, _) = first, second
    return a <= d and c <= b if a == b or c == d else a < d and c < b


def _removed(edits: list[_Edit]) -> int:
    return sum(end - start for start, end, _ in edits)
