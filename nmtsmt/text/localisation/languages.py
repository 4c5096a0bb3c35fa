"""Whether the languages that a file declares are those of a model."""

import logging
from functools import cache
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import base_language, is_code, same_language, subtags, variety_distance
from nmtsmt.text.corpus.units import Pair

logger = logging.getLogger(__name__)


class Languages:
    """A model's languages. An empty code, here or in a file, agrees with any."""

    def __init__(self, source: str | None, target: str | None) -> None:
        self.source, self.target = (c if c and is_code(c) else "" for c in (source, target))
        self.suit = cache(self._suit)
        """Whether a file's source and target are these. Another region only gets a warning."""

    def _suit(self, declared: Pair) -> bool:
        if not (_agree(declared[0], self.source) and _agree(declared[1], self.target)):
            return False
        if declared[1] and self.target and variety_distance(declared[1], self.target) is None:
            logger.warning("the file is for %s, and the model writes %s", declared[1], self.target)
        return True

    def refusal(self, declared: Pair, path: Path, line: int) -> InputError:
        """The error for a file that has nothing in these languages."""
        source, target = declared
        wanted = " ".join(filter(None, (source and f"from {source}", target and f"into {target}")))
        return InputError(
            f"it is to be translated {wanted}, but the model is for {self.source}-{self.target}",
            path=path,
            line=line,
            remedy="Use a model for its languages, or correct those that it declares.",
        )


def spelled(code: str, separator: str) -> str:
    """``pt_BR`` or ``zh-Hant``, from any spelling."""
    rest = (tag.title() if len(tag) == 4 else tag.upper() for tag in subtags(code)[1:])
    return separator.join([base_language(code), *rest])


def _agree(code: str, other: str) -> bool:
    """The language and the script have to. A plain code stands for the usual script."""
    if not code or not other or subtags(code)[0] == "und":
        return True
    usual = (variety_distance(base_language(own), own) is not None for own in (code, other))
    return same_language(code, other) and next(usual) == next(usual)
