"""Scoring text with an n-gram language model."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, open_bytes
from nmtsmt.core.output import atomic_path
from nmtsmt.smt.lm import _query
from nmtsmt.smt.model_files import KENLM_MAGIC, cached, link_or_copy, read_blocks, starts_with


def _is_mappable(path: StrPath) -> bool:
    return starts_with(path, _query.MAGIC) or starts_with(path, KENLM_MAGIC)


def compile_lm(arpa: StrPath, out: StrPath, classes: Mapping[str, int] | None = None) -> None:
    """Write an ARPA file as a memory-mapped one. A compiled or KenLM binary file is copied.

    With ``classes``, the file's words are their numbers, and the result scores a text's classes.
    """
    if _is_mappable(arpa):
        _query.Model(Path(arpa))
        # KenLM's tools overwrite a file in place, which would change it under a second name too.
        link_or_copy(arpa, out, link=starts_with(arpa, _query.MAGIC))
        return
    if Path(arpa).is_file():
        with open_bytes(arpa) as stream:
            if stream.read(len(KENLM_MAGIC)) == KENLM_MAGIC:
                raise InputError(
                    "is a compressed KenLM binary file", path=arpa, remedy="Unpack it."
                )
    with atomic_path(out) as temporary:
        compiler = _query.ArpaCompiler(str(arpa), temporary, _most_ngrams(Path(arpa)))
        for word, number in (classes or {}).items():
            compiler.set_class(word, number)
        for block in read_blocks(arpa):
            compiler.feed(block)
        compiler.finish()
        with temporary.open("rb") as file:
            os.fsync(file.fileno())


def _most_ngrams(arpa: Path) -> int:
    """A generous bound from the file's size. A line takes four bytes, or a few bits if packed."""
    if not arpa.is_file():
        return sys.maxsize
    return 10_000 + arpa.stat().st_size * (10 if arpa.suffix in (".gz", ".xz") else 1)


def compiled_lm(path: StrPath) -> Path:
    """``path`` if it is a compiled or KenLM binary file, or else its compiled form in the cache."""
    if _is_mappable(path):
        return Path(path)
    return cached(path, f"lm{_query.VERSION}", lambda out: compile_lm(path, out))


class LanguageModel:
    """A back-off n-gram model."""

    def __init__(self, path: StrPath) -> None:
        """Open an ARPA file, a compiled one, or a KenLM binary file."""
        self._model = _query.Model(compiled_lm(path))

    def score(self, sentences: Sequence[str], threads: int = 1) -> np.ndarray:
        """The natural-log probability of each tokenised sentence, its end included.

        The tokens ``<s>`` and ``</s>`` count as unknown words, never as boundaries.
        """
        scores = np.empty(len(sentences))
        self._model.score(list(sentences), scores, threads)
        return scores
