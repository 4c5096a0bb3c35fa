"""Symbols of the source that a candidate loses, and brackets or quotes that it leaves open."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher

import numpy as np
import regex

from nmtsmt.checks.characters import Mark
from nmtsmt.checks.peers import Peers
from nmtsmt.checks.texts import Texts

_SYMBOLS = "#%&*§µ＃％＆＊" + "".join(
    char
    for char in map(chr, (*range(0x2C00), *range(0xFF00, 0xFFE7)))
    if unicodedata.category(char) in ("Sc", "Sm", "So") and char not in "~～▁−∶＝"
)
_SYMBOL = re.compile(f"[{re.escape(_SYMBOLS)}]")
_FORMS = str.maketrans("＃％＆＊＋＜＝＞｜＄￡￥≧≦⩾⩽μ٪", "#%&*+<=>|$£¥≥≤≥≤µ%")
_VARIANT = re.compile(f"[{''.join(map(chr, _FORMS))}]")
# The star of "Leser*innen", and the second sign of "==".
_SPELLING = re.compile(r"(?<=[^\W\d])\*(?=[^\W\d])|(?<==)=")
_UNSPOKEN = regex.compile(r"[*|]|(?![°℃℉№©®])\p{So}")
_GREATER = re.compile(r">\W*\d")
_NAMES = {
    "$": r"d[oó]l+[aá]r|usd|peso|дол+ар|ドル|美[元金]|달러",
    "€": r"eur|[еє]вро|ユーロ|[欧歐]元|유로",
    "£": r"pound|pfund|lib[er]|livre|gbp|фунт|ポンド|[镑鎊]",
    "%": r"[cz]i?ent|цент|відсот|パーセント|百分|割|퍼센트",
}
_TOKEN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}µ]|[\p{L}\p{M}]+|[\p{S}#%&*§]")
_QUOTES, _OPENING, _CLOSING = '"“”„‟«»「」『』＂〝〞〟｢｣', "([{（［｛【〔《〈", ")]}）］｝】〕》〉"
_PAIRED = re.compile(f"[{re.escape(_QUOTES + _OPENING + _CLOSING)}]")
_SMILEY = re.compile(r"[:;]-?[()](?!\w)")
# Among this few peers one is enough, as only one generator may be able to copy.
_FEW_PEERS = 5
# Human translators too leave a quote open in longer lines.
_LARGEST_QUOTED = 100
_REWORDED_TOKENS, _MOST_TOKENS = 4, 400


def lost_symbols(
    texts: Texts, peers: Peers, sound: np.ndarray, marks: Mapping[str, str]
) -> np.ndarray:
    """Which of the ``sound`` texts lose what the source and a sound peer have.

    One of the ``marks`` may stand in its symbol's place.
    """
    if not texts.has_source:
        return np.zeros(len(texts), bool)
    sound = sound & ~texts.is_source
    witnesses = (peers.seated >= 0) & sound[peers.seated]
    marked = texts.gaps_with(Mark.QUOTE | Mark.BRACKET | Mark.MARKUP) > 0
    uneven, small = np.zeros(len(texts), bool), texts.size[texts.source] <= _LARGEST_QUOTED
    numbers = np.flatnonzero(marked & (sound | texts.is_source))
    uneven[numbers] = [_is_unbalanced(texts.plain[n], small[n]) for n in numbers.tolist()]
    balanced = (witnesses & ~uneven[peers.seated]).any(axis=1)
    lost = uneven & ~uneven[texts.source] & balanced[texts.segment]

    for segment, source in enumerate((texts.offsets[1:] - 1).tolist()):
        if not _SYMBOL.search(texts.plain[source]):
            continue
        seated = peers.seated[segment]
        start, taken = int(texts.offsets[segment]), np.count_nonzero(seated >= 0)
        rows = {n: _folded(texts.plain[n]) for n in range(start, source) if sound[n]}
        models = [rows[peer] for peer in seated[witnesses[segment]].tolist()]
        original = _folded(texts.plain[source])
        due = Counter(_SYMBOL.findall(_SPELLING.sub("", original)))
        for symbol, given in due.items():
            count = min(given, max((model.count(symbol) for model in models), default=0))
            keepers = [model for model in models if model.count(symbol) >= count]
            if count and (taken <= _FEW_PEERS or 2 * len(keepers) > taken):
                for number, row in rows.items():
                    mark = marks.get(symbol)
                    new = max(row.count(mark) - original.count(mark), 0) if mark else 0
                    if row.count(symbol) + new < count and not lost[number]:
                        lost[number] = not _replaces(
                            row, symbol, keepers, due.total() - given + count
                        )
    return lost


def _folded(text: str) -> str:
    return text.translate(_FORMS) if _VARIANT.search(text) else text


def _is_unbalanced(text: str, with_quotes: bool) -> bool:
    quotes = depth = 0
    for mark in _PAIRED.findall(_SMILEY.sub("", text)):
        quotes += mark in _QUOTES
        depth += (mark in _OPENING) - (mark in _CLOSING)
    return bool(depth or (with_quotes and quotes % 2))


def _replaces(text: str, symbol: str, keepers: Sequence[str], symbols: int) -> bool:
    """Whether the text seems to have a word or another symbol in the symbol's place."""
    if _UNSPOKEN.match(symbol) or (symbol == ">" and not _GREATER.search(keepers[0])):
        return len(_SYMBOL.findall(text)) >= symbols
    if symbol in _NAMES and re.search(_NAMES[symbol], text, re.IGNORECASE):
        return True
    own = _TOKEN.findall(text.lower())
    return len(own) > _MOST_TOKENS or not all(
        _leaves_gap(own, _TOKEN.findall(keeper.lower()), symbol) for keeper in keepers[:2]
    )


def _leaves_gap(own: list[str], theirs: list[str], symbol: str) -> bool:
    """Whether, aligned with a text that has the symbol, a text has too few words in its place."""
    for _, start, stop, first, last in SequenceMatcher(None, theirs, own, False).get_opcodes():
        due = stop - start
        if symbol in theirs[start:stop] and last - first < (
            due if due <= _REWORDED_TOKENS else due / 2
        ):
            return True
    return False
