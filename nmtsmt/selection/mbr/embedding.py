"""The cosine of two sentence embeddings, times 100."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nmtsmt.core.folders import require_inside
from nmtsmt.core.json_text import read_json
from nmtsmt.selection import pretrained
from nmtsmt.selection.mbr.sentences import SentenceEncoder
from nmtsmt.selection.mbr.utility import Batch, Utility, UtilitySettings

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# The encoder's own weights are left to transformers, which fetches just one format of them.
_DESCRIPTION_FILES = ("modules.json", "sentence_bert_config.json", "*_Pooling/*", "*_Dense/*")
_POOLING_NAMES = {"mean_tokens": "mean", "cls_token": "cls"}


class EmbeddingUtility(Utility):
    """Reads a sentence-transformers model; any other encoder is averaged over its tokens."""

    ignores = ("tokenize",)

    def __init__(self, settings: UtilitySettings) -> None:
        super().__init__(settings)
        transformers = pretrained.import_transformers("The embedding utility")
        device = pretrained.set_up(settings.device, settings.threads)
        name = settings.model or DEFAULT_MODEL
        remedy = "Name an encoder's folder or its id on the Hugging Face hub, as embedding:MODEL."
        with pretrained.loading(name, remedy):
            folder = pretrained.model_folder(name, _DESCRIPTION_FILES)
            self._pooling, self._head = _read_modules(folder)
            location = folder if Path(name).expanduser() == folder else name
            tokenizer, self._model = pretrained.load_encoder(transformers, location)
            limits = _read_json(folder / "sentence_bert_config.json", {})
            # RoBERTa's positions start at 2.
            positions = getattr(self._model.config, "max_position_embeddings", 514) - 2
            max_tokens = limits.get("max_seq_length") or min(tokenizer.model_max_length, positions)
            self._model.float().to(device).eval()
            self._head.to(device)
            self._encoder = SentenceEncoder(
                tokenizer, max_tokens, self._embed, device, lower=bool(limits.get("do_lower_case"))
            )
            self._encoder.encode(["."])  # a model that is no text encoder fails here

    def _embed(self, ids: Tensor, mask: Tensor) -> Tensor:
        states = self._model(input_ids=ids, attention_mask=mask).last_hidden_state
        pooled = states[:, 0] if self._pooling == "cls" else pretrained.masked_mean(states, mask)
        return nn.functional.normalize(self._head(pooled), dim=1)

    def pairwise(
        self, hypotheses: Sequence[str], references: Sequence[str], source: str | None
    ) -> np.ndarray:
        vectors = self._encoder.encode([*hypotheses, *references]).cpu().double().numpy()
        return 100 * vectors[: len(hypotheses)] @ vectors[len(hypotheses) :].T

    def expected(self, batch: Batch) -> np.ndarray:
        """Exact in linear time: a sum of cosines is one product with the sum of unit vectors."""
        votes = batch.votes
        encoded, _ = self._encoder.encode_batch(batch, with_sources=False)
        vectors = encoded.cpu().double().numpy()
        own = (vectors * vectors).sum(axis=1)
        others = (vectors * votes.sum_of_others(votes.weights[:, None] * vectors)).sum(axis=1)
        return 100 * votes.means(others, own, self.settings.include_self)


def _read_json(path: Path, default: Any = None) -> Any:
    if default is not None and not path.exists():
        return default
    return read_json(path, remedy="Copy or download the model again.")


def _read_modules(folder: Path) -> tuple[str, nn.Sequential]:
    """The pooling, and the layers after it, that sentence-transformers' modules.json lists."""
    pooling, head = "mean", nn.Sequential()
    for module in _read_json(folder / "modules.json", []):
        kind = module["type"].rpartition(".")[2]
        place = require_inside(folder, folder / module.get("path", ""), folder / "modules.json")
        if kind == "Pooling":
            pooling = _read_pooling(_read_json(place / "config.json"))
        elif kind == "Dense":
            head.extend(_read_dense(place))
        elif kind not in ("Transformer", "Normalize"):
            raise ValueError(f"its module {kind} is not supported")
    return pooling, head


def _read_pooling(config: dict[str, Any]) -> str:
    prefix = "pooling_mode_"
    flags = [key.removeprefix(prefix) for key in config if key.startswith(prefix) and config[key]]
    mode = config.get("pooling_mode") or "+".join(_POOLING_NAMES.get(flag, flag) for flag in flags)
    if mode not in ("mean", "cls"):
        raise ValueError(f"its pooling is {mode}, and only mean and cls are supported")
    return mode


def _read_dense(folder: Path) -> nn.Sequential:
    from safetensors.torch import load_file

    config = _read_json(folder / "config.json")
    if (folder / "model.safetensors").exists():
        state = load_file(folder / "model.safetensors")
    else:
        state = torch.load(folder / "pytorch_model.bin", map_location="cpu", weights_only=True)
    linear = nn.Linear(config["in_features"], config["out_features"], config["bias"])
    linear.load_state_dict({key.removeprefix("linear."): value for key, value in state.items()})
    activation = config["activation_function"].rpartition(".")[2]
    return nn.Sequential(linear, pretrained.activation(activation))
