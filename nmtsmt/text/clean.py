"""Drops the sentence pairs that word alignment cannot learn from."""

from collections.abc import Iterable, Iterator, Sequence

from nmtsmt.core.lines import split_tokens


def clean_pairs(
    pairs: Iterable[Sequence[str]], max_length: int = 80, max_ratio: float = 9
) -> Iterator[tuple[str, str]]:
    """Keep the tokenised pairs of 1 to ``max_length`` tokens a side, within ``max_ratio``."""
    for source, target in pairs:
        shorter, longer = sorted((len(split_tokens(source)), len(split_tokens(target))))
        if shorter > 0 and longer <= max_length and longer / shorter <= max_ratio:
            yield source, target
