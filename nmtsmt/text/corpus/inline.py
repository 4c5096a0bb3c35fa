"""Plain text from a TMX or XLIFF segment, whose inline codes stand for a document's markup."""

import html
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from nmtsmt.core.xml_stream import FORBIDDEN, has_forbidden
from nmtsmt.text.fidelity.patterns import UNSPACED

PLACEHOLDER = r"%(?:\d+\$|\(\w+\))?(?:\.\d)?[sdf@]|\$?\{\w*\}|\{\{ ?[\w.]+ ?\}\}"
"""A pattern for the familiar placeholders."""
IN_TURN = re.compile(r"%(?!\d+\$|\()|\{[:!}]")
"""Starts a placeholder that takes its argument by its order."""

_LONGEST_CODE = 1000
_BLOCKS = "br|tab|p|div|li|t[dhr]|h[1-6]"
_BREAK_KIND = re.compile(rf"(?:xlf:|x-(?:html-)?)?(?:lb|pb|{_BLOCKS})", re.IGNORECASE)
_BREAK = re.compile(
    rf"</?(?:\w+:)?(?:{_BLOCKS})[\s/>]|\\(?:[nrt]|line|tab|par)\b|[\s{FORBIDDEN}]+\Z", re.IGNORECASE
)
_FORMATTING = re.compile(
    r"</?(?:[abiu]|em|strong|su[bp]|span|font|cf|wbr)[\s/>]|\{?\\|[&_*~`}]+\Z", re.IGNORECASE
)
_MARKUP = re.compile(r"<[/?!]?[^\W\d]|<[/!]|\]\(|[\[\]()!\"]+\Z")
_CHARACTER_REFERENCE = re.compile(r"&(?:amp;)?#?\w+;")
_MEMOQ_VALUE = re.compile(r'<mq:(?:ch|rxt)\b[^>]*?\bval="([^"]*)"')
_WORD_END = re.compile(rf"(?![{UNSPACED}])[^\s(\[{{¿¡«“‘'’/-]")
_WORD_START = re.compile(rf"(?![{UNSPACED}])[\w¿¡({{%$]")

Half = Literal["opens", "closes", "whole"]


class Code(NamedTuple):
    """An inline code. ``native`` is what the document had there, and ``kind`` its declared type."""

    native: str
    kind: str
    standalone: bool
    """A placeholder, as opposed to the start or the end of a pair."""
    name: str = ""
    """The same in a source and its target."""
    pair: str = ""
    """The same in a start and its end."""
    half: Half | None = None
    """``whole`` opens a pair whose content is not translated."""


Content = tuple[str | Code, ...]


def coded(source: Content, target: Content) -> tuple[Content, Content] | None:
    """Both, if the source has a code."""
    return None if all(isinstance(part, str) for part in source) else (source, target)


def plain_text(parts: Iterable[str | Code]) -> str:
    """Keep variables, drop markup, and keep words apart. Codes alone make no text."""
    parts = list(parts)
    if not any(isinstance(part, str) and part.strip() for part in parts):
        return ""
    pieces: list[str] = []
    gap = False
    for part in parts:
        piece = part if isinstance(part, str) else replacement(part)
        if piece is None:
            gap = True
        elif piece:
            if gap and pieces:
                pieces[-1] = _before_gap(pieces[-1], piece)
            pieces.append(piece)
            gap = False
    return "".join(pieces)


def unit_fault(source: str, target: str) -> str | None:
    """Why a pair of such texts cannot be used, if it cannot."""
    forbidden = has_forbidden(source) or has_forbidden(target)
    return "with a character that XML forbids" if forbidden else None


def replacement(code: Code) -> str | None:
    """The text for a code, or None for one that leaves a gap."""
    native = code.native[:_LONGEST_CODE]
    if value := _MEMOQ_VALUE.match(native):
        native = value[1]
    unescaped = html.unescape(html.unescape(native))
    if _BREAK_KIND.fullmatch(code.kind) or _BREAK.match(unescaped):
        return " "
    if not code.standalone:
        return ""
    if _CHARACTER_REFERENCE.fullmatch(native):
        return unescaped
    if _FORMATTING.match(unescaped):
        return ""
    if not native or _MARKUP.match(unescaped.lstrip()) or len(code.native) > _LONGEST_CODE:
        return None
    return native


def _before_gap(before: str, after: str) -> str:
    """``before``, with a space if a word follows, and with none before a comma or full stop."""
    if re.match(r"[,.](?!\w)", after):
        return before.rstrip(" ")
    return f"{before} " if _WORD_END.match(before[-1]) and _WORD_START.match(after) else before
