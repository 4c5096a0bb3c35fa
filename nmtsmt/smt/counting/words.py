"""Counts of words and phrases, and their files."""

from collections import Counter
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_lines, split_tokens
from nmtsmt.core.output import write_lines


def count_words(text: Path) -> Counter[str]:
    """How often each token occurs."""
    counts: Counter[str] = Counter()
    for line in read_lines(text):
        counts.update(split_tokens(line))
    return counts


def write_counts(path: Path, counts: dict[str, int]) -> None:
    """Write a line of ``phrase TAB count`` for each entry."""
    write_lines(path, (f"{phrase}\t{count}" for phrase, count in counts.items()))


def read_counts(path: Path) -> dict[str, int]:
    """Read what ``write_counts`` wrote."""
    counts = {}
    for number, line in enumerate(read_lines(path, "utf-8"), 1):
        phrase, _, count = line.partition("\t")
        if not (count.isdecimal() and len(count) < 20):
            remedy = "Copy the model folder again."
            raise InputError("not a phrase and its count", path=path, line=number, remedy=remedy)
        counts[phrase] = int(count)
    return counts
