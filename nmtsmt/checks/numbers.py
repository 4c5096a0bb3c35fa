"""Numbers that a candidate drops, changes or makes up, whatever their local form."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from nmtsmt.checks._digits import nonzero_digits, values
from nmtsmt.checks.magnitudes import spells_a_scale

# Spelling out a number leaves at least this many letters that no peer has.
_FEWEST_SPELLED = 4


class NumberCheck:
    """One segment's numbers: whole, without separators of thousands and without leading zeros."""

    def __init__(self, source: str | None, peers: Sequence[str]) -> None:
        self._source, self._peers = source, peers
        self._given = values(source or "")
        self._theirs = list(map(values, peers))
        self._votes = Counter(chain.from_iterable(self._theirs))
        self._verdicts: dict[tuple[frozenset[str], bool], tuple[set[str], set[str], bool]] = {}

    def fails(self, text: str, unsupported: float) -> bool:
        """``unsupported`` is the size of the part of the text that no peer has."""
        own, seated = key = values(text), text in self._peers
        if key not in self._verdicts:
            self._verdicts[key] = self._differences(own, seated)
        missing, made_up, moved_zeros = self._verdicts[key]
        if not missing and not made_up:
            return False
        if moved_zeros or (made_up and self._source is not None and any(map(_is_long, made_up))):
            return True
        unspelled = len(self._peers) > seated and unsupported < _FEWEST_SPELLED
        rest = _without(text, self._given)
        for value in missing:
            due = self._source is None or value in self._given
            scaled = len(value) > 2 and value in self._votes
            dropped = unspelled or _is_long(value) or (scaled and not spells_a_scale(text))
            if (made_up or (due and dropped)) and not _may_hold(rest, value):
                return True
        return False

    def _differences(self, own: frozenset[str], seated: bool) -> tuple[set[str], set[str], bool]:
        """The values that are due and missing, those made up, and whether zeros have moved."""
        votes, peers = self._votes, len(self._peers) - seated
        agreed = {v for v, count in votes.items() if v not in own and 2 * count > max(peers, 2)}
        due = {v for v in self._given - own if v in votes or not peers or _is_long(v)}
        new = {value for value in own - self._given if votes[value] <= seated}
        if not new:
            return agreed | due, new, False
        others = [peer for peer, its in zip(self._peers, self._theirs, strict=True) if its != own]
        others.append(self._source or "")
        made_up = {v for v in new if not any(_may_hold(other, v) for other in others)}
        return agreed | due, made_up, _moved_zeros(agreed, new)


def _without(text: str, given: Iterable[str]) -> str:
    """The text less one copy of each longer number of the source. That stands for no other."""
    for value in given:
        if len(value) > 2:
            text = re.sub(rf"(?<![\d.,]){value}(?![.,]?\d)", " ", text, count=1)
    return text


def _may_hold(text: str, value: str) -> bool:
    """Whether a text has the value in any form: 25000 as 2万5千 or 25 thousand, 15 as 3 pm."""
    if len(value) < 3 and int(value) <= 24 and str((int(value) + 12) % 24) in values(text):
        return True
    return value.replace("0", "") in nonzero_digits(text)


def _is_long(value: str) -> bool:
    """Whether it is unlikely to be written in words."""
    return len(value.rstrip("0")) > 2


def _moved_zeros(missing: Iterable[str], new: set[str]) -> bool:
    """Whether a number is ten times too large or small, which no unit such as 万 explains."""
    return any(v + "0" in new or (v.endswith("0") and v[:-1] in new) for v in missing)
