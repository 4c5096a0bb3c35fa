"""A model that Marian runs: the files and the interface of ``NmtModel``."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError, ProgramError
from nmtsmt.core.lines import StrPath, read_lines
from nmtsmt.core.output import write_lines
from nmtsmt.nmt.layout import MODEL_FILE
from nmtsmt.nmt.lengths import LONGEST
from nmtsmt.nmt.marian.program import device_options, find_marian, run_marian, uses_gpu
from nmtsmt.nmt.model import NmtModel
from nmtsmt.nmt.npz import write_npz
from nmtsmt.nmt.settings import Device
from nmtsmt.nmt.vocabulary import Vocabulary

logger = logging.getLogger(__name__)

VOCABULARIES = ("source.yml", "target.yml")
_BATCH_TOKENS, _CPU_LINES, _GPU_LINES = 8000, 16, 64


def spell(vocabulary: Vocabulary, ids: Iterable[int]) -> str:
    """A line as Marian reads it: subwords in normal order, without the end symbol."""
    return " ".join([vocabulary.tokens[index] for index in ids])


class MarianModel:
    """Marian takes any of its options from a model file, also names that it gives to the shell.

    So it gets a copy that holds only the weights and the options that we have read and checked.
    """

    def __init__(self, model: NmtModel, device: Device = "auto") -> None:
        find_marian()
        architecture = model.network.architecture
        if (architecture.norm_epsilon, architecture.position_shift) != (1e-6, 1):
            raise InputError(
                "Marian lacks this model's positions or normalisation", remedy="Use torch."
            )
        self.checked = model
        self.gpu = uses_gpu(device)
        self._copy = TemporaryDirectory(prefix="nmtsmt-marian-")
        self.folder = Path(self._copy.name)
        weights = {name: weight.cpu().numpy() for name, weight in model.network.weights.items()}
        write_npz(self.folder / MODEL_FILE, architecture, weights)
        for name, side in zip(VOCABULARIES, (model.source, model.target), strict=True):
            side.vocabulary.save(self.folder / name)

    @classmethod
    def load(cls, path: StrPath, device: Device = "auto", languages: str | None = None) -> Self:
        """Load a model folder, or an .npz file with its vocabulary beside it."""
        return cls(NmtModel.load(path, "cpu", languages), device)

    @property
    def view(self) -> str:
        """As ``NmtModel.view``."""
        return self.checked.view

    def source_lines(self, sources: Sequence[str], first_id: int) -> list[str]:
        """Each source's subwords, cropped as for the built-in engine."""
        model = self.checked
        encoded = model.source_ids(sources, first_id)
        return [spell(model.source.vocabulary, model.ordered(ids[:-1])) for ids in encoded]

    def score(
        self, sources: Sequence[str], lists: Sequence[Sequence[str]], *, threads: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each hypothesis' natural-log probability and subword count, the end symbol included."""
        if len(sources) != len(lists):
            raise InputError(f"{len(sources)} sources have {len(lists)} candidate lists")
        lines = zip(self.source_lines(sources, 0), lists, strict=True)
        pairs = [
            (source, self._target_ids(text, number))
            for number, (source, texts) in enumerate(lines, 1)
            for text in texts
        ]
        counts = np.array([len(ids) + 1 for _, ids in pairs], np.int64)
        if not pairs:
            return np.zeros(0), counts
        longest = max(int(counts.max()), *(source.count(" ") + 2 for source, _ in pairs))
        options = {
            "model": MODEL_FILE,
            "vocabs": VOCABULARIES,
            "train-sets": ("source", "target"),
            "max-length": LONGEST + 1,
            "max-length-crop": True,
            "mini-batch": min(_GPU_LINES if self.gpu else _CPU_LINES, _BATCH_TOKENS // longest),
            "maxi-batch": 100,
            "maxi-batch-sort": "trg",
            "log-level": "warn",
            **device_options(self.gpu, threads or available_cpus()),
        }
        vocabulary = self.checked.target.vocabulary
        with linked({MODEL_FILE: self}) as folder:
            write_lines(folder / "source", (source for source, _ in pairs))
            write_lines(folder / "target", (spell(vocabulary, ids) for _, ids in pairs))
            run_marian("score", options, folder, stdout=folder / "out", expect_lines=len(pairs))
            try:
                return np.array([float(v) for v in read_lines(folder / "out", "utf-8")]), counts
            except ValueError as error:
                raise ProgramError(
                    f"Marian wrote something other than a score ({error})."
                ) from None

    def _target_ids(self, text: str, number: int) -> list[int]:
        ids = self.checked.target.encode(text)
        if len(ids) > LONGEST:
            logger.warning(
                "A translation of line %d has %d subwords; Marian scores only the first %d",
                *(number, len(ids), LONGEST),
            )
        return ids[:LONGEST]


@contextmanager
def linked(models: Mapping[str, MarianModel]) -> Iterator[Path]:
    """A folder to run Marian in: the models under these names, and the first one's vocabularies."""
    with TemporaryDirectory(prefix="nmtsmt-marian-") as folder:
        for name, model in models.items():
            Path(folder, name).symlink_to(model.folder / MODEL_FILE)
        for name in VOCABULARIES:
            Path(folder, name).symlink_to(next(iter(models.values())).folder / name)
        yield Path(folder)
