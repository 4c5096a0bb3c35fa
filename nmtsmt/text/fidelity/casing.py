"""A sentence's case, which models do not keep: all capitals, or that of its first letter."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import regex

from nmtsmt.text.fidelity.sentences import BREAK, MARK, SPAN

Case = Literal["capitals", "capital", "lower"]

_FIRST_WORD = regex.compile(rf"""[\s¿¡"'(\[“‘„«»*{MARK}]*+(\p{{L}}[\p{{L}}\p{{M}}\d]*+)""")
_CAPITALS = regex.compile(r"[^\p{Ll}\p{Lo}]*+")
_WORD = regex.compile(r"\p{L}{2,}")
_RUNS = regex.compile(f"([^{MARK}{SPAN}{BREAK}]+)|[{MARK}{SPAN}{BREAK}]+")
_NO_VOWEL = regex.compile(r"[B-DF-HJ-NP-TV-XZ]+")
_NOUNS_HAVE_CAPITALS = ("de", "lb")
_DOTTED_I = ("az", "tr")


def case_of(shadow: str) -> Case | None:
    """How a sentence is written, if it shows."""
    if _CAPITALS.fullmatch(shadow) and _WORD.search(shadow):
        return "capitals"
    if not (first := _FIRST_WORD.match(shadow)):
        return None
    return "lower" if first[1].islower() else "capital" if first[1][0].isupper() else None


def in_normal_case(sentence: str, shadow: str, language: str) -> str:
    """A sentence in capitals as models know it. A lone acronym stays."""
    words = _WORD.findall(shadow)
    if " " not in shadow.strip(f" {MARK}{SPAN}") and all(
        len(word) <= 4 or _NO_VOWEL.fullmatch(word) for word in words
    ):
        return sentence
    lowered = _outside_spans(sentence, shadow, partial(_lower, language=language))
    first = _FIRST_WORD.match(shadow)
    kept = first.start(1) + 1 if first else 0
    return sentence[:kept] + lowered[kept:]


def in_capitals(text: str, shadow: str, language: str) -> str:
    """The text in capitals, but for its spans."""
    return _outside_spans(text, shadow, partial(_upper, language=language))


def with_first_letter(text: str, shadow: str, case: Case, source: str, language: str) -> str:
    """The text with its first letter in that case, unless the word's own spelling forbids it."""
    if not (first := _FIRST_WORD.match(shadow)):
        return text
    word, start = first[1], first.start(1)
    if case == "capital":
        letter = _upper(word[0], language).title() if word.islower() else word[0]
    elif (
        word[1:] != word[1:].lower()
        or language in _NOUNS_HAVE_CAPITALS
        or (language, word) == ("en", "I")
        or word in _WORD.findall(source)
    ):
        return text
    else:
        letter = _lower(word[0], language)
    return text[:start] + letter + text[start + 1 :]


def _outside_spans(text: str, shadow: str, convert: Callable[[str], str]) -> str:
    return _RUNS.sub(lambda run: convert(run[1]) if run[1] else text[slice(*run.span())], shadow)


def _upper(text: str, language: str) -> str:
    return (text.replace("i", "İ") if language in _DOTTED_I else text).upper()


def _lower(text: str, language: str) -> str:
    return (text.replace("I", "ı") if language in _DOTTED_I else text).replace("İ", "i").lower()
