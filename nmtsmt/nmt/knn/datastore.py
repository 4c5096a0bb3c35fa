"""A folder of keys and tokens: building it, and searching it without reading it into memory."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nmtsmt.core.errors import InputError, UnusedOptionError, require
from nmtsmt.core.folders import check_entries
from nmtsmt.core.lines import StrPath
from nmtsmt.core.listing import check_files
from nmtsmt.core.manifest import read_manifest, write_manifest
from nmtsmt.core.progress import Progress
from nmtsmt.nmt.corpus import Batch, Corpus
from nmtsmt.nmt.knn.settings import IndexSettings, Vote
from nmtsmt.nmt.model import MAX_SOURCE_SUBWORDS, NmtModel
from nmtsmt.nmt.runtime import computing
from nmtsmt.nmt.scoring import Revise
from nmtsmt.nmt.search import Adjust

MANIFEST, _INDEX_FILE, _TOKENS_FILE = "datastore.json", "keys.faiss", "tokens.npy"
KIND, FILES = "datastore", (MANIFEST, _INDEX_FILE, _TOKENS_FILE)
_FORMAT, _VERSION = "nmtsmt-datastore", 1
_KEYS_PER_CENTROID = 40
_KEYS_FOR_CODES = 16_384
_BATCH_TOKENS = 4000


def _faiss(threads: int) -> ModuleType:
    faiss = require("faiss", extra="wmt23", purpose="kNN-MT")
    faiss.omp_set_num_threads(threads)
    return faiss


@contextmanager
def shuffled_batches(
    model: NmtModel, pair: tuple[StrPath, StrPath]
) -> Iterator[tuple[Iterator[Batch], int]]:
    """Tokenised files as batches in a fixed random order, and their number of target tokens."""
    with TemporaryDirectory() as scratch:
        corpus = Corpus(
            [pair],
            (model.source, model.target),
            Path(scratch, "ids"),
            max_length=MAX_SOURCE_SUBWORDS,
            right_to_left=model.right_to_left,
        )
        plan = corpus.plan(_BATCH_TOKENS, np.random.default_rng(0))
        batches = (corpus.batch(pairs).to(model.network.device) for pairs in plan)
        yield batches, int(corpus.lengths[:, 1].sum())


@torch.inference_mode()
def force(model: NmtModel, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """For each target token: its key, the state that predicts it, and its id."""
    network, real = model.network, batch.target_mask
    keys: list[Tensor] = []
    memory = network.encode(batch.sources, batch.source_mask)
    states = network.force(memory, batch.targets, keys.append)
    return keys[0][real], states[real], batch.targets[real]


def build_datastore(
    model: NmtModel,
    pair: tuple[StrPath, StrPath],
    folder: Path,
    settings: IndexSettings | None = None,
    threads: int = 1,
    *,
    index_options: Sequence[str] = (),
) -> None:
    """Store each target token of two tokenised files under the model's state before it.

    Only the keys that train the index are held whole. The others are compressed as they come.
    ``index_options`` are those that the user gave for compressing, and an exact store refuses.
    """
    faiss, settings = _faiss(threads), settings or IndexSettings()
    with computing(threads), shuffled_batches(model, pair) as (batches, size):
        tokens = np.lib.format.open_memmap(folder / _TOKENS_FILE, "w+", np.int32, (size,))
        progress = Progress("Building the datastore", size)

        def keys() -> Iterator[np.ndarray]:
            done = 0
            for batch in batches:
                vectors, _, ids = force(model, batch)
                order = ids.argsort(stable=True)  # In their own order, the tokens are the text.
                vectors, ids = vectors[order], ids[order]
                tokens[done : done + len(ids)] = ids.cpu().numpy()
                done += len(ids)
                progress.advance(len(ids))
                yield vectors.cpu().numpy()

        stream, width = keys(), model.network.architecture.settings.width
        if exact := size <= settings.exact_up_to:
            for option in index_options:
                reason = f"on a store of {size:,} tokens, which is searched exactly"
                raise UnusedOptionError(option, reason, "Leave it out, or lower --exact-up-to.")
            index = faiss.IndexFlatL2(width)
        else:
            centroids = min(settings.centroids, size // _KEYS_PER_CENTROID)
            index = _compressing_index(faiss, width, centroids, settings)
            sample = _take(stream, max(_KEYS_FOR_CODES, _KEYS_PER_CENTROID * centroids))
            index.train(sample)
            stream = chain([sample], stream)
        for part in stream:
            index.add(part)
        tokens.flush()
        faiss.write_index(index, str(folder / _INDEX_FILE))
        content = {"model": _fingerprint(model), "entries": size, "exact": exact}
        write_manifest(folder / MANIFEST, _FORMAT, _VERSION, content)


def _compressing_index(faiss: Any, width: int, centroids: int, settings: IndexSettings) -> Any:
    codes = settings.codes
    if width % codes:
        raise InputError(
            f"{codes} subvectors do not divide the model's width of {width}",
            remedy="Choose a number that does.",
        )
    rotation = faiss.OPQMatrix(width, settings.subvectors)
    # FAISS's own 50 rounds on 65,536 keys take minutes, however small the store is.
    rotation.niter, rotation.niter_pq_0, rotation.max_train_points = 8, 10, _KEYS_FOR_CODES
    kind = faiss.IndexIVFPQ if settings.bits == 8 else faiss.IndexIVFPQFastScan
    cells = kind(faiss.IndexFlatL2(width), width, centroids, codes, settings.bits)
    cells.by_residual = True
    cells.pq.cp.max_points_per_centroid = _KEYS_FOR_CODES >> settings.bits
    cells.nprobe = min(settings.probes, centroids)
    return faiss.IndexPreTransform(rotation, cells)


def _is_self_contained(faiss: Any, index: Any) -> bool:
    """Other kinds of index can keep their keys in a file that they name."""
    if not isinstance(index, faiss.IndexPreTransform):
        return isinstance(index, faiss.IndexFlatL2)
    cells = faiss.downcast_index(index.index)
    kinds = {
        faiss.IndexIVFPQ: faiss.ArrayInvertedLists,
        faiss.IndexIVFPQFastScan: faiss.BlockInvertedLists,
    }
    return (
        type(cells) in kinds
        and isinstance(faiss.downcast_index(cells.quantizer), faiss.IndexFlatL2)
        and isinstance(faiss.downcast_InvertedLists(cells.invlists), kinds[type(cells)])
    )


def _take(stream: Iterator[np.ndarray], rows: int) -> np.ndarray:
    parts = []
    for part in stream:
        parts.append(part)
        if (rows := rows - len(part)) <= 0:
            break
    return np.concatenate(parts)


def _fingerprint(model: NmtModel) -> str:
    digest = hashlib.sha256()
    for _, weight in sorted(model.network.weights.items()):
        digest.update(weight.cpu().numpy().tobytes())
    return digest.hexdigest()


class Datastore:
    """The store that ``model`` made. In an ensemble, that model must come first."""

    def __init__(self, folder: StrPath, model: NmtModel, threads: int = 1) -> None:
        faiss, folder = _faiss(threads), Path(folder)
        check_files(folder, KIND)
        manifest = read_manifest(folder / MANIFEST, _FORMAT, _VERSION)
        check_entries(folder)
        if manifest.get("model") != _fingerprint(model):
            raise InputError(
                "its keys come from another model",
                path=folder,
                remedy="Name the model that built it first, or build it again.",
            )
        self._damaged = InputError(
            "the datastore is damaged", path=folder, remedy="Build it again."
        )
        self._vocabulary = len(model.target.vocabulary)
        try:
            flags = faiss.IO_FLAG_MMAP_IFC | faiss.IO_FLAG_READ_ONLY
            self._index = faiss.read_index(str(folder / _INDEX_FILE), flags)
            self._tokens = np.lib.format.open_memmap(folder / _TOKENS_FILE, "r")
        except (RuntimeError, OSError, ValueError, MemoryError):
            raise self._damaged from None
        width = model.network.architecture.settings.width
        found = (self._index.d, self._tokens.dtype, self._tokens.shape)
        wanted = (width, np.dtype(np.int32), (self._index.ntotal,))
        if found != wanted or not self._index.ntotal or not _is_self_contained(faiss, self._index):
            raise self._damaged

    def neighbours(self, queries: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Each query's nearest squared distances, and their tokens.

        Where the visited cells hold too few keys, the last distances are infinite.
        """
        distances, rows = self._index.search(queries.cpu().numpy(), min(count, len(self._tokens)))
        distances[rows < 0] = np.inf
        # Checked as they are met: a check of all would read the whole store.
        if rows.min() < -1 or rows.max() >= len(self._tokens):
            raise self._damaged
        tokens = np.array(self._tokens[rows], np.int64)
        if tokens.min() < 0 or tokens.max() >= self._vocabulary:
            raise self._damaged
        device = queries.device
        return torch.from_numpy(distances).to(device), torch.from_numpy(tokens).to(device)

    def adjust(self, vote: Vote) -> Adjust:
        """The ``adjust`` argument of ``beam_search`` and ``sample``."""
        return partial(self._interpolate, vote)

    def revise(self, vote: Vote) -> Revise:
        """The ``revise`` argument of ``NmtModel.score``."""
        return partial(self._revised, vote)

    def _revised(
        self, vote: Vote, modelled: Tensor, queries: Tensor, rows: Tensor, tokens: Tensor
    ) -> Tensor:
        distances, found = self.neighbours(queries, vote.neighbours)
        shares = neighbour_shares(distances, vote.temperature)[rows]
        masses = (shares * (found[rows] == tokens[:, None])).sum(1)
        own = modelled + math.log1p(-vote.weight) * distances[rows, 0].isfinite()
        return torch.logaddexp(own, (vote.weight * masses).log())

    def _interpolate(self, vote: Vote, table: Tensor, queries: Tensor) -> Tensor:
        distances, tokens = self.neighbours(queries, vote.neighbours)
        shares = neighbour_shares(distances, vote.temperature)
        masses = torch.zeros_like(table).scatter_add_(1, tokens, shares).gather(1, tokens)
        # A query without neighbours keeps the model's probabilities.
        table = table + math.log1p(-vote.weight) * distances[:, :1].isfinite()
        mixed = torch.logaddexp(table.gather(1, tokens), (vote.weight * masses).log())
        return table.scatter_(1, tokens, mixed)


def neighbour_shares(distances: Tensor, temperature: float) -> Tensor:
    """Each neighbour's weight: the softmax of the negative distances."""
    return (-distances / temperature).softmax(1).nan_to_num(0)
