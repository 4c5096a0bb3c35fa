"""HTML as runs of text with inline tags. All else is copied, byte for byte.

Parsers that build a tree cannot give the markup back as it was written, so this only cuts it.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from html import unescape
from itertools import groupby
from typing import Literal, NamedTuple

import regex


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ENDS_PARAGRAPH = _names(
    "address article aside blockquote center dd details dialog div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr li main menu nav ol p pre section "
    "summary table ul"
)
_RAW = _names("script style textarea xmp iframe noembed noframes")
_BLOCKS = (_ENDS_PARAGRAPH | _RAW) | _names(
    "base body br button caption col colgroup head html legend link meta noscript optgroup option "
    "select tbody td template tfoot th thead title tr"
)
_VOID = _names("area base br col embed hr img input link meta source track wbr")
_CODE = _RAW | _names("code kbd samp tt var pre math svg")
# An opening tag ends these, where their closing tags are left out.
_ENDS = {
    "li": {"li"},
    "option": {"option"},
    "body": {"head"},
    **dict.fromkeys(("dd", "dt"), frozenset({"dd", "dt"})),
    **dict.fromkeys(("td", "th"), frozenset({"td", "th", "p"})),
    "tr": {"td", "th", "tr", "p"},
}

# As in a browser, what is not closed runs to the end. So no match fails late, or takes long.
_MARKUP = regex.compile(
    r"""<!-- (?: -?> | .*? (?:--!?>|\Z) )
      | <!\[CDATA\[ .*? (?:\]\]>|\Z)
      | < (?P<closes>/)? (?P<name>[a-z][^\s/>]*+)
        (?P<attributes> (?: =\s*+ (?: "[^"]*+"? | '[^']*+'? | [^\s>]*+ ) | [^>] )*+ ) (?P<end>>)?
      | <[!?/] [^>]*+ >?""",
    regex.VERBOSE | regex.DOTALL | regex.IGNORECASE | regex.ASCII,
)
_ATTRIBUTE = regex.compile(r"""([^\s/=]++) (?:\s*+=\s*+ ("[^"]*+"|'[^']*+'|\S*+))?""", regex.X)
_PLAIN_TAG = regex.compile(r'</?[a-z][a-z0-9]*+(?: [a-z-]++="[^"<>\s]*+")*+ ?/?>')
_LONGEST_PLAIN_TAG = 200
_SHOWN_TAG = re.compile(r"(<[^<>]*+>)")
_SPECIAL = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});|[&<]", re.A)
_ESCAPES = {"&": "&amp;", "<": "&lt;"}
_SPACES = " \t\n\f\r"


class _Token(NamedTuple):
    """``kept`` is within a sentence, but not to be translated. An ``edge`` ends sentences."""

    kind: Literal["text", "tag", "kept", "edge"]
    text: str
    name: str = ""


class _OpenElements:
    """Knows whether the text at this point is to be translated."""

    def __init__(self) -> None:
        self._stack: list[tuple[str, bool]] = []
        self._counts: Counter[str] = Counter()

    @property
    def translated(self) -> bool:
        return self._stack[-1][1] if self._stack else True

    def open(self, name: str, attributes: str) -> bool:
        """Returns whether the element's own text is translated."""
        if name in _ENDS_PARAGRAPH:
            self.close("p")
        while self._stack and self._stack[-1][0] in _ENDS.get(name, ()):
            self.close(self._stack[-1][0])
        found = reversed(_ATTRIBUTE.findall(attributes))
        values = {key.lower(): value.strip("\"'").lower() for key, value in found}
        if values.get("translate") == "no" or "notranslate" in values.get("class", "").split():
            translated = False
        elif values.get("translate") in ("yes", "") and name not in _RAW:
            translated = True
        else:
            translated = self.translated and name not in _CODE
        if name not in _VOID and not _closes_itself(attributes):
            self._stack.append((name, translated))
            self._counts[name] += 1
        return translated

    def close(self, name: str) -> bool:
        """Closes what is open inside it too. Returns whether its own text was translated."""
        translated, left = self.translated, self._counts[name] - 1
        while self._counts[name] > max(left, 0):
            inner, translated = self._stack.pop()
            self._counts[inner] -= 1
        return translated


def _closes_itself(attributes: str) -> bool:
    """As in XHTML and SVG. In ``<a href=x/>`` the slash belongs to the value."""
    return attributes == "/" or attributes[-2:] in (" /", '"/', "'/")


