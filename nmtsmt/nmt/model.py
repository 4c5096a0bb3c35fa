"""A trained model with its vocabularies: text in, scores out."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event
from typing import Any, Self

import numpy as np
import torch

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath
from nmtsmt.core.listing import check_files
from nmtsmt.core.progress import Progress
from nmtsmt.nmt.layout import CODES_FILE as CODES_FILE
from nmtsmt.nmt.layout import VOCABULARY_FILE as VOCABULARY_FILE
from nmtsmt.nmt.layout import Layout, find_weights
from nmtsmt.nmt.npz import read_npz
from nmtsmt.nmt.pieces import check_not_pieces, load_segmenters
from nmtsmt.nmt.runtime import choose_device
from nmtsmt.nmt.scoring import Revise, score_lists
from nmtsmt.nmt.settings import Device
from nmtsmt.nmt.transformer import Transformer
from nmtsmt.nmt.vocabulary import Segmenter, Segmenting, Vocabulary, check_codes
from nmtsmt.nmt.workers import count_workers, map_batches

logger = logging.getLogger(__name__)

MAX_SOURCE_SUBWORDS = 500
_CPU_GROUP_TOKENS, _CUDA_GROUP_TOKENS = 4_000, 30_000


@dataclass(frozen=True, eq=False)
class NmtModel:
    """A Transformer that reads and writes text in normal order, whatever its own.

    The text is tokenised, or raw if the model has SentencePiece models: see ``view``.
    """

    network: Transformer
    source: Segmenting
    target: Segmenting

    @classmethod
    def load(cls, path: StrPath, device: Device = "auto", languages: str | None = None) -> Self:
        """Load a model folder, or an .npz file with its vocabulary beside it.

        ``languages`` is ``SRC-TGT``, for a model that has a tag for each target language.
        """
        file = find_weights(path)
        check_files(file.parent)
        architecture, arrays = read_npz(file)
        layout = Layout.find(path)
        if layout.right_to_left:
            architecture = replace(architecture, right_to_left=True)
        sizes = (architecture.source_size, architecture.target_size)
        sides: Sequence[Segmenting]
        if layout.piece_models:
            sides = load_segmenters(layout, sizes, languages or layout.languages)
        else:
            sides = _word_segmenters(layout, sizes)
        place = choose_device(device)
        weights = {name: torch.tensor(array, device=place) for name, array in arrays.items()}
        return cls(Transformer(architecture, weights), *sides)

    @property
    def view(self) -> str:
        """The text that it reads and writes: ``raw`` or ``words``."""
        return self.source.view

    @property
    def right_to_left(self) -> bool:
        """Whether the network reads and writes from the last subword to the first."""
        return self.network.architecture.right_to_left

    def source_ids(self, sources: Sequence[str], first_id: int = 0) -> list[list[int]]:
        """Each source as the network reads it: cropped, in its order, with the end symbol."""
        encoded = []
        for number, line in enumerate(sources, first_id + 1):
            ids = self.source.encode(line)
            if len(ids) > MAX_SOURCE_SUBWORDS:
                logger.warning(
                    "Line %d has %d subwords; the neural model reads only the first %d",
                    *(number, len(ids), MAX_SOURCE_SUBWORDS),
                )
            encoded.append([*self.ordered(ids[:MAX_SOURCE_SUBWORDS]), self.source.vocabulary.end])
        return encoded

    def ordered(self, ids: list[int]) -> list[int]:
        """Ids turned from normal order into the network's, or back."""
        return ids[::-1] if self.right_to_left else ids

    def score(
        self,
        sources: Sequence[str],
        hypothesis_lists: Sequence[Sequence[str]],
        *,
        threads: int | None = None,
        first_id: int = 0,
        revise: Revise | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each hypothesis' natural-log probability and subword count, the end symbol included.

        ``first_id`` is the number of lines before these, for warnings. With ``revise``, each
        hypothesis has two log probabilities: the model's own, and the revised one.
        """
        if len(sources) != len(hypothesis_lists):
            raise InputError(f"{len(sources)} sources have {len(hypothesis_lists)} candidate lists")
        offsets = np.cumsum([0, *map(len, hypothesis_lists)])
        counts = np.zeros(offsets[-1], np.int64)
        scores = np.zeros((len(counts), 2) if revise else len(counts))
        encoded, end = self.source_ids(sources, first_id), self.target.vocabulary.end
        order = sorted(np.flatnonzero(np.diff(offsets)).tolist(), key=lambda i: len(encoded[i]))
        progress = Progress("Scoring with a neural model", len(order))
        limit = _CUDA_GROUP_TOKENS if self.network.device.type == "cuda" else _CPU_GROUP_TOKENS
        groups: list[dict[int, list[list[int]]]] = []
        tokens = limit
        for index in order:
            if tokens >= limit:
                groups.append({})
                tokens = 0
            texts = hypothesis_lists[index]
            ids = {text: [*self.ordered(self.target.encode(text)), end] for text in set(texts)}
            groups[-1][index] = [ids[text] for text in texts]
            tokens += len(encoded[index]) + sum(map(len, ids.values()))

        def work(group: dict[int, list[list[int]]], _: Event) -> np.ndarray:
            lists = list(group.values())
            return score_lists(self.network, [encoded[i] for i in group], lists, revise)

        workers = 1 if revise else count_workers(self.network.device, threads)
        with map_batches(work, groups, workers, threads) as results:
            for group, found in zip(groups, results, strict=True):
                rows = np.concatenate([np.arange(offsets[i], offsets[i + 1]) for i in group])
                scores[rows] = found
                counts[rows] = [len(target) for targets in group.values() for target in targets]
                progress.advance(len(group))
        return scores, counts


def model_files(path: StrPath) -> tuple[dict[str, Path], dict[str, Any]]:
    """For a copy that stands alone: the files by their new names, and its ``model.npz.yml``."""
    return Layout.find(path).standing_alone()


def _word_segmenters(layout: Layout, sizes: Sequence[int]) -> list[Segmenter]:
    vocabularies = {path: Vocabulary.load(path) for path in dict.fromkeys(layout.vocabularies)}
    source = vocabularies[layout.vocabularies[0]]
    check_codes(source, layout.codes)
    if layout.is_release:
        check_not_pieces(source, layout.weights)
    codes = layout.codes if layout.codes.exists() else None
    sides = list(zip(layout.vocabularies, sizes, strict=True))
    made = {
        (path, size): Segmenter(vocabularies[path].limited(size, path, layout.weights), codes)
        for path, size in dict.fromkeys(sides)
    }
    return [made[side] for side in sides]
