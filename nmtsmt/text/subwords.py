"""Joint byte-pair encoding in subword-nmt's format: ``@@`` ends a piece that continues."""

import io
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import redirect_stderr

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_lines, split_tokens
from nmtsmt.core.output import write_text
from nmtsmt.core.progress import Progress

_CONTINUES = "@@"
_HEADERS = {"#version: 0.1": (0, 1), "#version: 0.2": (0, 2)}
_MAX_CACHED_WORDS = 500_000
# Splitting a word takes time quadratic in its length, so longer ones are cut into parts first.
_WORD_PART = re.compile(".{1,200}", re.DOTALL)


class _Codes(io.StringIO):
    """Receives the learner's lines: a header, then one for each merge."""

    def __init__(self, merges: int) -> None:
        super().__init__(newline="\n")
        self._progress = Progress("Learning subwords", merges + 1)

    def write(self, text: str) -> int:
        self._progress.advance()
        return super().write(text)


def learn_bpe(paths: Iterable[StrPath], out: StrPath, merges: int) -> None:
    """Learn up to ``merges`` merges from all the tokenised files together."""
    from subword_nmt.learn_bpe import learn_bpe as learn

    paths = list(paths)
    counts: Counter[str] = Counter()
    for path in paths:
        for line in read_lines(path, "utf-8"):
            counts.update(split_tokens(line))
    if not counts:
        raise InputError(
            f"there is no text to learn subwords from in {', '.join(map(str, paths))}",
            remedy="Give files that are not empty.",
        )
    words = [f"{word} {count}" for word, count in counts.items() if word[1:] and "\r" not in word]
    codes = _Codes(merges)
    if words:
        with redirect_stderr(io.StringIO()):  # The learner draws its own progress bar.
            learn(words, codes, merges, is_dict=True)
    write_text(out, codes.getvalue() or "#version: 0.2\n")


class Bpe:
    """Splits tokenised text into subwords by a file of merges."""

    def __init__(self, codes_path: StrPath) -> None:
        self._version = (0, 1)
        self._ranks: dict[tuple[str, ...], int] = {}
        self._pieces: dict[str, list[str]] = {}
        for number, line in enumerate(read_lines(codes_path, "utf-8"), 1):
            pair = tuple(split_tokens(line))
            if number == 1 and line.strip() in _HEADERS:
                self._version = _HEADERS[line.strip()]
            elif len(pair) == 2 and not (number == 1 and pair[0] == "#version:"):
                self._ranks.setdefault(pair, number)
            elif pair:
                raise InputError(
                    "not a merge of two subwords",
                    path=codes_path,
                    line=number,
                    remedy="Give a file of BPE codes in subword-nmt's format, version 0.1 or 0.2.",
                )

    @property
    def merged(self) -> set[str]:
        """All that the merges make."""
        return {"".join(pair).removesuffix("</w>") for pair in self._ranks}

    def encode(self, line: str) -> list[str]:
        """The subwords of one tokenised line."""
        known = self._pieces
        return [
            piece for word in split_tokens(line) for piece in known.get(word) or self._split(word)
        ]

    def _split(self, word: str) -> list[str]:
        from subword_nmt.apply_bpe import encode

        pieces = [
            piece
            for part in _WORD_PART.findall(word)
            for piece in encode(part, self._ranks, None, None, _CONTINUES, self._version, {})
        ]
        if "".join(pieces) != word:  # The word ends in the library's own marker, </w>.
            pieces = list(word)
        if pieces[-1].endswith(_CONTINUES):  # It would be read as a piece that continues.
            pieces[-1:] = pieces[-1][:-1], "@"
        if len(self._pieces) >= _MAX_CACHED_WORDS:
            self._pieces.clear()
        self._pieces[word] = [*(piece + _CONTINUES for piece in pieces[:-1]), pieces[-1]]
        return self._pieces[word]


def join_subwords(pieces: Iterable[str]) -> str:
    """The inverse of ``Bpe.encode``. A last piece that promises more just ends the line."""
    return "".join(
        piece[: -len(_CONTINUES)] if piece.endswith(_CONTINUES) else piece + " " for piece in pieces
    ).rstrip(" ")
