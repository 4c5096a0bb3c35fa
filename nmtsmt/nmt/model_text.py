"""The text processing that belongs to a neural model which is used by itself.

It is in the model's own ``text/``. The models of a wmt23 run share that of the folder around them.
"""

import logging
from pathlib import Path
from typing import NamedTuple

from nmtsmt.core.component import PIECES, WORDS
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath
from nmtsmt.nmt.layout import reads_raw_text
from nmtsmt.text.pieces import PiecePair, PieceProcessor
from nmtsmt.text.processor import TextPair

logger = logging.getLogger(__name__)


class PieceText(NamedTuple):
    """SentencePiece in the place of a ``TextPair``."""

    source: PieceProcessor
    target: PieceProcessor


ModelText = TextPair | PieceText


def load_text(view: str, folder: Path) -> ModelText | None:
    """The text processing of a view, if the folder has it."""
    if view == WORDS and (folder / "text.json").exists():
        return TextPair.load(folder)
    if view == PIECES:
        return PieceText(*map(PieceProcessor, PiecePair.load(folder)))
    return None


def find_text_pair(model: StrPath) -> ModelText | None:
    """A model's text processing, if it has any. One that reads raw text needs none."""
    if reads_raw_text(model):
        return None
    if shared := pieces_folder(model):
        return load_text(PIECES, shared)
    if (own := _folder(model) / "text").is_dir():
        return TextPair.load(own)
    logger.info("There is no %s, so input and output are tokenised text", own)
    return None


def text_of_model(model: Path) -> ModelText:
    """The text processing of a model folder or a neural model: its words, or else its pieces."""
    if not model.exists():
        raise InputError("there is no such folder", path=model, remedy="Check the path.")
    for folder in filter(None, [_folder(model) / "text", _folder(model), pieces_folder(model)]):
        for view, file in {WORDS: "text.json", PIECES: "source.spm"}.items():
            if (folder / file).is_file() and (text := load_text(view, folder)):
                return text
    cause = "it has neither a text/ folder nor source.spm and target.spm"
    raise InputError(cause, path=model, remedy="Give --lang.")


def pieces_folder(model: StrPath) -> Path | None:
    """Where the SentencePiece models lie, if this is a model of a wmt23 run."""
    folder = _folder(model).resolve()
    if any(folder.glob("*.spm")):
        return None
    shared = folder.parent.parent / "text"
    return shared if (shared / "source.spm").is_file() and not (folder / "text").is_dir() else None


def _folder(model: StrPath) -> Path:
    return Path(model) if Path(model).is_dir() else Path(model).parent
