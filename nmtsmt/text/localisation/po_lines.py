"""Writing strings, comments and header fields into a catalogue's lines."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from nmtsmt.core.splicing import Edit, Original
from nmtsmt.text.corpus.po_entries import Entry, Piece, escaped

_WIDTH = 79
_LINES = re.compile(r"[^\n]*\n|[^\n]+")
_WORDS = re.compile(r"[^ ]* +|[^ ]+")
_NOTE = "# nmtsmt: "


class PoLines:
    """Makes edits of whole lines, which are indexed from 0."""

    def __init__(self, original: Original) -> None:
        self._text, self._newline = original.text, original.newline
        self._starts = [0, *accumulate(len(line) + 1 for line in self._text.split("\n"))]
        self._starts[0] = int(self._text.startswith("\ufeff"))

    def insert(self, index: int, lines: Sequence[str]) -> Edit:
        """New lines before a line."""
        start = self._starts[index]
        return Edit(start, start, "".join(line + self._newline for line in lines))

    def replace(self, pieces: Sequence[Piece], lines: Sequence[str]) -> Edit:
        """Other lines in place of those of some pieces. The last one's end stays."""
        start, end = self._starts[pieces[0].line_index], self._end(pieces[-1].line_index)
        return Edit(start, end, self._newline.join(lines))

    def append(self, piece: Piece, lines: Sequence[str]) -> Edit:
        """New lines after that of a piece."""
        end = self._end(piece.line_index)
        return Edit(end, end, "".join(self._newline + line for line in lines))

    def remove(self, pieces: Sequence[Piece]) -> Edit:
        """Without the lines of some pieces, which are not the file's first."""
        return Edit(self._end(pieces[0].line_index - 1), self._end(pieces[-1].line_index), "")

    def _end(self, index: int) -> int:
        end = self._starts[index + 1] - 1
        return end - self._text.endswith("\r", 0, end)

    def marks(self, entry: Entry, note: str) -> Iterator[Edit]:
        """The flag ``fuzzy`` and any note, each where gettext's tools put it."""
        comments = entry.comments
        if old := next((piece for piece in comments if piece.text.startswith(_NOTE)), None):
            start, end = self._starts[old.line_index : old.line_index + 2]
            yield Edit(start, end, "")
        if note:
            later = (index for index, text in comments if text[1:2] in (".", ":", ",", "|"))
            yield self.insert(next(later, entry.start), [_NOTE + note])
        # Of several lines of flags, gettext heeds only the last.
        if not (flags := [piece for piece in comments if piece.text.startswith("#,")]):
            previous = (index for index, text in comments if text.startswith("#|"))
            yield self.insert(next(previous, entry.start), ["#, fuzzy"])
        elif "fuzzy" not in (others := flags[-1].text[2:]).replace(",", " ").split():
            place = self._text.index("#,", self._starts[flags[-1].line_index]) + 2
            yield Edit(place, place, " fuzzy," if others.strip() else " fuzzy")

    def header(self, header: Entry | None, fields: Mapping[str, str]) -> Iterator[Edit]:
        """The header with these values. The lines of other fields stay."""
        missing = dict(fields)

        def changed(line: str) -> str:
            name = next((n for n in missing if line.lower().startswith(f"{n.lower()}:")), None)
            return f"{name}: {missing.pop(name)}\n" if name else line

        def added() -> list[str]:
            return _quoted([f"{name}: {value}\n" for name, value in missing.items()])

        if not header:
            yield self.insert(0, ['msgid ""', 'msgstr ""', *added(), ""])
            return
        pieces = next(header.strings[name] for name in header.translations)
        for run in _whole_lines(pieces):
            old = _LINES.findall("".join(piece.text for piece in run))
            new = list(map(changed, old))
            if missing and new and not new[-1].endswith("\n"):
                new[-1] += "\n"
            if new != old:
                yield self.replace(run, ['msgstr ""'] * (run[0] is pieces[0]) + _quoted(new))
        yield self.append(pieces[-1], added())


def _whole_lines(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """Runs of pieces that each end a line of the string."""
    run: list[Piece] = []
    for piece in pieces:
        run.append(piece)
        if piece.text.endswith("\n") or piece is pieces[-1] or not any(p.text for p in run):
            yield run
            run = []


def _quoted(texts: Sequence[str]) -> list[str]:
    return [f'"{escaped(text)}"' for text in texts]


def string_lines(keyword: str, text: str, wrap: bool) -> list[str]:
    """A keyword with its string, broken after line feeds and, to fit the page, after spaces."""
    whole = f'{keyword} "{escaped(text)}"'
    if "\n" not in text[:-1] and (len(whole) <= _WIDTH or not wrap):
        return [whole]
    lines = []
    for line in _LINES.findall(text):
        lines.append("")
        for word in _WORDS.findall(escaped(line)):
            if wrap and lines[-1] and len(lines[-1]) + len(word) > _WIDTH - 2:
                lines.append("")
            lines[-1] += word
    return [f'{keyword} ""', *(f'"{line}"' for line in lines)]
