"""Pretrained encoders from a folder or the Hugging Face hub."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from nmtsmt.core.errors import InputError, NmtsmtError, is_gpu_full, require
from nmtsmt.nmt.huggingface.loading import check_tokenizer
from nmtsmt.nmt.runtime import choose_device
from nmtsmt.nmt.settings import Device

logger = logging.getLogger(__name__)


def import_transformers(purpose: str) -> Any:
    """The transformers package."""
    return require("transformers", extra="hf", purpose=purpose)


def set_up(device: Device, threads: int) -> torch.device:
    """Have torch use so many threads, and return the device that the setting means here."""
    torch.set_num_threads(threads)
    return choose_device(device)


@contextmanager
def loading(model: str | Path, remedy: str) -> Iterator[None]:
    """Report any failure to fetch or read a model as one message."""
    try:
        yield
    except NmtsmtError:
        raise
    except Exception as error:  # The hub, torch, tokenizers and safetensors share no other base.
        if is_gpu_full(error):
            raise
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"cannot be loaded ({reason})", path=model, remedy=remedy) from error


def local_folder(model: str) -> Path | None:
    """``model`` if it is a folder, or None if it can be an id on the hub."""
    path = Path(model).expanduser()
    if path.is_dir():
        return path
    if path.exists() or path.is_absolute() or model.startswith("."):
        raise FileNotFoundError("there is no such folder")
    return None


def model_folder(model: str, files: Sequence[str]) -> Path:
    """``model`` if it is a folder; otherwise a download of those ``files`` from the hub."""
    return local_folder(model) or download(model, files)


def download(name: str, files: Sequence[str]) -> Path:
    """The folder in the hub's cache, with those of a model's files that match ``files``."""
    hub = require("huggingface_hub", extra="hf", purpose="Downloading a model")
    return Path(hub.snapshot_download(name, allow_patterns=list(files)))


def without_weights(network: Any, config: Any, **options: Any) -> Any:
    """A network of transformers whose weights are yet to be assigned, and take no time to draw."""
    from transformers.initialization import no_init_weights

    with no_init_weights():
        return network(config, **options)


def load_tokenizer(transformers: Any, place: str | Path) -> Any:
    """A model's tokeniser, loaded without running any code of the model's."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(place, trust_remote_code=False)
    check_tokenizer(tokenizer, place)
    return tokenizer


def load_encoder(transformers: Any, place: str | Path) -> tuple[Any, Any]:
    """A tokeniser and its encoder, loaded without running any code of the model's."""
    tokenizer = load_tokenizer(transformers, place)
    # Its own report lists the unused head that most checkpoints have, which looks like a failure.
    transformers.logging.set_verbosity_error()
    encoder, report = transformers.AutoModel.from_pretrained(
        place,
        trust_remote_code=False,
        weights_only=True,
        attn_implementation=None,  # The model's configuration could name code to download.
        output_loading_info=True,
    )
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        logger.warning("%s lacks weights such as %s, which are left random.", place, missing[0])
    return tokenizer, encoder


def activation(name: str) -> nn.Module:
    """The activation that a model's settings name."""
    for kind in (nn.Identity, nn.Tanh, nn.Sigmoid, nn.ReLU, nn.GELU):
        if kind.__name__.lower() == name.lower():
            return kind()
    raise ValueError(f"its activation {name} is not supported")


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """Average ``[texts, positions, width]`` over the positions that are not padding."""
    return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)
