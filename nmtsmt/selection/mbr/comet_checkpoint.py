"""Reads COMET's own files: ``hparams.yaml``, and ``checkpoints/model.ckpt`` below it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import nn

from nmtsmt.core.errors import InputError
from nmtsmt.core.folders import names_a_path, require_inside
from nmtsmt.core.yaml_text import read_yaml
from nmtsmt.selection import pretrained
from nmtsmt.selection.mbr.comet_model import Estimator, LayerMix, linear, sparsemax
from nmtsmt.selection.mbr.sentences import SentenceEncoder
from nmtsmt.selection.tensor_files import Tensors, fill, read_tensors

SETTINGS, CHECKPOINT = "hparams.yaml", "checkpoints/model.ckpt"
REGRESSION, REFERENCELESS = "regression_metric", "referenceless_regression_metric"
UNIFIED = "unified_metric"

_REMEDY = f"Give a folder with {SETTINGS} and {CHECKPOINT}, as comet:FOLDER."
_ENCODERS = {"XLM-RoBERTa": "XLMRobertaModel", "XLM-RoBERTa-XL": "XLMRobertaXLModel"}
_SUPPORTED = {
    "encoder_model": list(_ENCODERS),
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
_UNIFIED_DEFAULTS = {
    "pretrained_model": "microsoft/infoxlm-large",
    "layer_transformation": "sparsemax",
    "sent_layer": "mix",
}


def read_settings(folder: Path) -> dict[str, Any]:
    """The content of ``hparams.yaml``."""
    if not isinstance(written := read_yaml(folder / SETTINGS), dict):
        raise ValueError(f"its {SETTINGS} holds no settings")
    return written


def needs_reference(settings: Mapping[str, Any]) -> bool:
    """Whether a model cannot score from the source alone."""
    kind = settings.get("class_identifier")
    return kind in (REGRESSION, "ranking_metric") or "src" not in _inputs(settings)


def _inputs(settings: Mapping[str, Any]) -> Sequence[str]:
    return settings.get("input_segments") or ("mt", "src", "ref")


class Checkpoint:
    """The settings and weights of a model of one of these ``kinds``. A fault is a ValueError."""

    def __init__(self, folder: Path, file: Path, kinds: Sequence[str]) -> None:
        self.folder, written = folder, read_settings(folder)
        self.kind = _chosen(written, "class_identifier", kinds)
        if "state_dict" not in (content := read_tensors(file)):
            raise ValueError(f"{file.name} has no state_dict")
        self._state = Tensors(content["state_dict"])
        defaults = _DEFAULTS | (_UNIFIED_DEFAULTS if self.kind == UNIFIED else {})
        self._settings = settings = {**defaults, **content.get("hyper_parameters", {}), **written}
        if self.kind == UNIFIED:  # It reads the first token of sent_layer, whatever these two say.
            settings |= {"layer": settings["sent_layer"], "pool": "avg"}
        for key, choices in _SUPPORTED.items():
            _chosen(settings, key, choices)
        self.encoder_name = str(settings["pretrained_model"])
        """The checkpoint has the encoder's weights, but this has its sizes and its tokeniser."""

    @property
    def encoder_place(self) -> Path | str:
        """A folder, or a name on the hub."""
        inner = self.folder / self.encoder_name
        return inner if inner.is_dir() else self.encoder_name

    def loading_encoder(self) -> AbstractContextManager[None]:
        """Report a failure to get the encoder's files."""
        return pretrained.loading(
            self.encoder_name,
            "COMET needs this encoder's config.json and tokeniser. "
            f"Set pretrained_model in {SETTINGS} to a folder within the model's that has them.",
        )

    @cached_property
    def _encoder_parts(self) -> tuple[Any, Any, Any]:
        """The encoder's class, configuration and tokeniser."""
        transformers = pretrained.import_transformers("COMET")
        network = getattr(transformers, _ENCODERS[self._settings["encoder_model"]])
        with self.loading_encoder():
            config = network.config_class.from_pretrained(self.encoder_place)
            config._attn_implementation = None  # The file's choice can name code to download.
            tokenizer = pretrained.load_tokenizer(transformers, self.encoder_place)
            tokenizer.pad_token_id = config.pad_token_id  # XLM-R XL's tokeniser names none.
        return network, config, tokenizer

    def encoder(self, device: torch.device) -> SentenceEncoder:
        """All that comes before the estimator."""
        network, config, tokenizer = self._encoder_parts
        encoder = pretrained.without_weights(network, config, add_pooling_layer=False)
        fill(encoder, self._state, "encoder.model.", "pretrained_model")
        mix = LayerMix(
            encoder,
            self._layer_weights(config.num_hidden_layers + 1),
            self._settings["layer"] == "mix" and self._settings["layer_norm"],
            tokenizer.pad_token_id,
            first_token=self.kind == UNIFIED,
        )
        max_tokens = config.max_position_embeddings - 4
        return SentenceEncoder(tokenizer, max_tokens, mix.to(device).eval(), device)

    def _layer_weights(self, layers: int) -> list[float]:
        settings, state = self._settings, self._state
        if settings["layer"] != "mix":
            if settings["layer"] not in range(layers):
                raise ValueError(f"its encoder has no layer {settings['layer']}")
            return [float(layer == settings["layer"]) for layer in range(layers)]
        raw = torch.cat(
            [state[f"layerwise_attention.scalar_parameters.{n}"] for n in range(layers)]
        )
        # "sparsemax_patch" marks models that were in fact trained with softmax.
        shares = (
            sparsemax(raw) if settings["layer_transformation"] == "sparsemax" else raw.softmax(0)
        )
        return (state["layerwise_attention.gamma"] * shares).tolist()

    def feed_forward(self, vectors: int) -> nn.Sequential:
        """The estimator, whose input is so many of the encoder's vectors."""
        settings, state = self._settings, self._state
        matches = (re.fullmatch(r"estimator\.ff\.(\d+)\.weight", name) for name in state)
        layers, inputs = nn.Sequential(), vectors * self._encoder_parts[1].hidden_size
        for number in sorted({0, *(int(match[1]) for match in matches if match)}):
            weight, bias = (state[f"estimator.ff.{number}.{part}"] for part in ("weight", "bias"))
            if weight.shape[1] != inputs:
                raise ValueError(
                    f"estimator.ff.{number} has {weight.shape[1]} inputs, not {inputs}"
                )
            inputs = weight.shape[0]
            if number:
                layers.append(pretrained.activation(settings["activations"]))
            layers.append(linear(weight, bias))
        if inputs != 1:
            raise ValueError(f"its estimator has {inputs} outputs, not 1")
        return layers.append(pretrained.activation(settings["final_activation"] or "Identity"))


