"""Where spaces go between tokens: the rules that tokenising and detokenising share.

Punctuation attaches as in Moses' detokeniser. Where that would add a space that the text did not
have, as in ``and/or``, the symbol carries a joiner on that side: ``and ￭/￭ or``.
"""

import re
import unicodedata
from collections.abc import Sequence

from nmtsmt.core.languages import base_language
from nmtsmt.core.lines import split_tokens
from nmtsmt.text.escape import unescape

JOINER = "￭"
SPACE = "▁"
"""Stands for a space beside a Chinese or Japanese character, where none is the rule."""

UNSPACED_LANGUAGES = frozenset({"ja", "zh", "yue"})
UNSPACED_CHARACTER = re.compile(
    "[\u2e80-\u2fdf\u3001-\u30ff\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f"
    "\U00020000-\U0003ffff]"
)

_Sides = tuple[bool, bool]
"""Whether a token attaches to its left and to its right."""

_FREE, _LEFT, _RIGHT = (False, False), (True, False), (False, True)
_PUNCTUATION = dict.fromkeys(",.?!:;%)]}…”’»", _LEFT) | dict.fromkeys("([{¿¡“‘„«", _RIGHT)
_LOW_QUOTES = _PUNCTUATION | dict.fromkeys("“‘", _LEFT)
_GERMAN_QUOTES = _LOW_QUOTES | {"»": _RIGHT, "«": _LEFT}
_PUNCTUATION_BY_LANGUAGE = {
    "fr": _PUNCTUATION | dict.fromkeys("?!:;%«»", _FREE),
    **dict.fromkeys(("bg", "et", "is", "lt"), _LOW_QUOTES),
    **dict.fromkeys(("cs", "de", "sk", "sl"), _GERMAN_QUOTES),
}


def is_word_character(character: str) -> bool:
    """A letter, a digit, or something that lives inside words: a mark or a zero-width joiner."""
    return character.isalnum() or unicodedata.category(character) in ("Mn", "Mc", "Me", "Cf")


def mark_spacing(tokens: Sequence[str], attached: Sequence[bool], language: str) -> list[str]:
    """Add joiners so that no space appears before a token that is ``attached`` to the last."""
    sides = _usual_sides(tokens, language)
    marked = list(tokens)
    for after in range(1, len(tokens)):
        before = after - 1
        if not attached[after] or sides[before][1] or sides[after][0]:
            continue
        if not is_word_character(tokens[after][0]):
            keeps_right = sides[after][1] and after + 1 < len(tokens) and attached[after + 1]
            index, sides[after] = after, (True, keeps_right)
        else:
            index, sides[before] = before, (sides[before][0] and attached[before], True)
        marked[index] = JOINER * sides[index][0] + tokens[index] + JOINER * sides[index][1]
    return marked


def detokenize(line: str, language: str) -> str:
    """Undo the escaping and tokenising of one line."""
    language = base_language(language)
    marked = [
        f"{JOINER}-{JOINER}" if token == "@-@" else token for token in split_tokens(unescape(line))
    ]
    tokens = [token.strip(JOINER) for token in marked]
    pieces = []
    open_to_the_right = True
    for written, token, (left, right) in zip(
        marked, tokens, _usual_sides(tokens, language), strict=True
    ):
        if written != token:
            left, right = written[0] == JOINER, written[-1] == JOINER
        if written == SPACE and language in UNSPACED_LANGUAGES:
            token, left, right = " ", True, True
        pieces.append(token if left or open_to_the_right else " " + token)
        open_to_the_right = right
    return "".join(pieces).strip(" ")


def _usual_sides(tokens: Sequence[str], language: str) -> list[_Sides]:
    punctuation = _PUNCTUATION_BY_LANGUAGE.get(language, _PUNCTUATION)
    unspaced = language in UNSPACED_LANGUAGES
    open_quotes: set[str] = set()
    sides = [_FREE] * len(tokens)
    for index, token in enumerate(tokens):
        if unspaced and UNSPACED_CHARACTER.match(token):
            sides[index] = (True, True)
        elif token.isalnum() or not token:
            continue
        elif token in punctuation:
            sides[index] = punctuation[token]
        elif token in ("'", '"', "`"):
            opens = token not in open_quotes
            follows_s = index > 0 and tokens[index - 1].endswith("s")
            if opens and token == "'" and language == "en" and follows_s:
                sides[index] = _LEFT  # The plural possessive.
            else:
                sides[index] = _RIGHT if opens else _LEFT
                open_quotes ^= {token}
        elif not token.strip(".") or (language == "en" and token[0] == "'"):
            sides[index] = _LEFT
        elif language in ("fr", "it") and token[-1] == "'":
            sides[index] = _RIGHT
        elif len(token) == 1 and unicodedata.category(token) == "Sc":
            amount_follows = index + 1 < len(tokens) and tokens[index + 1][:1].isdigit()
            sides[index] = (False, amount_follows)
    return sides
