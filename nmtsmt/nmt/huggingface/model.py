"""A pretrained translation model with its own tokeniser: raw text in, scores out."""

import logging
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath
from nmtsmt.nmt.corpus import split_by_tokens
from nmtsmt.nmt.huggingface.languages import Direction, saved_languages, set_direction
from nmtsmt.nmt.huggingface.loading import load_pretrained
from nmtsmt.nmt.model import MAX_SOURCE_SUBWORDS
from nmtsmt.nmt.runtime import choose_device, computing
from nmtsmt.nmt.settings import Device

logger = logging.getLogger(__name__)

_MAX_POSITIONS = 3 * MAX_SOURCE_SUBWORDS
# A batch is bounded by its tokens, and by its logits if the vocabulary is large.
_BATCH_TOKENS, _BATCH_LOGITS = 4000, 1 << 26


class HuggingFaceModel:
    """A model such as OPUS-MT, NLLB, mBART-50 or MADLAD-400, set up for one pair of languages."""

    def __init__(self, network: Any, tokenizer: Any, direction: Direction) -> None:
        self.network = network
        self.tokenizer = tokenizer
        self.direction = direction
        self.prompt: list[int] = [network.generation_config.decoder_start_token_id]
        """What the decoder is given before a translation's first subword."""
        if network.config.model_type == "mbart":  # As in its training, whatever is configured.
            self.prompt = [tokenizer.eos_token_id]
        if direction.target_tag is not None:
            self.prompt.append(direction.target_tag)
        positions = getattr(network.config, "max_position_embeddings", _MAX_POSITIONS)
        self.max_source: int = min(MAX_SOURCE_SUBWORDS, positions)
        self.max_target: int = positions - len(self.prompt)

    @classmethod
    def load(cls, model: StrPath, languages: str | None = None, device: Device = "auto") -> Self:
        """Load a folder or a name on the Hub. ``languages`` is ``SRC-TGT``."""
        torch_device = choose_device(device)
        network, tokenizer = load_pretrained(model)
        languages = languages or saved_languages(model)
        direction = set_direction(network.config, tokenizer, languages, str(model))
        return cls(network.to(torch_device), tokenizer, direction)

    def warn_if_unused(self, languages: str | None, name: StrPath) -> None:
        """Warn if ``--lang`` is given for a model that has no language tags."""
        if languages and not self.direction.source_prefix and self.direction.target_tag is None:
            logger.warning("--lang has no effect on %s, which has no language tags", name)

    def reset_generation_config(self, **options: Any) -> None:
        """Replace the model's own penalties and limits, so that only ``options`` shape a search."""
        self.network.generation_config = type(self.network.generation_config)(
            decoder_start_token_id=self.prompt[0],
            eos_token_id=self.tokenizer.eos_token_id,
            pad_token_id=self.tokenizer.pad_token_id,
            **options,
        )

    def source_ids(self, sources: Sequence[str], first_id: int = 0) -> list[list[int]]:
        """Each source as the network reads it: tagged, cropped and with the end symbol."""
        encoded = []
        for number, line in enumerate(sources, first_id + 1):
            ids = self.tokenizer(self.direction.source_prefix + line)["input_ids"]
            if len(ids) > self.max_source:
                logger.warning(
                    "Line %d has %d subwords; the neural model reads only the first %d",
                    *(number, len(ids), self.max_source),
                )
                ids = [*ids[: self.max_source - 1], ids[-1]]
            encoded.append(ids)
        return encoded

    def padded(self, lines: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """Ids [lines, length] on the network's device, and a mask that is 1 at each token."""
        width, pad = max(map(len, lines)), self.tokenizer.pad_token_id
        ids = [[*line, *[pad] * (width - len(line))] for line in lines]
        mask = [[1] * len(line) + [0] * (width - len(line)) for line in lines]
        device = self.network.device
        return torch.tensor(ids, device=device), torch.tensor(mask, device=device)

    def score(
        self, sources: Sequence[str], lists: Sequence[Sequence[str]], *, threads: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each hypothesis' natural-log probability and subword count, the end symbol included."""
        if len(sources) != len(lists):
            raise InputError(f"{len(sources)} sources have {len(lists)} candidate lists")
        with computing(threads):
            return self.score_encoded(self.source_ids(sources), lists, 0)

    @torch.inference_mode()
    def score_encoded(
        self, sources: Sequence[list[int]], lists: Sequence[Sequence[str]], first_id: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """As ``score``, for what ``source_ids`` gave. ``first_id`` lines come before these."""
        owners = np.repeat(np.arange(len(lists)), [len(texts) for texts in lists]).astype(int)
        targets = [
            self._target_ids(text, number)
            for number, texts in enumerate(lists, first_id + 1)
            for text in texts
        ]
        counts = np.array([len(ids) for ids in targets], np.int64)
        # One width for all of a source's rows keeps them together, so it is seldom encoded twice.
        widths = np.array([len(ids) for ids in sources], np.int64)
        np.maximum.at(widths, owners, counts + len(self.prompt))
        order = widths[owners].argsort(kind="stable")
        tokens = min(_BATCH_TOKENS, _BATCH_LOGITS // self.network.config.vocab_size)
        scores = np.zeros(len(targets))
        for part in split_by_tokens(widths[owners[order]], tokens):
            rows = order[part]
            distinct, inverse = np.unique(owners[rows], return_inverse=True)
            found = self.log_probabilities(
                [sources[index] for index in distinct], inverse, [targets[row] for row in rows]
            )
            scores[rows] = found.cpu().numpy()
        return scores, counts

    def _target_ids(self, text: str, number: int) -> list[int]:
        ids = self.tokenizer(text_target=text, add_special_tokens=False)["input_ids"]
        if len(ids) > self.max_target:
            logger.warning(
                "A translation of line %d has %d subwords; only the first %d are scored",
                *(number, len(ids), self.max_target),
            )
        return [*ids[: self.max_target], self.tokenizer.eos_token_id]

    def log_probabilities(
        self, sources: list[list[int]], owners: np.ndarray, targets: list[list[int]]
    ) -> Tensor:
        """The log probability of each target, given the source that ``owners`` names for it."""
        ids, mask = self.padded(sources)
        encoded = self.network.get_encoder()(input_ids=ids, attention_mask=mask)
        rows = torch.as_tensor(owners, device=ids.device)
        previous, _ = self.padded([[*self.prompt, *target[:-1]] for target in targets])
        logits = self.network(
            encoder_outputs=type(encoded)(last_hidden_state=encoded.last_hidden_state[rows]),
            attention_mask=mask[rows],
            decoder_input_ids=previous,
            use_cache=False,
        ).logits[:, len(self.prompt) - 1 :]
        logits = logits.float()
        labels, present = self.padded(targets)
        chosen = logits.gather(2, labels[:, :, None])[:, :, 0] - logits.logsumexp(2)
        return chosen.masked_fill(present == 0, 0).sum(1)
