"""The way between raw text and subword ids, for a Marian model that has SentencePiece models."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import regex

from nmtsmt.core.component import RAW
from nmtsmt.core.errors import InputError, require
from nmtsmt.core.languages import split_pair
from nmtsmt.nmt.layout import SPM, Layout, missing_piece_model
from nmtsmt.nmt.tags import model_code, opus_tags
from nmtsmt.nmt.vocabulary import END, UNKNOWN, Vocabulary

_WORD_START = "▁"
_SPACES = re.compile(f"[{_WORD_START}\x00- ]+")
_UNPRINTED = regex.compile(r"\p{C}")
_REMEDY = "Give the SentencePiece model that the network was trained with."


@dataclass(frozen=True)
class PieceSegmenter:
    """Turns raw lines into ids and back."""

    view: ClassVar[str] = RAW
    vocabulary: Vocabulary
    model: Any
    prepare: Callable[[str], str] = str
    tag: tuple[str, ...] = ()
    """The pieces that go before every line that has any."""

    def encode(self, line: str) -> list[int]:
        """The ids of a line's pieces, without the end symbol."""
        known, unknown = self.vocabulary.ids, self.vocabulary.unknown
        pieces = self.model.encode(self.prepare(line), out_type=str) if line.strip() else []
        tagged = [*self.tag, *pieces] if pieces else []
        return [unknown if piece == END else known.get(piece, unknown) for piece in tagged]

    def decode(self, ids: Iterable[int]) -> str:
        """The raw line that these ids spell."""
        return self.join([self.vocabulary.tokens[index] for index in ids])

    def join(self, pieces: Sequence[str]) -> str:
        """The raw line that these pieces spell."""
        # A piece of the other language is left as it is, and byte pieces can spell a line end.
        return _SPACES.sub(" ", self.model.decode_pieces(list(pieces)) or "").strip(" ")


def load_segmenters(
    layout: Layout, sizes: Sequence[int], languages: str | None
) -> tuple[PieceSegmenter, PieceSegmenter]:
    """Both sides of a network with so many subwords. ``languages`` choose the target's tag."""
    models = [_load_model(path) for path in layout.piece_models]
    listed = {p: Vocabulary.load(p) for p in dict.fromkeys(layout.vocabularies) if p.suffix != SPM}
    for path, vocabulary in listed.items():
        sides = [side for side in (0, 1) if layout.vocabularies[side] == path]
        known = {piece for side in sides for piece in _pieces(models[side])}
        # One that was counted from training text also has the characters that no piece spells.
        if len(known.intersection(vocabulary.tokens)) < len(vocabulary) / 2:
            cause = f"its pieces are not those of {path.name}"
            raise InputError(cause, path=layout.piece_models[sides[0]], remedy=_REMEDY)
    source, target = (
        PieceSegmenter(
            listed[path].limited(size, path, layout.weights)
            if path in listed
            else _own_vocabulary(model, size, path),
            model,
        )
        for path, model, size in zip(layout.vocabularies, models, sizes, strict=True)
    )
    if layout.opus_punctuation:
        source = replace(source, prepare=_opus_normaliser())
    code = split_pair(languages)[1] if languages else ""
    if tags := opus_tags(source.vocabulary.tokens):
        tag = tags[model_code(code, tags, layout.weights)]
        # OPUS-MT adds the tag after splitting. With an .spm vocabulary, Marian splits it too.
        pieces = [tag] if layout.vocabularies[0] in listed else models[0].encode(tag, out_type=str)
        source = replace(source, tag=tuple(pieces))
    return source, target


def check_not_pieces(vocabulary: Vocabulary, weights: Path) -> None:
    """Stop if a model that is to read words has a vocabulary of pieces."""
    if sum(token.startswith(_WORD_START) for token in vocabulary.tokens) > len(vocabulary) / 20:
        raise missing_piece_model(weights.with_name(f"source{SPM}"))


def _load_model(path: Path) -> Any:
    library = require("sentencepiece", extra="hf", purpose="A model with SentencePiece")
    try:
        model = library.SentencePieceProcessor(model_file=str(path))
        if _pieces(model):
            return model
    except (OSError, RuntimeError, ValueError):
        pass
    raise InputError("is missing, or is not a SentencePiece model", path=path, remedy=_REMEDY)


def _pieces(model: Any) -> list[str]:
    return [model.id_to_piece(index) for index in range(model.get_piece_size())]


def _own_vocabulary(model: Any, size: int, path: Path) -> Vocabulary:
    """Marian numbers the pieces as SentencePiece does, and takes its end and unknown symbols."""
    pieces = _pieces(model)
    if len(pieces) != size:
        cause = f"it has {len(pieces)} pieces, and the network has {size}"
        raise InputError(cause, path=path, remedy=_REMEDY)
    if model.eos_id() < 0:
        raise InputError("it has no end symbol", path=path, remedy=_REMEDY)
    pieces[model.eos_id()], pieces[model.unk_id()] = END, UNKNOWN
    return Vocabulary(pieces)


def _opus_normaliser() -> Callable[[str], str]:
    """OPUS-MT replaces Unicode punctuation as Moses does, and control characters by spaces."""
    from sacremoses import MosesPunctNormalizer

    plain = MosesPunctNormalizer().replace_unicode_punct
    return lambda line: re.sub(" +", " ", _UNPRINTED.sub(" ", plain(line))).strip(" ")
