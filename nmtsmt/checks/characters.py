"""What each character counts for: its part in the layout, its size and its folded form."""

import unicodedata
from enum import IntFlag

import regex

LETTER = 10
"""The size of a Latin letter. Other scripts are sized so that translations are about as large."""


class Mark(IntFlag):
    """The kinds of character that are neither letters nor digits nor spaces."""

    OTHER = 1
    STOP = 2
    COLON = 4
    BREAK = 8
    BRACKET = 16
    DASH = 32
    MARKUP = 64
    QUOTE = 128


_SIZES = {
    r"\p{Han}": 29,
    r"\p{Hangul}": 22,
    r"[\p{Hiragana}\p{Katakana}ー]": 14,
    r"\p{Ethiopic}": 18,
    r"[\p{Arabic}\p{Hebrew}]": 12,
    r"[\p{Tamil}\p{Malayalam}\p{Myanmar}\p{Tibetan}\p{Khmer}]": 8,
    r".": LETTER,
}
_MARKS = {
    r"[\p{Sentence_Terminal}…།]": Mark.STOP,
    r"[:：]": Mark.COLON,
    r"[\n\r\u2028\u2029]": Mark.BREAK,
    r"[*`<>{}|#]": Mark.MARKUP,
    r"[\p{Quotation_Mark}《》]": Mark.QUOTE,
    r"[\p{Ps}\p{Pe}]": Mark.BRACKET,
    r"[\p{Pd}→⇒=]": Mark.DASH,
    r"[^\s\p{C}\p{M}▁￭]": Mark.OTHER,
}
_WRITTEN = r"(?![\p{Inherited}])[\p{L}\p{M}\p{Nd}〇]"
_KNOWN = 1 << 31


def describe(code: int) -> int:
    """Never 0. From the lowest bit: a code point's ``Mark`` in 8 bits, its size in 8 more, and
    in 15 a number that ignores case and accents.
    """
    return _KNOWN | _describe(chr(code))


def _describe(character: str) -> int:
    if not _written.match(character):
        return next((mark for pattern, mark in _marks if pattern.match(character)), 0)
    size = next(size for pattern, size in _sizes if pattern.match(character))
    if character.isdecimal():
        character = str(int(character))
    elif size == LETTER:
        character = unicodedata.normalize("NFKD", character)[0].casefold()[0]
    return ord(character) % 0x7FFF << 16 | size << 8


_written = regex.compile(_WRITTEN)
_sizes = [(regex.compile(pattern), size) for pattern, size in _SIZES.items()]
_marks = [(regex.compile(pattern), int(mark)) for pattern, mark in _MARKS.items()]
