"""A trained model with its vocabularies: tokenised text in, scores out."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event
from typing import Any, Self

import numpy as np
import torch
import yaml

from nmtsmt.core.errors import InputError
from nmtsmt.core.folders import require_inside
from nmtsmt.core.lines import StrPath
from nmtsmt.core.listing import check_files
from nmtsmt.core.progress import Progress
from nmtsmt.core.yaml_text import read_yaml
from nmtsmt.nmt.npz import read_npz
from nmtsmt.nmt.runtime import choose_device
from nmtsmt.nmt.scoring import score_lists
from nmtsmt.nmt.settings import Device
from nmtsmt.nmt.transformer import Transformer
from nmtsmt.nmt.vocabulary import Segmenter, Vocabulary, check_codes
from nmtsmt.nmt.workers import count_workers, map_batches

logger = logging.getLogger(__name__)

MODEL_FILE, VOCABULARY_FILE, CODES_FILE = "model.npz", "vocab.yml", "bpe.codes"
MAX_SOURCE_SUBWORDS = 500
_CPU_GROUP_TOKENS, _CUDA_GROUP_TOKENS = 4_000, 30_000


@dataclass(frozen=True, eq=False)
class NmtModel:
    """A Transformer that reads and writes tokenised text in normal order, whatever its own."""

    network: Transformer
    source: Segmenter
    target: Segmenter

    @classmethod
    def load(cls, path: StrPath, device: Device = "auto") -> Self:
        """Load a model folder, or an .npz file with its vocabulary beside it."""
        file = Path(path, MODEL_FILE) if Path(path).is_dir() else Path(path)
        check_files(file.parent)
        architecture, arrays = read_npz(file)
        options = _marian_options(file)
        if options.get("right-left"):
            architecture = replace(architecture, right_to_left=True)
        paths = _vocabulary_paths(file, options, Path(path).is_dir())
        codes = file.with_name(CODES_FILE)
        segmenters = {
            name: Segmenter(Vocabulary.load(name), codes if codes.exists() else None)
            for name in dict.fromkeys(paths)
        }
        check_codes(segmenters[paths[0]].vocabulary, codes)
        sizes, sides = (architecture.source_size, architecture.target_size), []
        for name, size in zip(paths, sizes, strict=True):
            if (entries := len(segmenters[name].vocabulary)) < size:
                raise InputError(
                    f"it has {entries} entries, and {file} needs {size}",
                    path=name,
                    remedy="Give the vocabulary that the model was trained with.",
                )
            # Marian's dim-vocabs keeps only the first entries of a longer vocabulary.
            sides.append(segmenters[name].limited(size))
        place = choose_device(device)
        weights = {name: torch.tensor(array, device=place) for name, array in arrays.items()}
        return cls(Transformer(architecture, weights), *sides)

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
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each hypothesis' natural-log probability and subword count, the end symbol included.

        ``first_id`` is the number of lines before these, for warnings.
        """
        if len(sources) != len(hypothesis_lists):
            raise InputError(f"{len(sources)} sources have {len(hypothesis_lists)} candidate lists")
        offsets = np.cumsum([0, *map(len, hypothesis_lists)])
        scores, counts = np.zeros(offsets[-1]), np.zeros(offsets[-1], np.int64)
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
            return score_lists(self.network, [encoded[i] for i in group], list(group.values()))

        workers = count_workers(self.network.device, threads)
        with map_batches(work, groups, workers, threads) as results:
            for group, found in zip(groups, results, strict=True):
                rows = np.concatenate([np.arange(offsets[i], offsets[i + 1]) for i in group])
                scores[rows] = found
                counts[rows] = [len(target) for targets in group.values() for target in targets]
                progress.advance(len(group))
        return scores, counts


def model_files(path: StrPath) -> tuple[dict[str, Path], dict[str, Any]]:
    """For a copy that stands alone: the files by their new names, and its ``model.npz.yml``."""
    file = Path(path, MODEL_FILE) if Path(path).is_dir() else Path(path)
    options = _marian_options(file)
    source, target = _vocabulary_paths(file, options, Path(path).is_dir())
    vocabularies = {f"source{source.suffix}": source, f"target{target.suffix}": target}
    codes = file.with_name(CODES_FILE)
    files = {MODEL_FILE: file, **vocabularies, **({CODES_FILE: codes} if codes.exists() else {})}
    return files, {"vocabs": list(vocabularies), "right-left": bool(options.get("right-left"))}


def _marian_options(file: Path) -> dict[str, Any]:
    """The options that Marian writes beside a model; its .npz names no vocabulary or direction."""
    options: dict[str, Any] = {}
    for path in (file.with_name(file.name + suffix) for suffix in (".yml", ".decoder.yml")):
        if path.exists():
            try:
                options |= read_yaml(path)
            except (yaml.YAMLError, TypeError, ValueError):
                raise InputError("is not a YAML map of Marian options", path=path) from None
    return options


def _vocabulary_paths(file: Path, options: dict[str, Any], in_folder: bool) -> list[Path]:
    """A model folder must hold its own. Marian leaves those of a bare file anywhere."""
    joint = file.with_name(VOCABULARY_FILE)
    if joint.exists():
        return [joint, joint]
    match options.get("vocabs"):
        case [str(source), str(target)]:
            # A folder that was moved has its files beside the model, whatever Marian recorded.
            folder = file.parent
            beside = [folder / Path(name).name for name in (source, target)]
            if all(map(Path.is_file, beside)):
                return beside
            named = [folder / source, folder / target]
            return [require_inside(folder, path, file) for path in named] if in_folder else named
    raise InputError(
        "the model has no vocabulary",
        path=file,
        remedy=f"Put {VOCABULARY_FILE} beside it, or Marian's {file.name}.decoder.yml.",
    )
