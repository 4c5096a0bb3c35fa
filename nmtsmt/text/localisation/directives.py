"""The directives of a format string, in the syntaxes that a catalogue's flags name.

Every character that could start a directive counts as one, and a doubtful one is read too long
rather than too short. So a translation with the same directives is as valid as its source.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nmtsmt.text.localisation.gaps import Kept, Parts

_PRINTF = r"""%(?:\([^()]*\)|\[\d+\]|\|[^|]*\|)?
    (?:'\D(?=\d)|[-+\ \#0-9.*$',:=_^hlLqjztTvIw])*+ (?:<PRI\w+>|(?s:.))?"""
_BRACES = r"\{\{|\}\}|\{(?:[^{}]|\{[^{}]*\})*+\}|[{}]"
_TILDES = r"~(?:[-+0-9,:@\#vV]|'.)*+(?:/[^/]*/|(?s:.))?"
_SYNTAXES = {
    **dict.fromkeys(("python-brace", "perl-brace", "csharp", "c++", "rust"), _BRACES),
    **dict.fromkeys(("lisp", "scheme"), _TILDES),
    **dict.fromkeys(("smalltalk", "ycp"), r"%(?s:.)?"),
    "java": rf"'+|{_BRACES}",
    "java-printf": rf"%<[-+\ \#0-9.,(tT]*+.|%(?:\d+\$)?[-+\ \#0,]*\([0-9.]*.|{_PRINTF}",
    "ruby": rf"%[-+\ \#0-9.]*+(?:\{{\w*\}}|<\w*>[-+\ \#0-9.]*+.?)|{_PRINTF}",
    "qt": r"%L?\d\d?",
    "qt-plural": r"%L?n",
    "kde": r"%\d+",
    "kde-kuit": r"%\d+|<[^<>]*>|&\#?\w+;|[<>]",
    "sh": r"\$(?:\{[^{}]*\}|[A-Za-z0-9_]*)",
}
_FLAG = re.compile(r"(?!no-|impossible-)(?:possible-)?(.+)-format")
_LITERALS = ("%%", "''")
_NAMED = re.compile(r"%(?:\d+\$|\(|<(?!PRI)\w+>|\{|\[|L?\d+%?\Z)|\{[^:!}]|\$")
_NUMBERED = re.compile(r"%(\d+)\$")
_MAY_NUMBER = frozenset({"c", "objc", "php", "awk", "tcl", "perl", "javascript", "java-printf"})
_ANY_VARIABLE = re.compile(r"%\S|\{[^{}]*\}|\$\w")


class _Arguments(NamedTuple):
    """Directives that take their arguments in turn, and those that name them."""

    in_turn: list[str]
    named: set[str]


class Formats:
    """The syntaxes of one entry, of which there may be none."""

    def __init__(self, flags: Iterable[str]) -> None:
        names = (found[1] for flag in flags if (found := _FLAG.fullmatch(flag)))
        self._patterns = {name: re.compile(_SYNTAXES.get(name, _PRINTF), re.X) for name in names}

    def parts(self, text: str) -> Parts:
        """A text, with its directives apart."""
        found = (match for pattern in self._patterns.values() for match in pattern.finditer(text))
        parts: list[str | Kept] = []
        position = 0
        for start, end in sorted(match.span() for match in found):
            if start >= position:
                parts += [text[position:start], Kept(text[start:end])]
                position = end
        return [*parts, text[position:]]

    def quoted(self, translation: str, source: str) -> str:
        """In Java's messages an apostrophe starts a quotation, unless it is doubled."""
        if "java" in self._patterns and "'" not in source.replace("''", ""):
            return re.sub("''?", "''", translation)
        return translation

    def agree(self, source: str, translation: str) -> bool:
        """Whether the two take the same arguments in the same way."""
        for name in self._patterns:
            own, other = self._arguments(name, source), self._arguments(name, translation)
            if own != other and not (name in _MAY_NUMBER and _numbered(own) == _numbered(other)):
                return False
        return True

    def shows_all(self, singular: str, plural: str) -> bool:
        """Whether a singular shows the number, and so is right for 21 as well as for 1."""
        counts = (len(_ANY_VARIABLE.findall(text)) for text in (singular, plural))
        return self.agree(plural, singular) and next(counts) >= next(counts)

    def may_stand_for(self, singular: str, plural: str) -> bool:
        """Whether gettext accepts a singular's directives in the form that is for 1 alone."""
        for name in self._patterns:
            own, full = self._arguments(name, singular), self._arguments(name, plural)
            if own != full and not _may_omit(name, own, full):
                return False
        return True

    def _arguments(self, name: str, text: str) -> _Arguments:
        found = [d for d in self._patterns[name].findall(text) if d not in _LITERALS]
        named = {directive for directive in found if _NAMED.match(directive)}
        return _Arguments([directive for directive in found if directive not in named], named)


def _numbered(arguments: _Arguments) -> _Arguments:
    """``%s %d`` as ``%1$s %2$d``, which a translator may have put in another order."""
    if arguments.named or any("*" in d or d[-1] in "mn" for d in arguments.in_turn):
        return arguments
    return _Arguments([], {f"%{n}${d[1:]}" for n, d in enumerate(arguments.in_turn, 1)})


def _may_omit(name: str, own: _Arguments, full: _Arguments) -> bool:
    if not own.named <= full.named or not _starts(full.in_turn, own.in_turn):
        return False
    if name in ("c", "objc", "php", "perl", "awk", "tcl"):  # No number may be skipped.
        numbers = {int(found[1]) for d in own.named if (found := _NUMBERED.match(d))}
        return max(numbers, default=0) == len(numbers)
    if name in ("kde", "kde-kuit"):
        return own.in_turn == full.in_turn and len(full.named - own.named) == 1
    takes_subsets = ("python", "python-brace", "perl-brace", "sh", "java", "csharp")
    return name == "qt-plural" or (name in takes_subsets and own.in_turn == full.in_turn)


def _starts(whole: Sequence[str], start: Sequence[str]) -> bool:
    return whole[: len(start)] == start
