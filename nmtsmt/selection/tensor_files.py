"""Other programs' weights, read without running any code that their files name."""

import pickle
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from nmtsmt.core.errors import require

# Some converted T5 checkpoints have this tensor, which no version reads.
_UNUSED = "EncDecAttention.relative_attention_bias"
# Lightning before 1.5 stores a callback's state under its class. An inert class stands in for it.
_CALLBACKS = ("model_checkpoint.ModelCheckpoint", "early_stopping.EarlyStopping")
_STAND_INS: list[Any] = [
    (type("Callback", (), {}), f"pytorch_lightning.callbacks.{name}") for name in _CALLBACKS
]


def read_tensors(file: Path) -> dict[str, Any]:
    """The content of a file of safetensors, or of ``torch.save``. It is mapped, not copied."""
    if file.suffix == ".safetensors":
        return require("safetensors.torch", extra="hf", purpose="This model").load_file(file)
    try:
        with torch.serialization.safe_globals(_STAND_INS):
            return torch.load(file, "cpu", weights_only=True, mmap=zipfile.is_zipfile(file))
    except pickle.UnpicklingError:
        raise ValueError(f"{file.name} is not a file of tensors and plain values only") from None


class Tensors:
    """Weights by name, each made float32 when it is asked for."""

    def __init__(self, state: Mapping[str, Tensor]) -> None:
        self._state = state

    def __iter__(self) -> Iterator[str]:
        return iter(self._state)

    def __getitem__(self, name: str) -> Tensor:
        return self.stored(name).float()

    def stored(self, name: str) -> Tensor:
        """In the file's own number format."""
        if name not in self._state:
            raise ValueError(f"the checkpoint lacks {name}")
        return self._state[name]


def fill(network: nn.Module, tensors: Tensors, prefix: str, described_by: str) -> None:
    """Give a network the tensors whose names are its own after ``prefix``."""
    own = {name: empty.shape for name, empty in network.state_dict().items()}
    for name, shape in own.items():
        if (found := tensors.stored(prefix + name).shape) != shape:
            raise ValueError(
                f"{name} has the shape {list(found)}, but {list(shape)} by its {described_by}"
            )
    stacks = (f"{prefix}encoder.", f"{prefix}decoder.")
    for name in tensors:
        if name.startswith(stacks) and name.removeprefix(prefix) not in own and _UNUSED not in name:
            raise ValueError(f"its {described_by} has no place for {name}")
    network.load_state_dict({name: tensors[prefix + name] for name in own}, assign=True)
