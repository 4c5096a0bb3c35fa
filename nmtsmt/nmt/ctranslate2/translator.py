"""A converted model in CTranslate2, and batches for it."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import numpy as np
import torch

from nmtsmt.core.errors import GpuMemoryError, MissingDependencyError, is_gpu_full, require
from nmtsmt.core.progress import Progress
from nmtsmt.nmt.corpus import split_by_tokens
from nmtsmt.nmt.lengths import USUAL_FACTOR
from nmtsmt.nmt.settings import Device

logger = logging.getLogger(__name__)

# Source subwords times beam in one batch.
_CPU_BATCH, _CUDA_BATCH = 4_000, 50_000


def find_ctranslate2() -> ModuleType:
    """The package, or a message that says how to get it."""
    return require("ctranslate2", extra="ctranslate2", purpose="The engine ctranslate2")


class ConvertedModel:
    """``convert`` writes the model into a folder, which lasts as long as this object.

    It runs on torch's ``device`` if CTranslate2 can, and otherwise on the CPU unless ``cuda`` was
    ``asked`` for.
    """

    def __init__(
        self,
        convert: Callable[[Path], None],
        device: torch.device,
        asked: Device = "auto",
        compute_type: str = "float32",
    ) -> None:
        package = find_ctranslate2()
        self._folder = TemporaryDirectory(prefix="nmtsmt-ctranslate2-")
        convert(Path(self._folder.name))
        load = partial(package.Translator, self._folder.name, compute_type=compute_type)
        self._load = lru_cache(maxsize=1)(load)
        self._device = device.type
        if self._device == "cuda" and (fault := self._gpu_fault()):
            cause = f"CTranslate2 cannot use the GPU that torch uses ({fault})"
            remedy = "Install the CUDA libraries that it was built for, or use the engine torch"
            if asked == "cuda":
                raise MissingDependencyError(f"{cause}. {remedy}.")
            logger.warning("%s, so it searches on the CPU. %s", cause, remedy)
            self._device = "cpu"

    def _gpu_fault(self) -> str | None:
        """It looks for its own version of cuBLAS only at the first product, so one is tried."""
        if not find_ctranslate2().get_cuda_device_count():
            return "it finds none"
        try:
            self._translator(1).translate_batch([[""]], beam_size=1, max_decoding_length=1)
        except (RuntimeError, ValueError) as error:
            if is_gpu_full(str(error)):
                raise GpuMemoryError from None
            self._load.cache_clear()
            return str(error)
        return None

    def _translator(self, workers: int) -> Any:
        return self._load(self._device, inter_threads=workers, intra_threads=1)

    def search(
        self,
        sources: Mapping[int, list[str]],
        beam: int,
        longest: int,
        threads: int | None,
        prefix: list[str] | None = None,
        factor: int = USUAL_FACTOR,
        **options: Any,
    ) -> Iterator[tuple[int, Any]]:
        """Each source's key and result. Translations have at most ``longest`` subwords.

        Nor do they have more than ``factor`` times those of their batch's longest source.
        """
        workers = 1 if self._device == "cuda" else threads or torch.get_num_threads()
        translator = self._translator(workers)
        keys = sorted(sources, key=lambda key: len(sources[key]))
        costs = np.array([len(sources[key]) * max(beam, 2) for key in keys], np.int64)
        limit = _CUDA_BATCH if self._device == "cuda" else _CPU_BATCH
        parts = split_by_tokens(costs, min(limit, int(costs.sum()) // workers + 1))
        progress = Progress("Translating with CTranslate2", len(keys))
        # Only a few batches wait at a time, since none can be taken back at Ctrl-C.
        waiting: deque[list[tuple[int, Any]]] = deque()
        while parts or waiting:
            if parts and len(waiting) < 2 * workers:
                batch = keys[parts.pop()]
                steps = min(factor * len(sources[batch[-1]]), longest) + len(prefix or ())
                results = translator.translate_batch(
                    [sources[key] for key in batch],
                    [prefix] * len(batch) if prefix else None,
                    beam_size=beam,
                    num_hypotheses=beam,
                    max_input_length=0,
                    max_decoding_length=steps,
                    asynchronous=True,
                    **options,
                )
                waiting.append(list(zip(batch, results, strict=True)))
            else:
                yield from ((key, future.result()) for key, future in waiting[0])
                progress.advance(len(waiting.popleft()))
