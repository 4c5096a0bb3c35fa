"""COMET-QE (Rei et al., 2020) and CometKiwi (Rei et al., 2022), from COMET's own files."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from nmtsmt.core.errors import InputError
from nmtsmt.core.folders import names_a_path, stays_inside
from nmtsmt.selection import pretrained
from nmtsmt.selection.mbr.comet_checkpoint import (
    CHECKPOINT,
    REFERENCELESS,
    SETTINGS,
    UNIFIED,
    Checkpoint,
    needs_reference,
    read_settings,
)
from nmtsmt.selection.mbr.sentences import SentenceEncoder
from nmtsmt.selection.qe.base import JointModel, Pair, QeModel

_ENCODER_FILES = ("config.json", "*token*.json", "sentencepiece.bpe.model")


class CometQe(QeModel):
    """Scores ``[h, s, h*s, |h-s|]``, from the vectors of hypothesis and source."""

    def __init__(self, encoder: SentenceEncoder, estimator: nn.Module) -> None:
        self._encoder, self._estimator = encoder, estimator

    def _score(self, pairs: Sequence[Pair], lines: Sequence[int]) -> Tensor:
        sources, hypotheses = zip(*pairs, strict=True)
        vectors = self._encoder.encode([*hypotheses, *sources], [*lines] * 2)
        parts = (part.split(2048) for part in vectors.chunk(2))
        joined = (torch.cat([h, s, h * s, (h - s).abs()], 1) for h, s in zip(*parts, strict=True))
        return torch.cat([self._estimator(rows)[:, 0] for rows in joined])


class CometKiwi(JointModel):
    """Scores the first token's vector in ``<s> hypothesis </s></s> source </s>``."""

    def __init__(self, encoder: SentenceEncoder, estimator: nn.Module) -> None:
        self._encoder = encoder
        super().__init__(
            lambda ids, mask: estimator(encoder.embed(ids, mask))[:, 0],
            encoder.max_tokens + 2,
            encoder.tokenizer.pad_token_id,
            encoder.device,
        )

    def _tokenize(self, pairs: Sequence[Pair]) -> list[list[int]]:
        texts = list(dict.fromkeys(text for pair in pairs for text in pair))
        rows = self._encoder.tokenize(texts, self._encoder.max_tokens)
        # COMET strips padding by its id, so a "<pad>" in the text goes too.
        ids = {t: [n for n in row if n != self._pad] for t, row in zip(texts, rows, strict=True)}
        return [[*ids[text], ids[text][-1], *ids[source][1:]] for source, text in pairs]


def check(folder: Path, label: str) -> None:
    """Stop at a model that needs references. This reads none of its weights."""
    if needs_reference(read_settings(folder)):
        raise InputError(
            "is a COMET model that needs references, and QE has none",
            path=label,
            remedy="Give a reference-free model, such as Unbabel/wmt22-cometkiwi-da. "
            "This one serves MBR, as the utility comet:MODEL.",
        )


def download_weights(name: str) -> None:
    """Complete the hub's copy of a model."""
    pretrained.download(name, [CHECKPOINT])


def files(folder: Path) -> dict[str, Path]:
    """What a copy needs to load offline, by its place there."""
    checkpoint = _open(folder)
    name, place = checkpoint.encoder_name, checkpoint.encoder_place
    if isinstance(place, str):
        with checkpoint.loading_encoder():
            place = pretrained.download(place, _ENCODER_FILES)
    found = (file for pattern in _ENCODER_FILES for file in place.glob(pattern))
    own = {file: folder / file for file in (SETTINGS, CHECKPOINT)}
    return own | {Path(name, file.name).as_posix(): file for file in found}


def load(folder: Path, device: torch.device) -> QeModel:
    """The model in a folder."""
    checkpoint = _open(folder)
    encoder = checkpoint.encoder(device)
    if checkpoint.kind == UNIFIED:
        return CometKiwi(encoder, checkpoint.feed_forward(1).to(device))
    return CometQe(encoder, checkpoint.feed_forward(4).to(device))


def _open(folder: Path) -> Checkpoint:
    checkpoint = Checkpoint(folder, folder / CHECKPOINT, (REFERENCELESS, UNIFIED))
    # Recipes and combiners copy the folder, and the copy has to load.
    name, elsewhere = checkpoint.encoder_name, isinstance(checkpoint.encoder_place, str)
    if not stays_inside(name) or (elsewhere and (names_a_path(name) or Path(name).exists())):
        raise InputError(
            f"its pretrained_model, {name}, is neither on the hub nor within the model's folder",
            path=folder / SETTINGS,
            remedy="Copy that encoder's config.json and tokeniser into the folder, "
            "and name them by a relative path.",
        )
    return checkpoint
