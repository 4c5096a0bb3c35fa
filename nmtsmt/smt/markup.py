"""A sentence with translations given for some of its phrases, and limits on its reordering."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import split_tokens

Mode = Literal["exclusive", "inclusive", "constraint"]


@dataclass(frozen=True)
class ForcedPhrase:
    """A tokenised translation of the source tokens from ``start`` up to, not including, ``end``.

    Phrases with the same span are alternatives. The logarithm of ``probability`` is shared out
    among the scores of the first phrase table.
    """

    start: int
    end: int
    translation: str
    probability: float = 1.0

    def __post_init__(self) -> None:
        if not split_tokens(self.translation) or re.search("[\r\n]", self.translation):
            raise InputError(f"a translation needs words on one line, not {self.translation!r}")
        if not 0 <= self.probability < math.inf:
            raise InputError(f"{self.probability} is not a probability")


@dataclass(frozen=True)
class MarkedSentence:
    """Tokenised text with what Moses' XML input can say of it.

    With the ``mode`` ``exclusive`` only the given phrases translate their spans. With
    ``inclusive`` the tables compete. With ``constraint`` a table's phrase may be used if it holds
    the whole span and one of its translations. A wall stands before the token with its number, and
    no word is reordered across it. A zone, from a start up to an end, is translated in one piece.
    """

    text: str
    phrases: Sequence[ForcedPhrase] = ()
    walls: Sequence[int] = ()
    zones: Sequence[tuple[int, int]] = ()
    mode: Mode = "exclusive"

    def __post_init__(self) -> None:
        if self.mode not in get_args(Mode):
            modes = ", ".join(get_args(Mode))
            raise InputError(f"there is no mode {self.mode!r}", remedy=f"Use one of: {modes}.")
        length = len(split_tokens(self.text))
        for start, end in [*((phrase.start, phrase.end) for phrase in self.phrases), *self.zones]:
            if not 0 <= start < end <= length:
                raise InputError(
                    f"tokens {start} to {end - 1} are not a span of the sentence's {length}",
                    remedy="Count them from 0.",
                )
        for wall in self.walls:
            if not 0 <= wall <= length:
                raise InputError(f"a wall before token {wall} is outside the sentence's {length}")
