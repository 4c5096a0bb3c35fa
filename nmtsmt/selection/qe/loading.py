"""Finding a reference-free model, in a folder or on the Hugging Face hub, and telling its kind."""

from pathlib import Path
from types import ModuleType

import torch

from nmtsmt.core.errors import InputError
from nmtsmt.selection import pretrained
from nmtsmt.selection.mbr.comet_checkpoint import SETTINGS
from nmtsmt.selection.qe import comet, metricx
from nmtsmt.selection.qe.base import QeModel

_READERS = {SETTINGS: comet, metricx.CONFIG: metricx}
_REMEDY = (
    f"Give a COMET model's folder, with {SETTINGS} and checkpoints/, "
    f"or MetricX-24's, with {metricx.CONFIG} and its weights."
)
_HUB_REMEDY = (
    "Check the name and the connection, or give a folder. For CometKiwi, first accept its "
    "licence on its page of the hub, and run `hf auth login`."
)


def load_qe(model: Path | str, device: torch.device) -> QeModel:
    """Load a folder, or a name on the hub."""
    reader, folder = _find(model)
    with pretrained.loading(model, _REMEDY):
        return reader.load(folder, device)


def qe_files(model: Path | str) -> dict[str, Path]:
    """The files of a folder that would load offline, by their names in it."""
    reader, folder = _find(model)
    with pretrained.loading(model, _REMEDY):
        return reader.files(folder)


def _find(model: Path | str) -> tuple[ModuleType, Path]:
    """A model of the wrong kind is refused before its weights are downloaded."""
    if isinstance(model, Path):
        return _reader(model, str(model)), model
    with pretrained.loading(model, _HUB_REMEDY):
        folder = pretrained.download(model, list(_READERS))
        reader = _reader(folder, model)
        reader.download_weights(model)
    return reader, folder


def _reader(folder: Path, label: str) -> ModuleType:
    for name, reader in _READERS.items():
        if (folder / name).is_file():
            with pretrained.loading(label, _REMEDY):
                reader.check(folder, label)
            return reader
    cause = "is a file" if folder.is_file() else f"has neither {' nor '.join(_READERS)}"
    raise InputError(cause, path=label, remedy=_REMEDY)
