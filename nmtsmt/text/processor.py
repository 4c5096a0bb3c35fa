"""Raw text to the tokens that models see, and back."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeGuard

from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import base_language, subtags
from nmtsmt.core.lines import StrPath, read_lines, several
from nmtsmt.core.manifest import read_manifest, write_manifest
from nmtsmt.core.output import write_lines
from nmtsmt.core.unspaced import UNSPACED_LETTER, unspaced_language
from nmtsmt.text.spacing import UNSPACED_CHARACTER, detokenize
from nmtsmt.text.tokenize import tokenize
from nmtsmt.text.truecase import Truecaser, detruecase

_MANIFEST, _FORMAT, _VERSION = "text.json", "nmtsmt-text", 1
_SIDES = ("source", "target")


@dataclass(frozen=True)
class TextProcessor:
    """Tokenises, escapes and, given a truecasing model, truecases one language."""

    language: str
    truecaser: Path | None = None
    marks: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Punctuation that is read as another mark, or as none."""

    @cached_property
    def _casing(self) -> Truecaser | None:
        return Truecaser(self.truecaser) if self.truecaser else None

    def punctuated(self, line: str) -> str:
        """A raw line with its ``marks`` replaced."""
        for mark, other in self.marks.items():
            line = line.replace(mark, other)
        return line

    def encode(self, lines: Iterable[str], threads: int = 1) -> Iterator[str]:
        """One line of tokens for each raw line."""
        tokenized = tokenize(map(self.punctuated, several(lines)), self.language, threads)
        return map(self._casing.apply, tokenized) if self._casing else tokenized

    def decode(self, lines: Iterable[str]) -> Iterator[str]:
        """One line of ordinary text for each line of tokens."""
        for line in several(lines):
            yield detokenize(detruecase(line) if self.truecaser else line, self.language)


class PlainWords(TextProcessor):
    """Words for features whose models do not say how to make them.

    They are the tokens of the ``language``, if that is not empty. Text in a script without spaces
    between words is split into characters.
    """

    def encode(self, lines: Iterable[str], threads: int = 1) -> Iterator[str]:
        """One line of words for each raw line."""
        words = list(super().encode(lines, threads) if self.language else lines)
        if unspaced_language(words):
            character = re.compile(f"{UNSPACED_LETTER}|{UNSPACED_CHARACTER.pattern}")
            return (" ".join(character.sub(r" \g<0> ", line).split()) for line in words)
        return iter(words)


@dataclass(frozen=True)
class TextPair:
    """The text processing of both sides of a translator."""

    source: TextProcessor
    target: TextProcessor

    def save(self, directory: StrPath) -> None:
        """Write ``text.json`` and copies of the truecasing models into ``directory``."""
        content: dict[str, dict[str, Any]] = {}
        for side, processor in zip(_SIDES, (self.source, self.target), strict=True):
            language = processor.language
            language = language if _is_shortest(language) else base_language(language)
            content[side] = {"language": language, "truecase": bool(processor.truecaser)}
            if processor.marks:
                content[side]["marks"] = processor.marks
            if processor.truecaser:
                model = read_lines(processor.truecaser, "utf-8")
                write_lines(Path(directory, f"truecase.{side}"), model)
        write_manifest(Path(directory, _MANIFEST), _FORMAT, _VERSION, content)

    @classmethod
    def load(cls, directory: StrPath) -> Self:
        """Read what ``save`` wrote."""
        path = Path(directory, _MANIFEST)
        manifest = read_manifest(path, _FORMAT, _VERSION)
        processors = []
        for side in _SIDES:
            match manifest.get(side):
                case {"language": str(language), "truecase": bool(truecase), **more} if _are_marks(
                    marks := more.get("marks", {})
                ):
                    model = Path(directory, f"truecase.{side}") if truecase else None
                    # A model that stores `jpn` learnt from text that got no language's rules.
                    known = language if _is_shortest(language) else "und"
                    processors.append(TextProcessor(known, model, marks))
                case _:
                    raise InputError(
                        f"it does not describe the {side} language",
                        path=path,
                        remedy="Copy the model folder again.",
                    )
        return cls(*processors)


def _are_marks(marks: object) -> TypeGuard[dict[str, str]]:
    return isinstance(marks, dict) and all(
        len(mark) == 1 and isinstance(other, str) and other.isprintable() and len(other) < 2
        for mark, other in marks.items()
    )


def _is_shortest(code: str) -> bool:
    return base_language(code) == subtags(code)[0]
