"""Finding files in the wrong language, by what tells the two sides of the other files apart."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import base_language
from nmtsmt.core.lines import StrPath
from nmtsmt.text.faults.alarms import Alarms
from nmtsmt.text.faults.scripts import missing_script

SAMPLE_CHARACTERS = 200
"""So much of a line is enough to tell its language."""

_FEWEST_TO_VOTE, _FEWEST_TO_LIKEN = 5, 200
_ALIKE, _DISTINCT, _MOST, _COPIED = 0.65, 0.75, 0.7, 0.9


@dataclass(frozen=True)
class Sample:
    """Lines from all over a file that should be in the language of ``side``: 0 is the source."""

    path: StrPath
    side: int
    lines: Sequence[str]


class _Sides:
    """Naive Bayes over character trigrams, learnt from some lines of each side."""

    def __init__(self, sources: Iterable[str], targets: Iterable[str]) -> None:
        left, right = (Counter(g for t in side for g in _grams(t)) for side in (sources, targets))
        grams = left.keys() | right.keys()
        # Each side's smoothing is in proportion to its size, so that neither is favoured.
        ratio = (left.total() + 1) / (right.total() + 1)
        self._weights = {g: math.log((right[g] * ratio + 1) / (left[g] + 1)) for g in grams}

    def votes(self, lines: Iterable[str]) -> list[int]:
        """The side of each line that gives a hint."""
        scores = (sum(self._weights.get(gram, 0) for gram in _grams(line)) for line in lines)
        return [int(score > 0) for score in scores if score]


def _grams(line: str) -> list[str]:
    words = (f" {word} " for word in line.casefold().split() if any(map(str.isalpha, word)))
    return [gram for w in words for i in range(len(w) - 2) for gram in (w[i + 1], w[i : i + 3])]


def check_languages(
    sets: Sequence[Sequence[Sample]], languages: Sequence[str] | None, alarms: Alarms
) -> None:
    """Stop at a file that is in the other side's language, or lacks its own language's script.

    A set has one sample or two. The first whose two sides differ is the yardstick for the others,
    so parallel sets come first: their sides differ in nothing but language.
    """
    if "languages" in alarms.accepted:
        return
    names = languages or ("the source language", "the target language")
    if languages:
        for samples in sets:
            _check_scripts(samples, languages, alarms)
    # Varieties of one language may well be the same on most lines.
    varieties = languages is not None and len(set(map(base_language, languages))) == 1
    for pair in (samples for samples in sets if len(samples) == 2):
        sides, accuracy, judged = _learn(*pair)
        alike = _is_copy(*pair) or (judged >= _FEWEST_TO_LIKEN and accuracy < _ALIKE)
        if alike and not varieties:
            cause = f"it is in the same language as {pair[0].path}, or both mix their languages"
            remedy = f"Give {names[0]} on one side and {names[1]} on the other."
            raise alarms.error("languages", cause, pair[1].path, 1, remedy)
        if accuracy >= _DISTINCT and judged >= 2 * _FEWEST_TO_VOTE:
            _compare(pair, sides, [s for s in sets if s is not pair], names, alarms)
            return


def _check_scripts(samples: Sequence[Sample], languages: Sequence[str], alarms: Alarms) -> None:
    for sample in samples:
        language = languages[sample.side]
        if script := missing_script(sample.lines, language):
            cause = f"it should be in {language}, and has next to no {script} letters"
            remedy = f"Give the text in {language}, or correct the language codes."
            for other in samples:
                if other.path != sample.path and not missing_script(other.lines, language):
                    cause += f", while {other.path} has them: the languages seem swapped"
            raise alarms.error("languages", cause, sample.path, 1, remedy)


def _is_copy(source: Sample, target: Sample) -> bool:
    left, right = (set(filter(_grams, sample.lines)) for sample in (source, target))
    most = max(len(left), len(right))
    return most >= _FEWEST_TO_VOTE and len(left & right) >= _COPIED * most


def _learn(source: Sample, target: Sample) -> tuple[_Sides, float, int]:
    """A classifier, its accuracy on lines that it has not seen, and how many those were."""
    shared = set(source.lines).intersection(target.lines)
    own = [[line for line in sample.lines if line not in shared] for sample in (source, target)]
    sides = _Sides(*(lines[1::3] + lines[2::3] for lines in own))
    votes = [sides.votes(lines[::3]) for lines in own]
    accuracy = sum(v.count(side) / max(len(v), 1) for side, v in enumerate(votes)) / 2
    return sides, accuracy, 2 * min(map(len, votes))


def _compare(
    yardstick: Sequence[Sample],
    sides: _Sides,
    others: Sequence[Sequence[Sample]],
    names: Sequence[str],
    alarms: Alarms,
) -> None:
    def is_wrong(sample: Sample) -> bool:
        votes = sides.votes(sample.lines)
        # Two standard deviations above a tie, and most of them.
        needed = max(len(votes) / 2 + math.sqrt(len(votes)), _MOST * len(votes))
        return len(votes) >= _FEWEST_TO_VOTE and votes.count(1 - sample.side) >= needed

    def swapped(pair: Sequence[Sample], witness: Sample) -> InputError:
        cause = (
            f"it and {pair[1].path} seem swapped: "
            f"it reads like {witness.path}, which should be in {names[witness.side]}"
        )
        return alarms.error("languages", cause, pair[0].path, 1, "Exchange the two.")

    wrong = [list(filter(is_wrong, samples)) for samples in others]
    witnesses = [sample for samples in wrong for sample in samples if sample.side == 1]
    outvoted = sum(len(found) == len(given) for found, given in zip(wrong, others, strict=True))
    if witnesses and outvoted > max(len(others) - outvoted, 1):
        raise swapped(yardstick, witnesses[0])
    for found in wrong:
        if len(found) == 2:
            raise swapped(found, yardstick[1])
        for sample in found:
            like = yardstick[1 - sample.side]
            cause = (
                f"it should be in {names[sample.side]}, "
                f"but reads like {like.path}, which should be in {names[like.side]}"
            )
            raise alarms.error("languages", cause, sample.path, 1, "Correct the wrong one.")
