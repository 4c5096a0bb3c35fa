"""Marian's model files: named arrays, with the configuration as YAML bytes among them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import ValidationError

from nmtsmt.core.errors import InputError
from nmtsmt.core.output import atomic_path
from nmtsmt.core.yaml_text import parse_yaml
from nmtsmt.nmt.architecture import MARIAN_NAMES, UNTIED_OUTPUT, Architecture
from nmtsmt.nmt.settings import ModelSettings

_CONFIGURATION = "special:model.yml"
_FORMAT_VERSION = 1
# Marian's options that change the network, each with the one value that is implemented.
_FIXED: dict[str, Any] = {
    "type": "transformer",
    "transformer-ffn-depth": 2,
    "transformer-decoder-autoreg": "self-attention",
    "transformer-no-projection": False,
    "transformer-tied-layers": [],
    "transformer-train-position-embeddings": False,
}
_REMEDY = "Give the .npz file of a Transformer that Marian or nmtsmt trained."


def write_npz(path: Path, architecture: Architecture, weights: Mapping[str, np.ndarray]) -> None:
    """Write a model; equal weights give equal bytes."""
    pre = architecture.pre_norm
    configuration = {
        **_FIXED,
        **architecture.marian_options(),
        "transformer-preprocess": "n" if pre else "",
        "transformer-postprocess": "da" if pre else "dan",
        "transformer-postprocess-emb": "d",
        "transformer-postprocess-top": "n" if pre and architecture.top_norm else "",
        "nmtsmt-format": _FORMAT_VERSION,
        "nmtsmt-norm-epsilon": architecture.norm_epsilon,
        "nmtsmt-position-shift": architecture.position_shift,
    }
    text = yaml.safe_dump(configuration).encode() + b"\0"
    arrays: dict[str, Any] = {**weights, _CONFIGURATION: np.frombuffer(text, np.int8)}
    with atomic_path(path) as temporary, temporary.open("wb") as stream:
        np.savez(stream, **arrays)


def read_npz(path: Path) -> tuple[Architecture, dict[str, np.ndarray]]:
    """Read a model, checking its weights against its configuration."""
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
            arrays = {name: np.asarray(archive[name]) for name in archive.files}
        text = arrays.pop(_CONFIGURATION).tobytes().rstrip(b"\0")
        architecture = _architecture(dict(parse_yaml(text, path)), path)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})", path=path, remedy=_REMEDY) from None
    except KeyError as error:
        raise InputError(f"it lacks {error.args[0]}", path=path, remedy=_REMEDY) from None
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"unsupported {' '.join(map(str, fault['loc'])) or 'shape'} ({fault['msg']})"
        raise InputError(cause, path=path, remedy=_REMEDY) from None
    except InputError:
        raise
    except Exception:  # The readers of zip, npy and YAML raise a dozen unrelated classes.
        raise InputError("is not a whole model file", path=path, remedy=_REMEDY) from None
    if architecture.settings.encoder_layers + architecture.settings.decoder_layers > len(arrays):
        raise InputError("it has more layers than weights", path=path, remedy=_REMEDY)
    if (older := UNTIED_OUTPUT.removesuffix("t")) in arrays:
        arrays[UNTIED_OUTPUT] = arrays[older].T
    weights = {}
    for name, shape in architecture.shapes().items():
        if name not in arrays or arrays[name].shape != shape or arrays[name].dtype.kind != "f":
            raise InputError(f"it has no {name} of shape {shape}", path=path, remedy=_REMEDY)
        weights[name] = np.ascontiguousarray(arrays[name], np.float32)
        if not np.isfinite(weights[name]).all():
            raise InputError(f"{name} is not finite", path=path, remedy="Train the model again.")
    return architecture, weights


def _architecture(configuration: dict[str, Any], path: Path) -> Architecture:
    if (version := configuration.get("nmtsmt-format", 1)) > _FORMAT_VERSION:
        raise InputError(f"it has format version {version}", path=path, remedy="Upgrade nmtsmt.")
    for key, value in _FIXED.items():
        if configuration.get(key, value) != value:
            raise InputError(
                f"{key}: {configuration[key]} is not supported", path=path, remedy=_REMEDY
            )
    # Each letter is a step: d(ropout), a(dd), n(ormalise). Dropout does not matter here.
    defaults = {
        "preprocess": "",
        "postprocess": "dan",
        "postprocess-emb": "",
        "postprocess-top": "",
    }
    steps = tuple(
        str(configuration.get(f"transformer-{key}", default) or "").replace("d", "")
        for key, default in defaults.items()
    )
    if steps not in (("", "an", "", ""), ("n", "a", "", ""), ("n", "a", "", "n")):
        found = ", ".join(f"{key} {step!r}" for key, step in zip(defaults, steps, strict=True))
        raise InputError(f"it is neither post-norm nor pre-norm ({found})", path=path)
    everything = configuration.get("tied-embeddings-all")
    source = everything or configuration.get("tied-embeddings-src")
    target = everything or configuration.get("tied-embeddings")
    values = {
        name: configuration[key] for name, key in MARIAN_NAMES.items() if key in configuration
    }
    values["norm"] = "pre" if steps[0] else "post"
    values["tying"] = ("all" if target else "source") if source else "target" if target else "none"
    source_size, target_size = map(int, configuration["dim-vocabs"])
    return Architecture(
        ModelSettings(**values),
        source_size,
        target_size,
        right_to_left=bool(configuration.get("right-left")),
        top_norm=not steps[0] or bool(steps[3]),
        norm_epsilon=float(configuration.get("nmtsmt-norm-epsilon", 1e-6)),
        position_shift=int(configuration.get("nmtsmt-position-shift", 1)),
    )
