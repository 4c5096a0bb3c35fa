"""Where sentences end, and where one that is too long for a generator is cut.

The functions read a text's shadow, in which each character of a span is ``SPAN`` if the span takes
the place of a word, ``MARK`` if not, as with a tag or an emoji, and ``BREAK`` if no sentence may
hold it.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

import regex
import sentencex

MARK, SPAN, BREAK = "\ufdd0", "\ufdd1", "\ufdd2"
MAX_BYTES, MAX_WORDS = 500, 80

_MAY_END = regex.compile(r"[\p{Sentence_Terminal}…;].", regex.DOTALL)
_SPANS = re.compile(f"{SPAN}+")
_NOT_TEXT = re.compile(f"[{MARK}\ud800-\udfff]")
_UNSPACED_END = re.compile(r"[。！？｡][」』）”’\"')]*\s*$")
_CAPITAL = regex.compile(r"[^\w\ufdd1]{0,200}+[\p{Lu}\p{Lt}\p{Lo}]")
_LOWER_CASE = regex.compile(r"[^\w\ufdd1]{0,200}+\p{Ll}")
_NO_ABBREVIATION = regex.compile(r"(?r)(?:\s(?:\p{Ll}{6,}|Xx+)|[)”»])\.\s+$")
_ABBREVIATION = regex.compile(r"(?r)\b(?:[\p{Lu}\p{Ll}]|(?!Xx)\p{Lu}\p{Ll}|Mrs|Sra)\.\s+$")
_QUOTATION_GOES_ON = regex.compile("(?<=[」』）])[とっ]")
# sentencex passes over these: inside a quotation, before one, and before a number.
_PLAIN_END = regex.compile(
    r"""\.(?<=\s\p{Ll}{5,30}\.)\s++(?=[¿¡]?\p{Lu})"""
    r"""|\.(?<=\s\p{Ll}{3,30}\.)\s++(?=["“«]\p{Lu})|。(?=\d)"""
)
# An accent, an inverted mark or a short word tells a missing space from a name like http.Client.
_MISSING_SPACE = regex.compile(
    r"""\. (?<=(?<!\S)[¿¡]?\p{L}\p{Ll}{3,30}\.) (?= [¿¡]?\p{Lu}\p{Ll}*+[\s,] )
        (?: (?<=[^\0-\x7f]\p{L}*\.) | (?=[A-Za-z]*+[^\0-\x7f])
          | (?<=\s\p{Ll}+\.) (?=\p{L}{1,3}\s) )""",
    regex.VERBOSE,
)
_EXCLAMATION = regex.compile(r"(?r)[?!]\s+$")
_CUTS = tuple(
    regex.compile(f"(?r){pattern}")
    for pattern in (
        r"[.?!…;:]\s|[。！？；：؛।]",
        r"[,)—–]\s|[、，،]",
        r"[\s\u200b\u0f0b]",
        rf"[^{MARK}{SPAN}](?=\P{{M}})",
    )
)
_WORDS = re.compile(rf"(?:\S++\s++){{{MAX_WORDS}}}(?=\S)")


def sentence_starts(shadow: str, language: str) -> list[int]:
    """The offsets at which a second, third... sentence starts."""
    if not _MAY_END.search(shadow):
        return []
    plain = _SPANS.sub(lambda span: "X".ljust(len(span[0]), "x"), _NOT_TEXT.sub(" ", shadow))
    found = sentencex.get_sentence_boundaries(language, plain)
    starts = {sentence["start_index"] for sentence in found[1:]}
    offsets = sorted({0, *starts, *(end.end() for end in _PLAIN_END.finditer(plain))})
    ends = {end for start, end in pairwise(offsets) if _is_certain(plain[start:end], shadow, end)}
    return sorted(ends.union(stop.end() for stop in _MISSING_SPACE.finditer(shadow)))


def _is_certain(sentence: str, shadow: str, end: int) -> bool:
    """A wrong split costs more than a missed one, and no list has every abbreviation."""
    if _UNSPACED_END.search(sentence[-200:]):
        return not _QUOTATION_GOES_ON.match(shadow, end)
    if not sentence[-1:].isspace() or _ABBREVIATION.match(sentence):
        return False
    if not any(map(str.isalpha, sentence)):
        return False
    if _CAPITAL.match(shadow, end) or _NO_ABBREVIATION.match(sentence):
        return True
    return bool(_EXCLAMATION.match(sentence)) and (
        sentence.islower() or not _LOWER_CASE.match(shadow, end)
    )


def short_part_starts(text: str, shadow: str, start: int, end: int) -> Iterator[int]:
    """Cuts that leave parts within the limits: after a clause, else a word, else a character.

    One falls inside a span only where there is nothing but spans.
    """
    while True:
        window = text[start : min(start + MAX_BYTES, end)].encode(errors="replace")
        limit = start + len(window[:MAX_BYTES].decode(errors="ignore"))
        if words := _WORDS.match(shadow, start, min(limit + 1, end)):
            limit = words.end()
        if limit >= end:
            return
        # Neither part should be a scrap.
        latest = min(limit, start + (end - start) * 3 // 4)
        earliest = start + (latest - start) // 3
        cuts = (pattern.search(shadow, earliest, latest) for pattern in _CUTS)
        cut = next(filter(None, cuts), None)
        start = cut.end() if cut else latest
        yield start
