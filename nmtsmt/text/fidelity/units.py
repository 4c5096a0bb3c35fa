"""The stretches of a sentence that one stand-in replaces: a span, with what clings to it."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

import regex

from nmtsmt.text.fidelity.nesting import tag_pairs
from nmtsmt.text.fidelity.patterns import UNSPACED
from nmtsmt.text.fidelity.spans import Span

SPACED_LETTER = regex.compile(rf"[^\W{UNSPACED}]")
"""A character of a word that needs a space before the next word."""

_LETTERS = r"[\p{Latin}\p{M}\d]"
_BEFORE, _AFTER = regex.compile(f"(?r){_LETTERS}*"), regex.compile(f"{_LETTERS}*")
_LONGEST_PREFIX, _LONGEST_SUFFIX = 1, 3
_BETWEEN_WORDS = ("tag", "link", "entity", "escape", "icu", "term")
_JOINS = re.compile(r"[^\w\s]{0,3}")
_HAS_NAME = re.compile(r"[({]\w")
_UNNUMBERED = re.compile(r"%(?!\d+\$)[-+#0'\d.*]*[A-Za-z@]|\{(?:[:!][^{}]*)?\}")


@dataclass(frozen=True)
class Side:
    """What is beside a unit in the source. If it ``clings``, no space ever comes between."""

    character: str
    space: str
    clings: bool


@dataclass(frozen=True)
class Unit:
    """``tags`` has the index of each tag among the sentence's spans, and that of its partner.

    An ``unnumbered`` placeholder takes its argument by its turn.
    """

    start: int
    end: int
    text: str
    left: Side
    right: Side
    tags: tuple[tuple[int, int | None], ...]
    unnumbered: bool


def units_of(sentence: str, spans: Sequence[Span], *, apart: bool) -> list[Unit]:
    """The units in order. If ``apart``, those of ``{h}:{m}`` are two, which a model may reword."""
    pairs = tag_pairs(sentence, spans)
    groups: list[tuple[int, int, list[int]]] = []
    for index, span in enumerate(spans):
        start, end = _with_affixes(sentence, span)
        between = sentence[groups[-1][1] : start] if groups else ""
        if groups and _belong_together(sentence, between, spans[index - 1], span, apart):
            groups[-1] = (groups[-1][0], max(end, groups[-1][1]), groups[-1][2])
            groups[-1][2].append(index)
        else:
            groups.append((start, end, [index]))
    units = []
    for start, end, members in groups:
        first, last, text = members[0], members[-1], sentence[start:end]
        closes = pairs.get(first, first) < first or text.startswith("</")
        left = _side(sentence, start, -1, spans[first].kind, closes)
        right = _side(sentence, end, 1, spans[last].kind, pairs.get(last, last) > last)
        tags = tuple((i, pairs.get(i)) for i in members if spans[i].kind in ("tag", "link", "icu"))
        units.append(Unit(start, end, text, left, right, tags, bool(_UNNUMBERED.search(text))))
    return units


def _with_affixes(sentence: str, span: Span) -> tuple[int, int]:
    """As in ``v%s``, ``{n}px`` and ``caf&eacute;``."""
    start, end, kind = span
    is_letter = kind == "entity" and html.unescape(sentence[start:end]).isalpha()
    if kind in _BETWEEN_WORDS and not is_letter:
        return start, end
    before = len(_BEFORE.match(sentence, max(start - 40, 0), start)[0])
    after = len(_AFTER.match(sentence, end, end + 40)[0])
    return (
        start - before * (is_letter or before <= _LONGEST_PREFIX),
        end + after * (is_letter or after <= _LONGEST_SUFFIX),
    )


def _belong_together(sentence: str, between: str, before: Span, after: Span, apart: bool) -> bool:
    """As in ``<b>{name}</b>``, ``%Y-%m`` and a name of two foreign words."""
    placeholders = before.kind == after.kind == "placeholder"
    if before.kind == after.kind == "term":
        return False
    if between.isspace():
        return before.kind == after.kind and not placeholders
    if apart and placeholders and between and _HAS_NAME.search(sentence, before.start, after.end):
        return False
    return bool(_JOINS.fullmatch(between))


def _side(sentence: str, offset: int, step: int, kind: str, is_inner: bool) -> Side:
    outwards = (
        sentence[offset : offset + 20] if step > 0 else sentence[max(offset - 20, 0) : offset][::-1]
    )
    rest = outwards.lstrip()
    character, space = rest[:1], outwards[: len(outwards) - len(rest)][::step]
    if space or not character:
        return Side(character, space, False)
    is_word = kind in ("entity", "escape") or (kind == "tag" and step > 0)
    touches_word = character.isalnum() if is_word else SPACED_LETTER.match(character)
    return Side(character, "", is_inner or bool(touches_word))
