"""Aligned text as the operation sequences of Durrani et al. (2011), spelt as Moses spells them.

A sequence generates the target from left to right, one minimal translation unit (a cept) at a
time. Gaps and jumps bring it to each unit's source words.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from nmtsmt.core.lines import StrPath, read_parallel, split_tokens
from nmtsmt.core.progress import track

_JOINER = "^_^"


class LinkedPair(NamedTuple):
    """The words of a sentence pair, and its links as (source, target) positions."""

    source: list[str]
    target: list[str]
    links: set[tuple[int, int]]


def linked_pairs(source: StrPath, target: StrPath, alignment: StrPath) -> Iterator[LinkedPair]:
    """The pairs of an alignment that phrase extraction accepts.

    One without links is left out: it does not show that its words go untranslated.
    """
    for source_line, target_line, line in read_parallel(source, target, alignment):
        positions = map(int, line.replace("-", " ").split())
        if links := set(zip(positions, positions, strict=True)):
            yield LinkedPair(split_tokens(source_line), split_tokens(target_line), links)


def operation_sequences(source: StrPath, target: StrPath, alignment: StrPath) -> Iterator[str]:
    """A line of operations for each pair that has links. The files are read twice."""
    copied = copied_words(track(linked_pairs(source, target, alignment), "Finding copied words"))
    for pair in track(linked_pairs(source, target, alignment), "Writing operation sequences"):
        yield " ".join(operations(pair, copied))


def copied_words(pairs: Iterable[LinkedPair]) -> set[str]:
    """The source words that are linked once in all, and one to one with the same spelling.

    They share an operation, which the decoder then gives to the unknown words that it copies.
    """
    link_counts: Counter[str] = Counter()
    copied: set[str] = set()
    for source, target, links in pairs:
        link_counts.update(source[i] for i, _ in links)
        partners = Counter(j for _, j in links)
        copied.update(source[i] for i, j in links if source[i] == target[j] and partners[j] == 1)
    return {word for word in copied if link_counts[word] == 1}


def operations(pair: LinkedPair, copied: Container[str] = ()) -> list[str]:
    """The operations that generate a pair."""
    source, target, _ = pair
    cepts = _cepts(pair)
    linked = {i for sources, _ in cepts for i in sources}
    sequence: list[str] = []
    gaps: list[int] = []  # Where each open gap starts, from left to right.
    done: set[int] = set()

    def past_unlinked(position: int) -> int:
        while position < len(source) and position not in linked:
            sequence.append(f"_INS_{source[position]}")
            position += 1
        return position

    def open_gap(position: int) -> None:
        sequence.append("_INS_GAP_")
        gaps.insert(bisect_right(gaps, position), position)

    def move(position: int, goal: int) -> None:
        if position != frontier:
            if position not in done:
                open_gap(position)
            if goal > position:
                sequence.append("_JMP_FWD_")
        if goal < frontier:
            index = bisect_right(gaps, goal) - 1
            sequence.append(f"_JMP_BCK_{len(gaps) - index}")
            position = gaps.pop(index)
        else:
            position = frontier
        if position < goal:
            open_gap(position)

    position = frontier = past_unlinked(0)
    for sources, targets in cepts:
        made, given = (_JOINER.join([target[j] for j in targets]), [source[i] for i in sources])
        if not sources:
            sequence.append(f"_DEL_{made}")
            continue
        step = "_TRANS_SLF_" if given[0] in copied else f"_TRANS_{made}_TO_{_JOINER.join(given)}"
        for goal in sources:
            if goal != position:
                move(position, goal)
            sequence.append(step)
            step = "_CONT_CEPT_"
            done.add(goal)
            position = past_unlinked(goal + 1)
            frontier = max(frontier, position)
    return sequence


def _cepts(pair: LinkedPair) -> list[tuple[list[int], list[int]]]:
    """The source and target positions of each connected group of links, in target order.

    An unlinked target word is a group of its own.
    """
    sources_of: list[list[int]] = [[] for _ in pair.target]
    targets_of: list[list[int]] = [[] for _ in pair.source]
    for i, j in pair.links:
        sources_of[j].append(i)
        targets_of[i].append(j)
    cepts = []
    seen = [False] * len(pair.target)
    for first in range(len(pair.target)):
        if seen[first]:
            continue
        seen[first] = True
        sources, targets = [], [first]
        for j in targets:  # It grows as the search finds more.
            for i in sources_of[j]:
                if reached := targets_of[i]:
                    targets_of[i] = []
                    sources.append(i)
                    for other in reached:
                        if not seen[other]:
                            seen[other] = True
                            targets.append(other)
        cepts.append((sorted(sources), sorted(targets)))
    return cepts
