"""Decoding with one more phrase table, which is made for the words of the text at hand."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

import numpy as np

from nmtsmt.core.lines import split_tokens
from nmtsmt.core.nbest import NBest
from nmtsmt.core.output import write_lines
from nmtsmt.core.progress import silenced
from nmtsmt.core.weights import Weights
from nmtsmt.smt.compile import compile_table
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.engine import PhraseDecoder, load_decoder
from nmtsmt.smt.ini import Feature, read_ini, write_ini
from nmtsmt.smt.markup import MarkedSentence
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.settings import MOSES_FOLDER
from nmtsmt.smt.spelling.rare_words import RARE_WORDS, RareWordTable
from nmtsmt.smt.spelling.speller import table_line

SPELLING = "Spelling0"


class WordTable(Protocol):
    """Translations of single words."""

    def lines(self, words: Iterable[str], threads: int = 1) -> Iterator[str]:
        """A phrase table's lines for these distinct words."""


def stub_line(width: int) -> str:
    """The table that stands in a model's folder for the one that is made for each text.

    No tokenised text has its word.
    """
    return table_line("<none>", "<none>", [0] * width)


class SpellingDecoder:
    """Decodes on either engine, with ``table`` as the model's feature ``Spelling0``."""

    def __init__(self, folder: Path, table: WordTable | None) -> None:
        self._table = table
        self._on_moses = not isinstance(load_decoder(folder), Decoder)
        self._form = MOSES_FOLDER if self._on_moses else "."
        self._ini = read_ini(folder / self._form / "moses.ini")
        self.features = self._ini.tuneable
        self.weights = Weights(self._ini.weights)

    def decode(
        self,
        sentences: Sequence[str | MarkedSentence],
        search: SearchSettings | None = None,
        nbest: int = 1,
        *,
        threads: int = 1,
        first_id: int = 0,
    ) -> NBest:
        """Up to ``nbest`` translations of each tokenised sentence, best first."""
        texts = (item if isinstance(item, str) else item.text for item in sentences)
        with self._prepared(texts, threads) as folder:
            decoder = load_decoder(folder)
            return decoder.decode(sentences, search, nbest, threads=threads, first_id=first_id)

    def force(
        self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]], threads: int = 1
    ) -> np.ndarray:
        """As the built-in decoder's ``force``."""
        with self._prepared(sources, threads) as folder:
            return Decoder.load(folder / "moses.ini").force(sources, hypotheses, threads)

    @contextmanager
    def _prepared(self, sentences: Iterable[str], threads: int = 1) -> Iterator[Path]:
        with TemporaryDirectory(prefix="spelling-") as name:
            self.prepare(sentences, Path(name), threads)
            yield Path(name)

    def prepare(self, sentences: Iterable[str], out: Path, threads: int = 1) -> None:
        """Make ``out`` an ordinary model for these sentences: links, and their spelling table."""
        ini, folder = self._ini.with_weights(self.weights), out / self._form
        folder.mkdir(parents=True, exist_ok=True)

        def place(feature: Feature, _: int) -> Path:
            file, lines = folder / feature.file.name, []
            if feature.name == SPELLING and self._table:
                words = dict.fromkeys(word for line in sentences for word in split_tokens(line))
                lines = list(self._table.lines(words, threads))
            if not lines:
                file.symlink_to(feature.file.resolve())
                return file
            text = file if self._on_moses else file.with_suffix(".txt")
            write_lines(text, lines)
            if not self._on_moses:
                with silenced():
                    aligned = ini.needs_alignments(feature)
                    compile_table(replace(feature, path=text), file, aligned=aligned)
            return file

        write_ini(folder / "moses.ini", ini.with_files(place))


def respelling_decoder(model: Path) -> SpellingDecoder | None:
    """A supervised model's decoder, if the model was made to respell rare words."""
    folder = model / RARE_WORDS
    return SpellingDecoder(model, RareWordTable(folder)) if folder.is_dir() else None


def load_model(model: Path) -> PhraseDecoder:
    """The decoder of any supervised model."""
    return respelling_decoder(model) or load_decoder(model)
