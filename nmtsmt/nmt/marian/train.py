"""Training with Marian, from the files and into the folder of the built-in engine."""

import hashlib
import logging
import re
import shutil
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nmtsmt.core.errors import InputError, ProgramError
from nmtsmt.core.lines import StrPath, read_lines
from nmtsmt.core.listing import file_digest
from nmtsmt.core.manifest import write_manifest
from nmtsmt.core.output import atomic_path, write_lines, write_parallel, write_text
from nmtsmt.core.progress import Progress
from nmtsmt.nmt.architecture import Architecture
from nmtsmt.nmt.corpus import encoded_pairs
from nmtsmt.nmt.initialise import initial_weights
from nmtsmt.nmt.layout import CODES_FILE, MODEL_FILE, VOCABULARY_FILE
from nmtsmt.nmt.marian import options as settings
from nmtsmt.nmt.marian.model import spell
from nmtsmt.nmt.marian.program import device_options, find_marian, run_marian, uses_gpu
from nmtsmt.nmt.model import MAX_SOURCE_SUBWORDS
from nmtsmt.nmt.npz import read_npz, write_npz
from nmtsmt.nmt.settings import ModelSettings, TrainingSettings
from nmtsmt.nmt.vocabulary import Segmenter, Vocabulary

logger = logging.getLogger(__name__)

WORK_FOLDER = "marian"
_LOG, _START = "train.log", "start.npz"
_METRICS = {settings.CROSS_ENTROPY: "cross_entropy", settings.BLEU: "subword_bleu"}
# A kill can cut a line short, and the resumed run then writes on in the same line.
_NUMBER = r"(\d{1,9}(?:\.\d+)?(?:e[-+]\d\d)?)(?!\S)"
_UPDATE = re.compile(rf"Up\. (\d{{1,9}}) : Sen\. \S+ : Cost {_NUMBER} [^[]* L\.r\. {_NUMBER}")
_VALIDATION = re.compile(rf"Up\. (\d{{1,9}}) : ({'|'.join(_METRICS)}) : {_NUMBER} : ")


def train_marian(
    train: Sequence[tuple[StrPath, StrPath]],
    dev: tuple[StrPath, StrPath],
    codes: StrPath,
    vocabulary: StrPath,
    out_dir: StrPath,
    model: ModelSettings | None = None,
    training: TrainingSettings | None = None,
    right_to_left: bool = False,
    seed: int = 1,
    threads: int = 1,
) -> None:
    """Train on pairs of tokenised files, or continue from Marian's checkpoint in ``out_dir``.

    The folder gets ``model.npz``, ``vocab.yml``, ``bpe.codes`` and ``training.json``.
    """
    model, training, out = model or ModelSettings(), training or TrainingSettings(), Path(out_dir)
    if refusal := settings.unsupported(model, training):
        raise InputError(refusal)
    find_marian()
    gpu, work = uses_gpu(training.device, training.replicas), out / WORK_FOLDER
    segmenter = Segmenter(Vocabulary.load(vocabulary), codes)
    segmenter.vocabulary.save(work / VOCABULARY_FILE)
    size = len(segmenter.vocabulary)
    architecture = Architecture(model, size, size, right_to_left)
    options = {
        "model": MODEL_FILE,
        "vocabs": (VOCABULARY_FILE, VOCABULARY_FILE),
        "train-sets": _write_subwords(train, segmenter, work / "train", training.max_length),
        "valid-sets": _write_subwords([dev], segmenter, work / "dev", MAX_SOURCE_SUBWORDS),
        "valid-max-length": MAX_SOURCE_SUBWORDS + 1,
        "log": _LOG,
        "tempdir": ".",
        **architecture.marian_options(),
        **settings.training_options(training, seed),
    }
    if training.initialisation != "glorot":
        weights = initial_weights(architecture, training, seed)
        write_npz(work / _START, architecture, {name: w.numpy() for name, w in weights.items()})
        options["pretrained-model"] = _START
    _keep_only_own_checkpoint(work, options)
    progress, done = Progress("Training with Marian", training.max_updates), 0

    def follow(message: str) -> None:
        nonlocal done
        if match := _UPDATE.search(message):
            progress.advance(int(match[1]) - done)
            done = int(match[1])

    devices = device_options(gpu, threads, training.replicas)
    last = run_marian("train", {**options, **devices}, work, on_message=follow)
    curves = _read_curves(work / _LOG)
    # While no validation has any BLEU, Marian's best by BLEU is merely the first.
    by_bleu = any(point.get("subword_bleu") for point in curves["validation"])
    best = work / f"{MODEL_FILE}.best-{settings.BLEU if by_bleu else settings.CROSS_ENTROPY}.npz"
    if not best.exists():
        raise ProgramError("\n  ".join(["Marian kept no model. Its last messages:", *last]))
    read_npz(best)
    segmenter.vocabulary.save(out / VOCABULARY_FILE)
    write_lines(out / CODES_FILE, read_lines(codes, "utf-8"))
    with atomic_path(out / MODEL_FILE) as temporary:
        shutil.copyfile(best, temporary)
    description = {
        "engine": "marian",
        "model": model.model_dump(mode="json"),
        "settings": training.model_dump(mode="json"),
        "right_to_left": right_to_left,
        "seed": seed,
    }
    write_manifest(out / "training.json", "nmtsmt-nmt-training", 1, description | curves)
    shutil.rmtree(work)


def _write_subwords(
    files: Sequence[tuple[StrPath, StrPath]], segmenter: Segmenter, stem: Path, max_length: int
) -> tuple[str, str]:
    """Write the pairs that are neither blank nor long, and return the two files' names."""
    source, target = stem.with_suffix(".source"), stem.with_suffix(".target")
    pairs = encoded_pairs(files, (segmenter, segmenter), max_length)
    spelt = ([spell(segmenter.vocabulary, ids) for ids in sides] for sides in pairs)
    write_parallel([source, target], spelt)
    return source.name, target.name


def _keep_only_own_checkpoint(work: Path, options: settings.Options) -> None:
    """Marian continues from whatever it finds, even another model's or a half-written file."""
    digest = hashlib.sha256(repr(options).encode())
    for file in sorted([*work.glob("*.source"), *work.glob("*.target"), work / VOCABULARY_FILE]):
        digest.update(file_digest(file).encode())
    identity, state = work / "identity", list(work.glob(f"{MODEL_FILE}*"))
    same = identity.exists() and identity.read_bytes() == digest.hexdigest().encode()
    whole = all(zipfile.is_zipfile(file) for file in state if file.suffix == ".npz")
    if state and not (same and whole):
        fault = "damaged" if same else "of other data or settings"
        logger.warning("The checkpoint in %s is %s; training starts again", work, fault)
    if not (same and whole and (work / f"{MODEL_FILE}.progress.yml").exists()):
        for file in (*state, work / _LOG):
            file.unlink(missing_ok=True)
    write_text(identity, digest.hexdigest())


def _read_curves(log: Path) -> dict[str, list[dict[str, Any]]]:
    """The log's figures by update. What a resumed run did again replaces the first attempt."""
    training: dict[int, dict[str, float]] = {}
    validation: dict[int, dict[str, float]] = {}
    for line in read_lines(log, "utf-8"):
        if match := _UPDATE.search(line):
            training[int(match[1])] = {"cross_entropy": float(match[2]), "rate": float(match[3])}
        elif match := _VALIDATION.search(line):
            validation.setdefault(int(match[1]), {})[_METRICS[match[2]]] = float(match[3])
    return {
        name: [{"update": update, **points[update]} for update in sorted(points)]
        for name, points in (("training", training), ("validation", validation))
    }