def _tokens(html: str) -> Iterator[_Token]:
    elements, position = _OpenElements(), 0
    while position < len(html):
        match = _MARKUP.search(html, position)
        if text := html[position : match.start() if match else None]:
            yield _Token("text" if elements.translated else "kept", text)
        if not match:
            return
        position, name = match.end(), (match["name"] or "").lower()
        if not match["end"]:
            yield _Token("edge", match[0])
        elif name in _RAW and not match["closes"]:
            end = re.compile(rf"</{name}[\s/>]|\Z", re.I | re.A).search(html, position)
            position = end.start() if end else len(html)
            yield _Token("edge", html[match.start() : position])
        else:
            closes, attributes = match["closes"], match["attributes"]
            translated = elements.close(name) if closes else elements.open(name, attributes)
            kind = "edge" if name in _BLOCKS else "tag" if translated else "kept"
            yield _Token(kind, match[0], name)  # type: ignore[arg-type]


class _Run:
    """The text between two edges. A translator sees it as ``shown``, with tags that it knows."""

    def __init__(self, tokens: Sequence[_Token]) -> None:
        self._tags: list[tuple[str, str]] = []
        self._leading, self.has_words = 0, False
        pieces: list[str] = []
        for kind, group in groupby(tokens, lambda token: token.kind):
            own = list(group)
            for token in own if kind == "tag" else [_Token(kind, "".join(t.text for t in own))]:
                if kind == "text":
                    pieces.append(_SPECIAL.sub(_readable, token.text))
                    self.has_words |= any(map(str.isalpha, unescape(token.text)))
                else:
                    pieces.append(_stand_in(token, len(self._tags)))
                    self._tags.append((pieces[-1], token.text))
                    self._leading += not self.has_words
        whole = "".join(pieces)
        self._before = whole[: len(whole) - len(whole.lstrip(_SPACES))]
        self._after = whole[len(whole.rstrip(_SPACES)) :]
        self.shown = re.sub(f"[{_SPACES}]+", " ", whole.strip(_SPACES))

    def restore(self, translation: str) -> str:
        """Has the source's tags once each and no others, whatever the translation has."""
        originals: dict[str, deque[str]] = defaultdict(deque)
        for shown, original in self._tags:
            originals[shown].append(original)
        pieces = _SHOWN_TAG.split(translation)
        if Counter(p for p in pieces if p in originals) == Counter(s for s, _ in self._tags):
            body = "".join(originals[p].popleft() if p in originals else _safe(p) for p in pieces)
        else:
            tags = [original for _, original in self._tags]
            text = _safe("".join(piece for piece in pieces if piece not in originals))
            body = "".join([*tags[: self._leading], text, *tags[self._leading :]])
        return self._before + body + self._after


def _stand_in(token: _Token, number: int) -> str:
    """A plain tag stands for itself, so that a translation memory can match."""
    if token.kind == "kept":
        return f'<img kept="{number}"/>'
    if token.name in _CODE:  # It has translate="yes", which a translator would not heed.
        name = "span"
    elif len(token.text) <= _LONGEST_PLAIN_TAG and _PLAIN_TAG.fullmatch(token.text):
        return token.text
    else:
        name = re.sub("[^a-z0-9]", "", token.name)[:_LONGEST_PLAIN_TAG]
    return f"</{name}>" if token.text.startswith("</") else f'<{name} kept="{number}">'


def _readable(match: re.Match[str]) -> str:
    """A reference to a part of a word becomes that. Any other stays, as a protected span."""
    character = unescape(match[0])
    if character.isalpha() or character in ("'", "’", "¿", "¡", "\xad"):
        return character
    return _ESCAPES.get(match[0], match[0])


def _safe(text: str) -> str:
    return _SPECIAL.sub(lambda match: _ESCAPES.get(match[0], match[0]), text)


class Html:
    """A page or a fragment. Its ``parts`` are the runs that have words to translate."""

    def __init__(self, html: str) -> None:
        self._pieces: list[_Run | str] = []
        for is_edge, group in groupby(_tokens(html), lambda token: token.kind == "edge"):
            tokens = list(group)
            run = None if is_edge else _Run(tokens)
            self._pieces.append(run if run and run.has_words else "".join(t.text for t in tokens))
        self.parts = [piece.shown for piece in self._pieces if isinstance(piece, _Run)]

    def join(self, translations: Sequence[str]) -> str:
        found = iter(translations)
        return "".join(p if isinstance(p, str) else p.restore(next(found)) for p in self._pieces)
