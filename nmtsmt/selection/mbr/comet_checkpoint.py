"""Reads COMET's own files: ``hparams.yaml``, and ``checkpoints/model.ckpt`` below it."""

import pickle
import re
import zipfile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from nmtsmt.core.folders import names_a_path, require_inside
from nmtsmt.core.yaml_text import read_yaml
from nmtsmt.selection import pretrained
from nmtsmt.selection.mbr.comet_model import Estimator, LayerMix, linear, sparsemax
from nmtsmt.selection.mbr.sentences import SentenceEncoder

_CHECKPOINT = "checkpoints/model.ckpt"
_REMEDY = f"Give a folder with hparams.yaml and {_CHECKPOINT}, as comet:FOLDER."
_SUPPORTED = {
    "class_identifier": ["regression_metric"],
    "encoder_model": ["XLM-RoBERTa"],
    "pool": ["avg"],
    "layer_transformation": ["softmax", "sparsemax", "sparsemax_patch"],
}
# What unbabel-comet assumes where a model is silent.
_DEFAULTS = {
    "encoder_model": "XLM-RoBERTa",
    "pretrained_model": "xlm-roberta-large",
    "pool": "avg",
    "layer": "mix",
    "layer_transformation": "softmax",
    "layer_norm": True,
    "activations": "Tanh",
    "final_activation": None,
}


def load_comet(model: str, device: torch.device) -> tuple[SentenceEncoder, Estimator]:
    """Load a model from its folder, its checkpoint file or its name on the hub."""
    transformers = pretrained.import_transformers("COMET")
    folder, settings, state = _open(model)
    # The checkpoint has the encoder's weights, but not its sizes or its tokeniser.
    encoder_name = str(settings["pretrained_model"])
    location = folder / encoder_name if (folder / encoder_name).is_dir() else encoder_name
    with pretrained.loading(
        encoder_name,
        "COMET needs this encoder's config.json and tokeniser. "
        "Set pretrained_model in hparams.yaml to a folder that has them.",
    ):
        config = transformers.XLMRobertaConfig.from_pretrained(location)
        config._attn_implementation = None  # The file's choice can name code to download.
        tokenizer = pretrained.load_tokenizer(transformers, location)
    with pretrained.loading(model, _REMEDY):
        encoder = transformers.XLMRobertaModel(config, add_pooling_layer=False)
        _fill(encoder, state)
        weights = _layer_weights(settings, state, config.num_hidden_layers + 1)
        mix = LayerMix(encoder, weights, settings["layer"] == "mix" and settings["layer_norm"])
        estimator = _estimator(settings, state, config.hidden_size)
    max_tokens = config.max_position_embeddings - 4
    return SentenceEncoder(tokenizer, max_tokens, mix.to(device).eval(), device), estimator.to(
        device
    )


def check_self_contained(model: str) -> None:
    """Stop if the encoder that a model names is a folder outside its own."""
    folder, settings, _ = _open(model)
    if names_a_path(name := str(settings["pretrained_model"])):
        require_inside(folder, folder / name, folder / "hparams.yaml")


class _State(dict[str, Tensor]):
    def __missing__(self, key: str) -> Tensor:
        raise ValueError(f"the checkpoint lacks {key}")


def _open(model: str) -> tuple[Path, dict[str, Any], _State]:
    with pretrained.loading(model, _REMEDY):
        file = Path(model).expanduser().absolute()
        if not file.is_file():
            file = pretrained.model_folder(model, ["hparams.yaml", _CHECKPOINT]) / _CHECKPOINT
        folder = file.parent.parent
        return folder, *_read(folder / "hparams.yaml", file)


def _read(settings_file: Path, file: Path) -> tuple[dict[str, Any], _State]:
    written = read_yaml(settings_file)
    try:
        checkpoint = torch.load(file, "cpu", weights_only=True, mmap=zipfile.is_zipfile(file))
    except pickle.UnpicklingError:
        raise ValueError(f"{file.name} is not a file of tensors and plain values only") from None
    if "state_dict" not in checkpoint:
        raise ValueError(f"{file.name} has no state_dict")
    settings = {**_DEFAULTS, **checkpoint.get("hyper_parameters", {}), **written}
    for key, choices in _SUPPORTED.items():
        if settings.get(key) not in choices:
            raise ValueError(f"its {key} is {settings.get(key)}, not {' or '.join(choices)}")
    return settings, _State({key: value.float() for key, value in checkpoint["state_dict"].items()})


def _fill(encoder: nn.Module, state: _State) -> None:
    tensors = {}
    for name, empty in encoder.state_dict().items():
        tensors[name] = state[f"encoder.model.{name}"]
        if tensors[name].shape != empty.shape:
            raise ValueError(
                f"{name} has the shape {list(tensors[name].shape)}, "
                f"but {list(empty.shape)} by its pretrained_model"
            )
    for name in state:
        if name.startswith("encoder.model.encoder.") and name.split(".", 2)[2] not in tensors:
            raise ValueError(f"its pretrained_model has no place for {name}")
    encoder.load_state_dict(tensors, assign=True)


def _layer_weights(settings: dict[str, Any], state: _State, layers: int) -> list[float]:
    if settings["layer"] != "mix":
        if settings["layer"] not in range(layers):
            raise ValueError(f"its encoder has no layer {settings['layer']}")
        return [float(layer == settings["layer"]) for layer in range(layers)]
    raw = torch.cat([state[f"layerwise_attention.scalar_parameters.{n}"] for n in range(layers)])
    # "sparsemax_patch" marks models that were in fact trained with softmax.
    shares = sparsemax(raw) if settings["layer_transformation"] == "sparsemax" else raw.softmax(0)
    return (state["layerwise_attention.gamma"] * shares).tolist()


def _estimator(settings: dict[str, Any], state: _State, width: int) -> Estimator:
    matches = (re.fullmatch(r"estimator\.ff\.(\d+)\.weight", name) for name in state)
    first = state["estimator.ff.0.weight"]
    rest, inputs = nn.Sequential(), 6 * width
    for number in sorted(int(match[1]) for match in matches if match):
        weight, bias = (state[f"estimator.ff.{number}.{part}"] for part in ("weight", "bias"))
        if weight.shape[1] != inputs:
            raise ValueError(f"estimator.ff.{number} has {weight.shape[1]} inputs, not {inputs}")
        inputs = weight.shape[0]
        if number:
            rest.extend([pretrained.activation(settings["activations"]), linear(weight, bias)])
    if inputs != 1:
        raise ValueError(f"its estimator has {inputs} outputs, not 1")
    rest.append(pretrained.activation(settings["final_activation"] or "Identity"))
    return Estimator(first, state["estimator.ff.0.bias"], rest)
