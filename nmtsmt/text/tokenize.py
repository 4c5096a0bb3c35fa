"""Moses' tokeniser, with URLs, placeholders and words of any script kept whole."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Any

from nmtsmt.core.languages import base_language
from nmtsmt.core.lines import batched
from nmtsmt.text.escape import escape
from nmtsmt.text.spacing import (
    JOINER,
    SPACE,
    UNSPACED_CHARACTER,
    UNSPACED_LANGUAGES,
    is_word_character,
    mark_spacing,
)

_LINES_PER_THREAD = 10_000
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0e-\x1b]")
_MARKERS = re.compile(f"[{JOINER}{SPACE}]")
_LOOK_ALIKES = {JOINER: "■", SPACE: "_"}
_APOSTROPHE_LANGUAGES = ("en", "fr", "it")

_MAY_BE_PROTECTED = re.compile(r"[/\\@%${_<#]|www\.|\d:\d")
_PROTECTED = re.compile(
    r"""
      \b(?:[a-z]{2,10}://|www\.) [!#-&*-;=?-Z_a-z~]* [\w/]           # URL
    | (?<![\w.+-]) [\w.+-]+ @ [\w-]+ (?:\.[\w-]+)+                   # e-mail address
    | (?<![\w/.~<-]) (?:~|\.\.?)? (?:/[\w.-]*\w)+ /?                 # Unix path
    | \b[A-Z]: (?:\\[\w.-]*\w)+                                      # Windows path
    | (?<!\d) % (?:\d+\$|\(\w+\))? [-+#]? [\d.]* [A-Za-z]\w*         # %s, %1$d, %(name)s
    | (?<!\d) %\d+ | \$?\{\w*\} | (?<!\w) [$#@] [A-Za-z_]\w*         # %1, {0}, $name, #tag
    | </?[A-Za-z]\w*/?>                                              # <b>, </b>
    | \b\d+ (?::\d\d)+                                               # 10:30
    | \b(?=[^\W_]*_) \w+                                             # snake_case
    """,
    re.VERBOSE,
)


def tokenize(lines: Iterable[str], language: str, threads: int = 1) -> Iterator[str]:
    """Tokenise and escape each line. Any Unicode space or false line end separates tokens."""
    language = base_language(language)
    for batch in batched(lines, _LINES_PER_THREAD * threads):
        distinct = list(dict.fromkeys(batch))
        if len(distinct) <= _LINES_PER_THREAD:  # Too few to pay for starting processes.
            results: Iterable[str] = _tokenize_all(distinct, language)
        else:
            from joblib import Parallel, delayed

            shares = batched(distinct, -(-len(distinct) // threads))
            jobs = (delayed(_tokenize_all)(share, language) for share in shares)
            results = chain.from_iterable(Parallel(threads)(jobs))
        tokenized = dict(zip(distinct, results, strict=True))
        yield from (tokenized[line] for line in batch)


def _tokenize_all(lines: list[str], language: str) -> list[str]:
    return [escape(" ".join(_tokenize_line(line, language))) for line in lines]


def _tokenize_line(line: str, language: str) -> list[str]:
    text = " ".join(unicodedata.normalize("NFC", _CONTROL_CHARACTERS.sub("", line)).split())
    text = _MARKERS.sub(lambda match: _LOOK_ALIKES[match[0]], text)
    unspaced = language in UNSPACED_LANGUAGES
    # sacremoses turns the word DOTMULTI into a full stop. Only its pieces' lengths are used.
    shown = text.replace("DOTMULTI", "DOTMULTY")
    if unspaced:
        shown = UNSPACED_CHARACTER.sub(r" \g<0> ", shown)
    protected = _protected_positions(text, unspaced)
    tokens: list[str] = []
    attached: list[bool] = []
    end = 0
    for piece in _moses_tokenizer(language).tokenize(shown, escape=False):
        start = end + (text[end] == " ")
        touches = 0 < start == end
        end = start + len(piece)
        if touches and (start in protected or _is_inside_word(text, start, language)):
            tokens[-1] += text[start:end]
            continue
        if unspaced and tokens and not touches and _is_beside_unspaced(tokens[-1], piece):
            tokens.append(SPACE)
            attached.append(False)
        tokens.append(text[start:end])
        attached.append(touches)
    return mark_spacing(tokens, attached, language)


def _protected_positions(text: str, unspaced: bool) -> set[int]:
    """The offsets at which a cut would break a URL, a placeholder or the like."""
    if not _MAY_BE_PROTECTED.search(text):
        return set()
    if unspaced:
        text = UNSPACED_CHARACTER.sub(" ", text)
    spans = (match.span() for match in _PROTECTED.finditer(text))
    return {offset for start, end in spans for offset in range(start + 1, end)}


def _is_beside_unspaced(before: str, after: str) -> bool:
    return bool(UNSPACED_CHARACTER.match(before) or UNSPACED_CHARACTER.match(after))


def _is_inside_word(text: str, offset: int, language: str) -> bool:
    """sacremoses cuts at combining marks, in scripts that it does not know, and in d'água."""
    before, after = text[offset - 1], text[offset]
    if not after.isalnum() and is_word_character(after):
        return True
    if language in UNSPACED_LANGUAGES and _is_beside_unspaced(before, after):
        return False
    if language not in _APOSTROPHE_LANGUAGES:
        if after in "'’":
            return before.isalpha() and text[offset + 1 : offset + 2].isalpha()
        if before in "'’":
            return after.isalpha() and text[max(offset - 2, 0)].isalpha()
    return after.isalnum() and is_word_character(before)


@cache
def _moses_tokenizer(language: str) -> Any:
    from sacremoses import MosesTokenizer

    tokenizer = MosesTokenizer(language)
    # These two tests rebuild a set of every letter on each call, which is most of the running time.
    tokenizer.islower = frozenset(tokenizer.IsLower).issuperset
    letters = frozenset(tokenizer.IsAlpha)
    tokenizer.isanyalpha = lambda text: not letters.isdisjoint(text)
    return tokenizer
