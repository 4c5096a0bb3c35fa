"""Training and tuning with mgiza, lmplz, Moses' scripts, its decoder and kbmira."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import ArrayLike

from nmtsmt.core.lines import open_bytes, read_lines
from nmtsmt.core.manifest import write_manifest
from nmtsmt.core.nbest import NBest
from nmtsmt.core.output import write_lines
from nmtsmt.core.ownership import FolderClaim
from nmtsmt.moses_wrappers.installation import KBMIRA, Moses, find_moses
from nmtsmt.moses_wrappers.kbmira import run_kbmira
from nmtsmt.moses_wrappers.lmplz import run_build_binary, run_lmplz
from nmtsmt.moses_wrappers.mgiza import MAX_TOKENS, run_mgiza
from nmtsmt.moses_wrappers.operations import run_generate_sequences
from nmtsmt.moses_wrappers.training import run_training
from nmtsmt.moses_wrappers.workspace import scratch_folder
from nmtsmt.smt.alignment._symmetrize import grow_diag_final_and
from nmtsmt.smt.alignment.giza import read_a3
from nmtsmt.smt.alignment.pairs import alignable_pairs
from nmtsmt.smt.ini import NGRAM_MODELS, Feature, MosesIni, read_ini, write_ini
from nmtsmt.smt.model_files import is_kenlm_binary, stored_file
from nmtsmt.smt.moses_decoder import MosesDecoder, filter_model
from nmtsmt.smt.phrases.operations import linked_pairs
from nmtsmt.smt.settings import MOSES_FOLDER, AlignmentSettings, TrainingSettings
from nmtsmt.smt.tune import tune_smt
from nmtsmt.smt.tune_settings import TuningSettings
from nmtsmt.tuning import OPTIMIZERS, Problem

_MANIFEST = "moses.json"
_KBMIRA = "moses-kbmira"


@dataclass(frozen=True)
class MosesEngine:
    """The steps of an ``Engine``, run by the original programs."""

    moses: Moses

    def align(
        self,
        source: Path,
        target: Path,
        out: Path,
        settings: AlignmentSettings,
        seed: int,
        threads: int,
    ) -> None:
        """Align with mgiza, which takes no seed. A blank or over-long pair gets no links."""
        lengths: list[Sequence[int] | None] = []
        with scratch_folder(out.parent) as folder:
            pairs = _usable_pairs(source, target, settings, lengths)
            picks = zip(*map(read_a3, run_mgiza(self.moses, pairs, folder, threads)), strict=True)
            write_lines(out, (_links(next(picks), sizes) if sizes else "" for sizes in lengths))

    def train_lm(
        self, texts: Sequence[Path], out: Path, order: int, threads: int, buffer_mib: int
    ) -> None:
        """Estimate with lmplz, which chooses its own number of threads."""
        run_lmplz(self.moses, chain.from_iterable(map(read_lines, texts)), out, order, buffer_mib)

    def write_tables(
        self,
        source: Path,
        target: Path,
        alignment: Path,
        out: Path,
        settings: TrainingSettings,
        threads: int,
    ) -> None:
        """Extract and score with train-model.perl."""
        run_training(
            self.moses,
            source,
            target,
            alignment,
            out,
            max_phrase_length=settings.max_phrase_length,
            reordering=settings.reordering_type.removesuffix("-allff"),
            buffer_mib=settings.buffer_mib,
            threads=threads,
        )

    def train_osm(
        self,
        source: Path,
        target: Path,
        alignment: Path,
        out: Path,
        settings: TrainingSettings,
        threads: int,
    ) -> None:
        """Estimate with generateSequences and lmplz, as OSM-Train.perl does."""
        with scratch_folder(out.parent) as folder:
            pairs = linked_pairs(source, target, alignment)
            lines = read_lines(run_generate_sequences(self.moses, pairs, folder), "utf-8")
            run_lmplz(self.moses, lines, out, settings.osm_order, settings.buffer_mib, prune=True)

    def tune(
        self,
        ini_path: Path,
        source: Path,
        reference: Path,
        out: Path,
        settings: TuningSettings,
        seed: int,
        threads: int,
    ) -> None:
        """Moses decodes. Its kbmira optimises BLEU; other optimisers and metrics are built in."""
        if (settings.optimizer, settings.metric) == ("kbmira", "bleu"):
            OPTIMIZERS.register(_KBMIRA)(_MosesKbMira)
            settings = settings.model_copy(update={"optimizer": _KBMIRA})
        path = ini_path.parent / MOSES_FOLDER / "moses.ini"
        with TemporaryDirectory(prefix="filtered-") as folder:
            longest = settings.search.max_phrase_length
            filtered = filter_model(read_ini(path), read_lines(source), longest, Path(folder))

            def decode(ini: MosesIni, sentences: Sequence[str]) -> NBest:
                decoder = MosesDecoder(self.moses, filtered.with_weights(ini.weights))
                return decoder.decode(sentences, settings.search, settings.nbest, threads=threads)

            tune_smt(path, source, reference, out, settings, seed, threads, decode=decode)

    def export(self, ini: MosesIni, model: Path) -> None:
        """Copy a model into the folder ``model``, so that Moses will decode it."""
        with FolderClaim(model / MOSES_FOLDER, "model", ["moses.ini"]).draft() as folder:
            write_ini(folder / "moses.ini", ini.with_files(partial(self._copy, folder)))
            # With this, what is decoded from the folder is done again under another Moses.
            content = {"build": self.moses.build}
            write_manifest(folder / _MANIFEST, "nmtsmt-for-moses", 1, content)

    def _copy(self, folder: Path, feature: Feature, number: int) -> Path:
        original = stored_file(feature)
        packing = original.suffix if original.suffix in (".gz", ".xz") else ""
        if feature.kind not in NGRAM_MODELS:
            suffix = original.suffix if feature.compact else packing
            return shutil.copyfile(original, folder / f"table{number}{suffix}")
        binary = folder / f"lm{number}.kenlm"
        if is_kenlm_binary(feature):
            return shutil.copyfile(original, binary)
        with scratch_folder(folder) as scratch:
            if packing:  # Not every build of KenLM can decompress.
                with open_bytes(original) as stream, (scratch / "arpa").open("wb") as plain:
                    shutil.copyfileobj(stream, plain)
            run_build_binary(self.moses, scratch / "arpa" if packing else original, binary)
        return binary


class _MosesKbMira:
    def optimize(
        self, problem: Problem, start: ArrayLike | None = None, *, seed: int = 0, threads: int = 1
    ) -> np.ndarray:
        arrays = (problem.offsets, problem.features, problem.statistics)
        return run_kbmira(find_moses([KBMIRA]), *arrays, problem.start(start), seed)


def _usable_pairs(
    source: Path, target: Path, settings: AlignmentSettings, lengths: list[Sequence[int] | None]
) -> Iterator[list[list[str]]]:
    """Yield the pairs that mgiza can align; ``lengths`` gets their sizes, and None for others."""
    for sides in alignable_pairs(source, target, MAX_TOKENS):
        lengths.append(tuple(map(len, sides)) if sides else None)
        if sides:
            yield [[settings.form(word) for word in words] for words in sides]


def _links(picks: Sequence[list[int]], sizes: Sequence[int]) -> str:
    """mgiza drops the end of a side that is over nine times as long as the other."""
    source, target = (
        [*side, *[0] * (size - len(side))] for side, size in zip(picks, sizes, strict=True)
    )
    return grow_diag_final_and(target, source)
