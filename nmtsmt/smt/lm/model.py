"""Scoring text with an n-gram language model."""

import math
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nmtsmt.core.errors import InputError, require
from nmtsmt.core.lines import StrPath, split_tokens
from nmtsmt.core.output import atomic_path
from nmtsmt.smt.lm import _query
from nmtsmt.smt.model_files import KENLM_MAGIC, cached, link_or_copy, read_blocks, starts_with

# kenlm takes these for the bounds of the sentence, the end of the text or the end of a word.
_KENLM_MISREADS = re.compile(r"\A</?s>\Z|[\0\n\v\f\r]")


def compile_lm(arpa: StrPath, out: StrPath) -> None:
    """Write an ARPA file as a memory-mapped one. One that is compiled already is copied."""
    if starts_with(arpa, _query.MAGIC):
        _query.Model(Path(arpa))
        link_or_copy(arpa, out)
        return
    if starts_with(arpa, KENLM_MAGIC):
        raise InputError(
            "is a KenLM binary file, which the built-in decoder cannot read",
            path=arpa,
            remedy="Give the ARPA file that it was built from.",
        )
    with atomic_path(out) as temporary:
        compiler = _query.ArpaCompiler(str(arpa), temporary, _most_ngrams(Path(arpa)))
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
    """``path`` if it is a compiled model, or else its compiled form in the cache."""
    if starts_with(path, _query.MAGIC):
        return Path(path)
    return cached(path, f"lm{_query.VERSION}", lambda out: compile_lm(path, out))


class LanguageModel:
    """A back-off n-gram model."""

    def __init__(self, path: StrPath) -> None:
        """Open an ARPA file, a compiled one, or a KenLM binary file through kenlm."""
        is_kenlm = starts_with(path, KENLM_MAGIC)
        self._model = _KenLm(path) if is_kenlm else _query.Model(compiled_lm(path))

    def score(self, sentences: Sequence[str], threads: int = 1) -> np.ndarray:
        """The natural-log probability of each tokenised sentence, its end included.

        The tokens ``<s>`` and ``</s>`` count as unknown words, never as boundaries.
        """
        scores = np.empty(len(sentences))
        self._model.score(list(sentences), scores, threads)
        return scores


class _KenLm:
    def __init__(self, path: StrPath) -> None:
        kenlm = require("kenlm", extra="kenlm", purpose=f"Reading the KenLM binary file {path}")
        try:
            self._model = kenlm.Model(os.fspath(path))
        except OSError as error:
            raise InputError(f"kenlm cannot load it ({error})", path=path) from None

    def score(self, sentences: Sequence[str], out: np.ndarray, threads: int, /) -> None:
        for row, sentence in enumerate(sentences):
            words = ("<unk>" if _KENLM_MISREADS.search(w) else w for w in split_tokens(sentence))
            out[row] = math.log(10) * self._model.score(" ".join(words))
