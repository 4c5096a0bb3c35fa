"""Numbers that a candidate drops, changes or makes up, whatever their local form."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

_NUMBER = re.compile(r"\d+(?:[.,'’٬ \u00a0\u2009\u202f，]\d{3}(?!\d))*")
_HAN_DIGITS = str.maketrans("一二两兩三四五六七八九", "12223456789")
_DIGIT = re.compile(r"[\d一二两兩三四五六七八九]")
# Spelling out a number leaves at least this many letters that no peer has.
_FEWEST_SPELLED = 4


class NumberCheck:
    """One segment's numbers: whole, without separators of thousands and without leading zeros."""

    def __init__(self, source: str | None, peers: Sequence[str]) -> None:
        self._source, self._peers = source, peers
        self._given = _values(source or "")
        self._votes = Counter(value for peer in peers for value in _values(peer))
        self._verdicts: dict[tuple[frozenset[str], bool], tuple[set[str], set[str], bool]] = {}

    def fails(self, text: str, unsupported: float) -> bool:
        """``unsupported`` is the size of the part of the text that no peer has."""
        own, seated = key = _values(text), text in self._peers
        if key not in self._verdicts:
            self._verdicts[key] = self._differences(own, seated)
        missing, made_up, moved_zeros = self._verdicts[key]
        lost = [value for value in missing if not _may_hold(text, value)]
        if moved_zeros or (lost and made_up):
            return True
        if self._source is not None:
            lost = [value for value in lost if value in self._given] + [*filter(_is_long, made_up)]
        unspelled = len(self._peers) > seated and unsupported < _FEWEST_SPELLED
        return any(unspelled or _is_long(value) for value in lost)

    def _differences(self, own: frozenset[str], seated: bool) -> tuple[set[str], set[str], bool]:
        """The values that are due and missing, those made up, and whether zeros have moved."""
        votes, peers = self._votes, len(self._peers) - seated
        agreed = {v for v, count in votes.items() if v not in own and 2 * count > max(peers, 2)}
        due = {v for v in self._given - own if v in votes or not peers or _is_long(v)}
        new = {value for value in own - self._given if votes[value] <= seated}
        others = [peer for peer in self._peers if new and _values(peer) != own]
        others.append(self._source or "")
        made_up = {v for v in new if not any(_may_hold(other, v) for other in others)}
        return agreed | due, made_up, _moved_zeros(agreed, new)


@lru_cache(256)
def _values(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(_value, _NUMBER.findall(text))))


def _may_hold(text: str, value: str) -> bool:
    """Whether a text has the value in any form: 25000 as 2万5千 or 25 thousand, 15 as 3 pm."""
    if len(value) < 3 and int(value) <= 24 and str((int(value) + 12) % 24) in _values(text):
        return True
    return value.replace("0", "") in _digits(text)


@lru_cache(256)
def _digits(text: str) -> str:
    """All of a text's digits but its zeros."""
    return _value("".join(_DIGIT.findall(text)).translate(_HAN_DIGITS)).replace("0", "")


def _value(number: str) -> str:
    if number.isascii() and number.isdecimal():
        return number.lstrip("0")
    return "".join(str(unicodedata.decimal(c)) for c in number if c.isdecimal()).lstrip("0")


def _is_long(value: str) -> bool:
    """Whether it is unlikely to be written in words."""
    return len(value.rstrip("0")) > 2


def _moved_zeros(missing: Iterable[str], new: set[str]) -> bool:
    """Whether a number is ten times too large or small, which no unit such as 万 explains."""
    return any(v + "0" in new or (v.endswith("0") and v[:-1] in new) for v in missing)
