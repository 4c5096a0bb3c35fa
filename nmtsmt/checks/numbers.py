"""Numbers that a candidate drops, changes or makes up, whatever their local form."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

_NUMBER = re.compile(r"\d+(?:[.,'’٬ \u00a0\u2009\u202f，]\d{3}(?!\d))*")
_HAN_DIGITS = str.maketrans("一二两兩三四五六七八九", "12223456789")
_DIGIT = re.compile(r"\d|[一二两兩三四五六七八九]")
# Spelling out a number leaves at least this many letters that no peer has.
_FEWEST_SPELLED = 4


class Numbers(NamedTuple):
    """A text's whole numbers, without separators of thousands and leading zeros."""

    values: frozenset[str]
    text: str

    @classmethod
    def of(cls, text: str) -> "Numbers":
        """Read a text. Digits of any script count."""
        return cls(frozenset(map(_value, _NUMBER.findall(text))), text)

    def may_hold(self, value: str) -> bool:
        """Whether it has the value in any form: 25000 as 2万5千 or 25 thousand, 15 as 3 pm."""
        if len(value) < 3 and int(value) <= 24 and str((int(value) + 12) % 24) in self.values:
            return True
        digits = _value("".join(_DIGIT.findall(self.text)).translate(_HAN_DIGITS))
        return value.replace("0", "") in digits.replace("0", "")


def wrong_numbers(
    own: Numbers, source: Numbers | None, peers: Sequence[Numbers], unsupported: float
) -> bool:
    """``unsupported`` is the size of the part of the text that no peer has."""
    votes = Counter(value for peer in peers for value in peer.values)
    given = source.values if source else frozenset()
    agreed = {value for value, count in votes.items() if 2 * count > max(len(peers), 2)}
    due = agreed | {v for v in given if v in votes or not peers or _is_long(v)}
    missing = {value for value in due - own.values if value}
    new = {value for value in own.values - given if value and value not in votes}
    if not (missing or new):
        return False
    if _moved_zeros(missing & agreed, new):
        return True
    lost = {value for value in missing if not own.may_hold(value)}
    others = [*peers, *([source] if source else [])]
    made_up = {value for value in new if not any(other.may_hold(value) for other in others)}
    if lost and made_up:
        return True
    unspelled = bool(peers) and unsupported < _FEWEST_SPELLED
    if any(_is_long(value) or unspelled for value in lost if value in given or not source):
        return True
    return source is not None and any(map(_is_long, made_up))


@lru_cache(4096)
def _value(number: str) -> str:
    return "".join(str(unicodedata.decimal(c)) for c in number if c.isdecimal()).lstrip("0")


def _is_long(value: str) -> bool:
    """Whether it is unlikely to be written in words."""
    return len(value.rstrip("0")) > 2


def _moved_zeros(missing: Iterable[str], new: set[str]) -> bool:
    """Whether a number is ten times too large or small, which no unit such as 万 explains."""
    return any(v + "0" in new or (v.endswith("0") and v[:-1] in new) for v in missing)
