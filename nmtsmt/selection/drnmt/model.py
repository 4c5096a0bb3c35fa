"""The network and its folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pydantic import ValidationError
from torch import Tensor, nn

from nmtsmt.core.errors import InputError
from nmtsmt.core.folders import check_entries
from nmtsmt.core.lines import StrPath
from nmtsmt.core.listing import check_files
from nmtsmt.core.manifest import read_manifest, write_manifest
from nmtsmt.nmt.settings import Device
from nmtsmt.selection import pretrained
from nmtsmt.selection.drnmt.readers import Apart, Reader, Together
from nmtsmt.selection.drnmt.settings import DrnmtSettings
from nmtsmt.selection.drnmt.weights import ListWeights

MANIFEST, _HEAD_FILE, _ENCODER_FOLDER = "drnmt.json", "head.safetensors", "encoder"
KIND, FILES = "drnmt", (MANIFEST, _HEAD_FILE, f"{_ENCODER_FOLDER}/*")
FORMAT, VERSION = "nmtsmt-drnmt", 1
_NUMBERS_PER_PASS = 8192


class Head(nn.Module):
    """Two layers with a tanh between them."""

    mean: Tensor
    spread: Tensor

    def __init__(self, width: int, settings: DrnmtSettings) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        self.layers = nn.Sequential(
            nn.Dropout(settings.dropout),
            nn.Linear(width, settings.head_width),
            nn.Tanh(),
            nn.Dropout(settings.dropout),
            nn.Linear(settings.head_width, 1),
        )

    def forward(self, vectors: Tensor) -> Tensor:
        return self.layers((vectors - self.mean) / self.spread)[:, 0]


class Drnmt:
    """Scores raw hypotheses against their raw source. A new one has a random head."""

    def __init__(self, settings: DrnmtSettings, threads: int = 1, device: Device = "auto") -> None:
        transformers = pretrained.import_transformers("DrNMT")
        where = pretrained.set_up(device, threads)
        transformers.logging.disable_progress_bar()
        remedy = "An encoder is a folder with its weights and tokeniser, or an id on the hub."
        with pretrained.loading(settings.encoder, remedy):
            place = pretrained.local_folder(settings.encoder) or settings.encoder
            tokenizer, encoder = pretrained.load_encoder(transformers, place)
            encoder.float().to(where)
            self.reader: Reader = (
                Apart(encoder, tokenizer)
                if settings.reading == "apart"
                else Together(encoder, tokenizer, settings.frozen_layers)
            )
            self.head = Head(self.reader.width, settings).to(where)
            self.network = nn.ModuleDict({"encoder": encoder, "head": self.head})
            self.score([""], [["."]])  # A model that is no text encoder fails here.
        self.settings = settings

    @classmethod
    def load(cls, folder: StrPath, threads: int = 1, device: Device = "auto") -> Self:
        """Read what training wrote."""
        check_files(Path(folder), KIND)
        settings, _ = read_description(folder)
        check_entries(Path(folder))
        place = str(Path(folder, _ENCODER_FOLDER).absolute())
        model = cls(settings.model_copy(update={"encoder": place}), threads, device)
        with pretrained.loading(Path(folder, _HEAD_FILE), "Copy the model folder again."):
            from safetensors.torch import load_file

            model.head.load_state_dict(load_file(Path(folder, _HEAD_FILE)))
        return model

    def save(self, folder: Path, weights: ListWeights, record: dict[str, Any]) -> None:
        """Write all that ``load`` needs, with a ``record`` of the training."""
        from safetensors.torch import save_file

        self.reader.encoder.save_pretrained(folder / _ENCODER_FOLDER)
        self.reader.tokenizer.save_pretrained(folder / _ENCODER_FOLDER)
        save_file(self.head.state_dict(), folder / _HEAD_FILE)
        settings = self.settings.model_dump(mode="json")
        content = {"settings": settings, "weights": weights.model_dump(), **record}
        write_manifest(folder / MANIFEST, FORMAT, VERSION, content)

    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> np.ndarray:
        """A score for each hypothesis of each source in turn."""
        present = [index for index, texts in enumerate(hypotheses) if texts]
        lists = [hypotheses[index] for index in present]
        return self.score_prepared(self.reader.prepare([sources[i] for i in present], lists))

    @torch.no_grad()
    def score_prepared(self, prepared: Sequence[np.ndarray]) -> np.ndarray:
        """The score of every hypothesis of some prepared lists."""
        self.network.eval()
        # Without a gradient to keep, a long list can be cut.
        pieces = [
            piece
            for rows in prepared
            for piece in np.array_split(rows, min(len(rows), 1 + rows.size // _NUMBERS_PER_PASS))
        ]
        scores = [self.forward(pieces[part]).cpu().numpy() for part in passes(pieces)]
        return np.concatenate([np.empty(0), *scores])

    def forward(self, prepared: Sequence[np.ndarray]) -> Tensor:
        """One pass of the network."""
        return self.head(self.reader.vectors(prepared))


def passes(prepared: Sequence[np.ndarray]) -> Iterator[slice]:
    """Runs of whole lists that are small enough for one pass, once padded."""
    start = rows = width = 0
    for index, own in enumerate(prepared):
        rows, width = rows + len(own), max(width, own[0].size)
        if rows * width > _NUMBERS_PER_PASS and index > start:
            yield slice(start, index)
            start, rows, width = index, len(own), own[0].size
    if prepared:
        yield slice(start, len(prepared))


def read_description(folder: StrPath) -> tuple[DrnmtSettings, ListWeights]:
    """A trained model's settings, and the weights that were tuned on its dev lists."""
    path = Path(folder, MANIFEST)
    remedy = "Give a folder that `nmtsmt drnmt train` wrote."
    if not path.is_file():
        raise InputError(f"it has no {MANIFEST}", path=folder, remedy=remedy)
    content = read_manifest(path, FORMAT, VERSION)
    try:
        return (
            DrnmtSettings.model_validate(content.get("settings")),
            ListWeights.model_validate(content.get("weights")),
        )
    except ValidationError:
        raise InputError("its settings or weights are damaged", path=path, remedy=remedy) from None
