"""Where sentences end, and where one that is too long for a generator is cut.

The functions read a text whose spans are blanked with ``TAG`` or ``SPAN``.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

import regex
import sentencex

TAG, SPAN = "\ufdd0", "\ufdd1"
MAX_BYTES, MAX_WORDS = 500, 80

_MAY_END = regex.compile(r"[\p{Sentence_Terminal}…;](?=.)")
_UNSPACED_END = re.compile("[。！？｡][」』）”’\"')]*$")
_START = re.compile(rf"[^\w{SPAN}]{{0,20}}(.?)")
_LONG_WORD_ENDS = regex.compile(r"(?r)(?:\s\p{Ll}{6,}\.|\p{L}[?!]+)\s+$")
_CUTS = tuple(
    regex.compile(f"(?r){pattern}")
    for pattern in (
        r"[.?!…;:]\s+|[。！？；：؛।]\s*",
        r"[,)—–]\s+|[、，،]\s*",
        r"[\s\u200b]+",
        rf"[^\p{{M}}{TAG}{SPAN}](?=\P{{M}})|[{TAG}{SPAN}](?=[^{TAG}{SPAN}])",
    )
)
_WORDS = re.compile(rf"(?:\S++\s++){{{MAX_WORDS}}}(?=\S)")


def sentence_starts(shadow: str, language: str) -> list[int]:
    """The offsets at which a second, third... sentence starts."""
    if not _MAY_END.search(shadow):
        return []
    plain = shadow.replace(TAG, " ").replace(SPAN, "X")
    found = sentencex.get_sentence_boundaries(language, plain)
    offsets = [0, *(sentence["start_index"] for sentence in found[1:])]
    return [end for start, end in pairwise(offsets) if _is_certain(shadow, plain[start:end], end)]


def _is_certain(shadow: str, sentence: str, end: int) -> bool:
    if _UNSPACED_END.search(sentence.rstrip()[-8:]):
        return True
    if not sentence[-1:].isspace() or not any(map(str.isalpha, sentence)):
        return False
    start = _START.match(shadow, end)
    if start and start[1].islower():
        return bool(_LONG_WORD_ENDS.match(sentence)) and (
            sentence.rstrip()[-1] == "." or sentence.islower()
        )
    return True


def short_part_starts(text: str, shadow: str) -> Iterator[int]:
    """Cuts that leave parts within the limits: after a clause, else a word, else a character."""
    start = 0
    while True:
        window = text[start : start + MAX_BYTES].encode(errors="replace")[:MAX_BYTES]
        limit = start + len(window.decode(errors="ignore"))
        if words := _WORDS.match(shadow, start, limit):
            limit = words.end()
        if limit >= len(text):
            return
        # Neither part should be a scrap.
        latest = min(limit, start + (len(text) - start) * 3 // 4)
        earliest = start + (latest - start) // 3
        cuts = (pattern.search(shadow, earliest, latest) for pattern in _CUTS)
        cut = next(filter(None, cuts), None)
        start = cut.end() if cut else limit
        yield start
