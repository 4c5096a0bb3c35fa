"""Cutting a text into what is translated and what is copied."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

import regex

from nmtsmt.text.fidelity.nesting import tag_pairs
from nmtsmt.text.fidelity.patterns import EMPHASIS_MARKS
from nmtsmt.text.fidelity.sentences import BREAK, MARK, SPAN, sentence_starts, short_part_starts
from nmtsmt.text.fidelity.spans import Span

_LONGEST_SPAN = 300
_BLOCK_TAG = re.compile(
    r"</?(?:p|div|br|hr|li|[uod]l|d[td]|h[1-6]|table|t[rdh]|thead|tbody|blockquote|section|header"
    r"|footer|body|head|html|title|option|pre|script|style)(?![\w:.-])|<[!?]|```",
    re.IGNORECASE,
)
_BREAKS = re.compile(rf"[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029{BREAK}]+| {{3,}}")
_TABLE_ROW = re.compile(r"^ *\|.*\| *\r?$", re.MULTILINE)
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_BREADCRUMB = regex.compile(r"[>›→|](?<=\w\w .)(?= [_&~]?(?:\p{Lu}[_&~]?\p{Ll}|\p{Lo}))")
# Arrows, box drawing, shapes, stars, notes and dingbats.
_ORNAMENT = re.compile("[\u2190-\u21ff\u2500-\u27bf\u2b00-\u2bff]")
_ENCLOSING = {mark: kin for kin in ("«»", "“”„", '"', "'", "‘’", "()", "[]") for mark in kin}
_APOSTROPHES = "'‘’"
_COMMENT_END = re.compile(r"(?:\*/|-->)\Z")
_LEADING_MARK = re.compile(
    r"(?:/\*+|//+|<!--|\#)\s+(?:TODO|FIXME):|/\*+\s|//+|<!--|"
    r"(?:[-–*+·]|\#{1,6}|\[[ xX]\]|\(?(?:\d{1,3}|[A-Za-z]|[ivx]{2,4})\)|(?:\d{1,3}\.){1,4})\s"
    r"|>+\s|[•◦▪‣●■・]"
)


class ShadowedText:
    """A text with its spans. Its ``shadow`` has a filler for each character of a span."""

    def __init__(self, text: str, spans: list[Span]) -> None:
        self.text, self.spans = text, spans
        self._pairs = tag_pairs(text, spans)
        self._starts = [span.start for span in spans]
        pieces, position = [], 0
        for index, (start, end, _) in enumerate(spans):
            pieces += [text[position:start], self._filler(index) * (end - start)]
            position = end
        self.shadow = "".join(pieces) + text[position:]

    def _filler(self, index: int) -> str:
        start, end, kind = self.spans[index]
        span = self.text[start:end]
        if kind == "icu" or _BLOCK_TAG.match(span) or _size(span) > _LONGEST_SPAN:
            return BREAK
        if index in self._pairs or kind == "emoji" or span in (r"\n", r"\r", r"\t"):
            return MARK
        return MARK if span.startswith("{\\") else SPAN

    def sentences(self, language: str) -> Iterator[tuple[int, int]]:
        """The start and end of each stretch that has something to translate."""
        separator = _CELL_BORDER if _TABLE_ROW.search(self.shadow) else _BREADCRUMB
        gaps = _BREAKS.finditer(separator.sub(BREAK, self.shadow))
        bounds = [offset for gap in gaps for offset in gap.span()]
        bounds = [0, *bounds, len(self.text)]
        for first, last in zip(bounds[::2], bounds[1::2], strict=True):
            found = sentence_starts(self.shadow[first:last], language)
            starts = (self._before_opening_tags(first + start, first) for start in found)
            for start, end in pairwise([first, *starts, last]):
                for part in self._parts(*self._trimmed(start, end)):
                    left, right = self._trimmed(*part)
                    if any(map(str.isalpha, self.shadow[left:right])):
                        yield left, right

    def _parts(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """A sentence is cut if it is long, and at an emphasis mark that would be no tag alone."""
        cuts = map(self._outside_span, short_part_starts(self.text, self.shadow, start, end))
        for left, right in pairwise([start, *cuts, end]):
            inside = range(bisect_left(self._starts, left), bisect_left(self._starts, right))
            lone = (self.spans[i] for i in inside if not self._has_partner(i, left, right))
            marks = (a for a, b, _ in lone if self.text[a:b] in EMPHASIS_MARKS)
            yield from pairwise([left, *marks, right])

    def _span_at(self, offset: int) -> int | None:
        index = bisect_left(self._starts, offset + 1) - 1
        return index if index >= 0 and offset < self.spans[index].end else None

    def _outside_span(self, offset: int) -> int:
        index = self._span_at(offset)
        return offset if index is None else self.spans[index].start

    def _before_opening_tags(self, offset: int, least: int) -> int:
        offset = self._outside_span(offset)
        while offset > least and (index := self._span_at(offset - 1)) is not None:
            if self._pairs.get(index, -1) < index:
                break
            offset = self.spans[index].start
        return offset

    def _trimmed(self, start: int, end: int) -> tuple[int, int]:
        """Without white space, layout, and marks that enclose it all or reach beyond it."""
        while start < end:
            first, last = self._mark_at(start), self._mark_at(end - 1)
            if self.text[start].isspace() or _ORNAMENT.match(self.shadow, start):
                start += 1
            elif self.text[end - 1].isspace() or _ORNAMENT.match(self.shadow, end - 1):
                end -= 1
            elif (mark := _LEADING_MARK.match(self.text, start, end)) and self._is_whole(
                mark.end()
            ):
                start = mark.end()
            elif mark := _COMMENT_END.search(self.shadow, max(start, end - 3), end):
                end = mark.start()
            elif first is not None and not self._has_partner(first, start, end):
                start = self.spans[first].end
            elif last is not None and not self._has_partner(last, start, end):
                end = self.spans[last].start
            elif first is not None and self._pairs[first] == last:
                start = self.spans[first].end
            elif (inner := self._unquoted(start, end)) != (start, end):
                start, end = inner
            else:
                break
        return start, max(start, end)

    def _unquoted(self, start: int, end: int) -> tuple[int, int]:
        """Without quotes or brackets around it all, or one at an end whose partner is elsewhere."""
        text = self.shadow[start:end]
        if kin := _ENCLOSING.get(text[0]):
            count, body = sum(map(text.count, kin)), text.removesuffix(".")
            if count == 2 and body[-1] in kin:
                return start + 1, start + len(body) - 1
            if count == 1 and text[0] not in _APOSTROPHES:
                return start + 1, end
        kin = _ENCLOSING.get(text[-1], "")
        is_lone = sum(map(text.count, kin)) == 1 and text[-1] not in _APOSTROPHES
        return start, end - is_lone

    def _mark_at(self, offset: int) -> int | None:
        return self._span_at(offset) if self.shadow[offset] == MARK else None

    def _is_whole(self, offset: int) -> bool:
        return self._outside_span(offset) == offset

    def _has_partner(self, index: int, start: int, end: int) -> bool:
        return index in self._pairs and start <= self.spans[self._pairs[index]].start < end


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
