"""MetricX-24 (Juraska et al., 2024): an mT5 whose first output logit is a number of errors."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from nmtsmt.core.errors import InputError, require
from nmtsmt.core.folders import stays_inside
from nmtsmt.core.json_text import read_json
from nmtsmt.selection import pretrained
from nmtsmt.selection.qe.base import JointModel, Pair, QeModel
from nmtsmt.selection.tensor_files import Tensors, fill, read_tensors

CONFIG = "config.json"

_PIECES, _PIECES_FROM = "spiece.model", "google/mt5-xl"
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_SHAPE = (
    *("vocab_size", "d_model", "d_kv", "d_ff", "num_layers", "num_decoder_layers", "num_heads"),
    *("relative_attention_num_buckets", "relative_attention_max_distance"),
    *("layer_norm_epsilon", "feed_forward_proj"),
)
_SCORE_TOKEN = 250089
_WORST = 25
# It was trained on 1,536 tokens, and is run without the last, which is the end symbol.
_MAX_TOKENS = 1535
_REMEDY = "Give a MetricX-24 model, such as google/metricx-24-hybrid-large-v2p6."


class _Network(nn.Module):
    """One step of the decoder, and the one row of the output layer that is read."""

    def __init__(self, mt5: nn.Module, output: Tensor) -> None:
        super().__init__()
        self.mt5, self.output = mt5, nn.Parameter(output)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        start = torch.zeros_like(ids[:, :1])
        states = self.mt5(ids, mask, decoder_input_ids=start, use_cache=False).last_hidden_state
        return 0 - (states[:, 0] @ self.output).clamp(0, _WORST)


class MetricX(JointModel):
    """Its error score, negated."""

    def __init__(self, network: nn.Module, tokenizer: Any, device: torch.device) -> None:
        super().__init__(network.to(device).eval(), _MAX_TOKENS, 0, device)
        self._tokenizer = tokenizer

    def _tokenize(self, pairs: Sequence[Pair]) -> list[list[int]]:
        texts = [f"source: {source} candidate: {text}" for source, text in pairs]
        return [encoding.ids for encoding in self._tokenizer.encode_batch(texts)]


def check(folder: Path, label: str) -> None:
    """Stop at any other model. This reads none of its weights."""
    config = _config(folder)
    if "MT5ForRegression" not in (config.get("architectures") or ()):
        cause = f"is not a QE model: its {CONFIG} does not name MT5ForRegression"
        raise InputError(cause, path=label, remedy=_REMEDY)
    # Nothing but its name tells it from MetricX-24. The hub's cache has that two folders up.
    place = folder.resolve()
    names = [(place.parents[1] if place.parent.name == "snapshots" else place).name]
    if re.search(r"(?i)metricx.?23", " ".join([*names, str(config.get("_name_or_path"))])):
        cause = "is MetricX-23, which needs references or, as QE, reads its input in another form"
        raise InputError(cause, path=label, remedy=_REMEDY)


def download_weights(name: str) -> None:
    """Complete the hub's copy of a model, in one of the formats."""
    for weights in map(Path, _WEIGHTS):
        folder = pretrained.download(name, [_PIECES, f"{weights.stem}*{weights.suffix}*"])
        if any(folder.glob(f"{weights}*")):
            return


def files(folder: Path) -> dict[str, Path]:
    """What a copy needs to load offline, by its place there."""
    index, shards = _weight_files(folder)
    own = {name: folder / name for name in (CONFIG, *index, *shards)}
    return own | {_PIECES: _pieces(folder)}


def load(folder: Path, device: torch.device) -> QeModel:
    """The model in a folder."""
    transformers = pretrained.import_transformers("MetricX")
    tokenizer, written = _tokenizer(_pieces(folder)), _config(folder)
    state: dict[str, Tensor] = {}
    for name in _weight_files(folder)[1]:
        state |= read_tensors(folder / name)
    # transformers' own loader would tie the output layer to the embeddings, which MetricX does not.
    config = transformers.MT5Config(**{key: written[key] for key in _SHAPE if key in written})
    mt5 = pretrained.without_weights(transformers.MT5Model, config)
    tensors = Tensors(state)
    for stack in ("encoder", "decoder"):
        state[f"{stack}.embed_tokens.weight"] = tensors.stored("shared.weight")
    mt5.set_input_embeddings(mt5.shared)
    fill(mt5, tensors, "", CONFIG)
    outputs = tensors.stored("lm_head.weight")
    if outputs.shape != mt5.shared.weight.shape or tokenizer.get_vocab_size() > len(outputs):
        raise ValueError(f"lm_head.weight, {_PIECES} and {CONFIG} do not fit each other")
    scale = config.d_model**-0.5 if written.get("tie_word_embeddings") else 1
    return MetricX(_Network(mt5, outputs[_SCORE_TOKEN].float() * scale), tokenizer, device)


def _config(folder: Path) -> dict[str, Any]:
    if not isinstance(config := read_json(folder / CONFIG, remedy=_REMEDY), dict):
        raise ValueError(f"its {CONFIG} is not a JSON object")
    return config


def _weight_files(folder: Path) -> tuple[list[str], list[str]]:
    """The names of the index, if the weights are in several files, and of those files."""
    for name in _WEIGHTS:
        if (folder / name).is_file():
            return [], [name]
        if (index := folder / f"{name}.index.json").is_file():
            shards = sorted(set(read_json(index, remedy=_REMEDY)["weight_map"].values()))
            for shard in (shard for shard in shards if not stays_inside(shard)):
                cause = f"the path {shard} leaves the model folder"
                raise InputError(cause, path=index, remedy="Download the model again.")
            return [index.name], shards
    raise ValueError(f"it has no {' or '.join(_WEIGHTS)}")


def _pieces(folder: Path) -> Path:
    """MetricX is published without its tokeniser, which is mT5's."""
    if (folder / _PIECES).is_file():
        return folder / _PIECES
    remedy = f"MetricX needs its {_PIECES}. To work offline, put that file in the model's folder."
    with pretrained.loading(_PIECES_FROM, remedy):
        return pretrained.download(_PIECES_FROM, [_PIECES]) / _PIECES


def _tokenizer(file: Path) -> Any:
    """mT5's tokeniser as transformers 4.30 builds it, which MetricX's code requires.

    Later versions drop a space at the end, and SentencePiece spells unknown characters as bytes.
    """
    needs = {"extra": "hf", "purpose": "MetricX"}
    require("google.protobuf", **needs)
    tokenizers = require("tokenizers", **needs)
    model = require("sentencepiece.sentencepiece_model_pb2", **needs).ModelProto()
    with pretrained.loading(file, f"Copy {_PIECES} from {_PIECES_FROM} again."):
        model.ParseFromString(file.read_bytes())
        pieces = [(piece.piece, piece.score) for piece in model.pieces]
        built = tokenizers.Tokenizer(tokenizers.models.Unigram(pieces, model.trainer_spec.unk_id))
        steps = [tokenizers.normalizers.Replace(tokenizers.Regex(" {2,}"), " ")]
        if characters := model.normalizer_spec.precompiled_charsmap:
            steps.insert(0, tokenizers.normalizers.Precompiled(characters))
    built.normalizer = tokenizers.normalizers.Sequence(steps)
    built.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    built.add_special_tokens(["<pad>", "</s>", "<unk>"])
    return built
