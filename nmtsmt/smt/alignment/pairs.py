"""The sentence pairs that an aligner can be given."""

import logging
from collections.abc import Iterator

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_parallel, split_tokens

logger = logging.getLogger(__name__)


def alignable_pairs(
    source: StrPath, target: StrPath, max_tokens: int
) -> Iterator[list[list[str]] | None]:
    """The words of both sides of each pair, or None if a side is blank or too long."""
    found, too_long = False, []
    for number, pair in enumerate(read_parallel(source, target), 1):
        sides = [split_tokens(line) for line in pair]
        if max(map(len, sides)) > max_tokens:
            too_long.append(number)
        usable = all(0 < len(words) <= max_tokens for words in sides)
        found |= usable
        yield sides if usable else None
    if not found:
        raise InputError(
            f"no line of {source} and {target} has from 1 to {max_tokens} tokens in both",
            remedy="Give tokenised parallel text, a sentence on each line.",
        )
    if too_long:
        logger.warning(
            "%s and %s, line %d: a pair of more than %d tokens is left unaligned (%d in all).",
            *(source, target, too_long[0], max_tokens, len(too_long)),
        )