def _chosen(settings: Mapping[str, Any], key: str, choices: Sequence[str]) -> str:
    if settings.get(key) not in choices:
        raise ValueError(f"its {key} is {settings.get(key)}, not {' or '.join(choices)}")
    return settings[key]


def load_comet(model: str, device: torch.device) -> tuple[SentenceEncoder, Estimator]:
    """Load a model that takes references, from its folder, its checkpoint or its hub name."""
    pretrained.import_transformers("COMET")
    with pretrained.loading(model, _REMEDY):
        checkpoint = _with_references(model)
        encoder, layers = checkpoint.encoder(device), checkpoint.feed_forward(6)
        first: Any = layers[0]
        return encoder, Estimator(first.weight.data, first.bias.data, layers[1:]).to(device)


def check_self_contained(model: str) -> None:
    """Stop if the encoder that such a model names is a folder outside its own."""
    with pretrained.loading(model, _REMEDY):
        checkpoint = _with_references(model)
    folder, name = checkpoint.folder, checkpoint.encoder_name
    if names_a_path(name):
        require_inside(folder, folder / name, folder / SETTINGS)


def _with_references(model: str) -> Checkpoint:
    """A model of the wrong kind is refused before its weights are downloaded."""
    file = Path(model).expanduser().absolute()
    folder = file.parent.parent if file.is_file() else pretrained.model_folder(model, [SETTINGS])
    as_feature = "serves as the feature QE"
    if not (folder / SETTINGS).is_file():
        remedy = f"{_REMEDY} MetricX-24 {as_feature}."
        raise InputError(f"is not a COMET model: it has no {SETTINGS}", path=model, remedy=remedy)
    written = read_settings(folder)
    if written.get("class_identifier") == REFERENCELESS or "ref" not in _inputs(written):
        remedy = f"Give one that does, such as Unbabel/wmt22-comet-da. This one {as_feature}."
        raise InputError("is a model that reads no references", path=model, remedy=remedy)
    if not file.is_file():
        file = pretrained.model_folder(model, [CHECKPOINT]) / CHECKPOINT
    return Checkpoint(folder, file, [REGRESSION])
