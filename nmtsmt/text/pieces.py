"""SentencePiece models: raw text to space-separated pieces, and back."""

import io
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, Self

from nmtsmt.core.errors import InputError, require
from nmtsmt.core.lines import StrPath, split_tokens
from nmtsmt.core.output import write_bytes

_SPACE = "▁"
_LINES_LEARNT_FROM = 10_000_000


def _library() -> ModuleType:
    return require("sentencepiece", extra="wmt23", purpose="Splitting text into pieces")


def _tidy(line: str) -> str:
    return unicodedata.normalize("NFC", " ".join(line.split()))


def learn_pieces(
    lines: Iterable[str], out: StrPath, size: int, coverage: float, *, fold: bool, seed: int = 1
) -> None:
    """Write a unigram model of at most ``size`` pieces, ``</s>`` and ``<unk>`` first.

    ``fold`` maps look-alike characters to one (NFKC). That suits a source, but a target would
    lose its full-width punctuation.
    """
    library, model = _library(), io.BytesIO()
    library.set_random_generator_seed(seed)
    try:
        library.SentencePieceTrainer.train(
            sentence_iterator=map(_tidy, lines),
            model_writer=model,
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=coverage,
            normalization_rule_name="nmt_nfkc" if fold else "identity",
            input_sentence_size=_LINES_LEARNT_FROM,
            user_defined_symbols=["@"],  # No piece then ends in @@, which marks a BPE unit.
            eos_id=0,
            unk_id=1,
            bos_id=-1,
            num_threads=1,
            minloglevel=2,
        )
    except RuntimeError as error:
        raise InputError(
            f"SentencePiece cannot learn {size} pieces ({str(error).rpartition('] ')[2].strip()})",
            remedy="Ask for more pieces, or for a lower coverage.",
        ) from None
    with write_bytes(out) as stream:
        stream.write(model.getvalue())


class Pieces:
    """One language's model."""

    def __init__(self, path: StrPath) -> None:
        try:
            self._model = _library().SentencePieceProcessor(model_file=str(path))
        except (OSError, RuntimeError):
            raise InputError(
                "is missing, or is not a SentencePiece model",
                path=path,
                remedy="Copy the model folder again.",
            ) from None

    @property
    def tokens(self) -> list[str]:
        """Every piece, in the order of their ids."""
        return [self._model.id_to_piece(index) for index in range(self._model.get_piece_size())]

    def encode(self, line: str) -> str:
        """A raw line's pieces."""
        return " ".join(self._model.encode(_tidy(line), out_type=str))

    @staticmethod
    def decode(pieces: str) -> str:
        """The raw line that some pieces spell."""
        return " ".join("".join(split_tokens(pieces)).replace(_SPACE, " ").split())


class PiecePair(NamedTuple):
    """The models of both sides of a translator."""

    source: Pieces
    target: Pieces

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read ``source.spm`` and ``target.spm``."""
        return cls(*(Pieces(folder / f"{side}.spm") for side in cls._fields))


class PieceProcessor(NamedTuple):
    """One language's model, used as a ``TextProcessor`` is."""

    pieces: Pieces

    def encode(self, lines: Iterable[str], threads: int = 1) -> Iterator[str]:
        """One line of pieces for each raw line."""
        return map(self.pieces.encode, lines)

    def decode(self, lines: Iterable[str]) -> Iterator[str]:
        """One raw line for each line of pieces."""
        return map(self.pieces.decode, lines)
