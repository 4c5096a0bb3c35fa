"""Training a Transformer, with validation, early stopping and checkpoints."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import torch

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_lines
from nmtsmt.core.listing import file_digest
from nmtsmt.core.manifest import write_manifest
from nmtsmt.core.output import atomic_path, write_lines
from nmtsmt.core.progress import Progress
from nmtsmt.nmt.architecture import Architecture
from nmtsmt.nmt.corpus import Corpus
from nmtsmt.nmt.learner import Learner
from nmtsmt.nmt.model import CODES_FILE, MODEL_FILE, VOCABULARY_FILE, NmtModel
from nmtsmt.nmt.npz import write_npz
from nmtsmt.nmt.optimizers import learning_rate
from nmtsmt.nmt.runtime import choose_device, computing
from nmtsmt.nmt.settings import ModelSettings, TrainingSettings
from nmtsmt.nmt.validation import DevSet
from nmtsmt.nmt.vocabulary import Segmenter, Vocabulary

logger = logging.getLogger(__name__)

CHECKPOINT_FILE = "checkpoint.pt"
_IDS_FILE = "train.ids"
_CHECKPOINT_VERSION = 3
_UPDATES_PER_POINT = 100
_HARDWARE = {"device", "replicas", "precision"}
"""Settings that a resumed run may change."""


@dataclass
class _Place:
    """How far training has come, and its curves."""

    update: int = 0
    epoch: int = 0
    batch: int = 0
    epochs: float = 0
    seconds: float = 0
    tokens: int = 0
    recent_loss: float = 0
    recent_tokens: int = 0
    stalled: int = 0
    kept: dict[str, float] = field(default_factory=dict)
    training: list[dict[str, float]] = field(default_factory=list)
    validation: list[dict[str, float]] = field(default_factory=list)

    def finished(self, settings: TrainingSettings) -> float:
        """The part of training that is done, by whichever limit is nearest."""
        return max(
            self.epochs / (settings.max_epochs or math.inf),
            self.update / (settings.max_updates or math.inf),
            self.seconds / 60 / (settings.max_minutes or math.inf),
        )


def train_nmt(
    train: Sequence[tuple[StrPath, StrPath]],
    dev: tuple[StrPath, StrPath],
    codes: StrPath | None,
    vocabulary: StrPath | tuple[StrPath, StrPath],
    out_dir: StrPath,
    model: ModelSettings | None = None,
    training: TrainingSettings | None = None,
    right_to_left: bool = False,
    seed: int = 1,
    threads: int = 1,
) -> None:
    """Train on pairs of tokenised files, or continue from the checkpoint in ``out_dir``.

    The folder gets ``model.npz``, ``vocab.yml``, ``bpe.codes`` and ``training.json``. Without
    ``codes`` each token is one unit. A pair of vocabularies becomes ``source.yml`` and
    ``target.yml``.
    """
    model, training, out = model or ModelSettings(), training or TrainingSettings(), Path(out_dir)
    device = choose_device(training.device, training.replicas)
    if isinstance(vocabulary, tuple):
        if model.tying in ("source", "all"):
            raise InputError(f"tying: {model.tying} needs one vocabulary for both languages")
        source, target = (Segmenter(Vocabulary.load(path), codes) for path in vocabulary)
    else:
        source = target = Segmenter(Vocabulary.load(vocabulary), codes)
    size = [len(source.vocabulary), len(target.vocabulary)]
    architecture = Architecture(model, size[0], size[1], right_to_left)
    dev_set = DevSet(*dev)
    out.mkdir(parents=True, exist_ok=True)
    description = {
        "model": model.model_dump(mode="json"),
        "settings": training.model_dump(mode="json"),
        "right_to_left": right_to_left,
        "seed": seed,
    }
    try:
        corpus = Corpus(
            train,
            (source, target),
            out / _IDS_FILE,
            max_length=training.max_length,
            right_to_left=right_to_left,
        )
        data = file_digest(out / _IDS_FILE)
        learning = description | {"settings": training.model_dump(mode="json", exclude=_HARDWARE)}
        identity = [_CHECKPOINT_VERSION, learning, size, data, dev_set.digest()]
        threads = max(1, threads // training.replicas)
        with computing(threads), torch.random.fork_rng([device] if device.type == "cuda" else []):
            learner = Learner(architecture, training, device, seed)
            validated = NmtModel(learner.smoothed, source, target)
            run = _Run(learner, training, out / CHECKPOINT_FILE, identity)
            with learner.replicated(threads):
                run.train(
                    corpus, seed, partial(dev_set.measure, validated, training.validation_beam)
                )
    finally:
        (out / _IDS_FILE).unlink(missing_ok=True)
    place = run.place
    if source is target:
        source.vocabulary.save(out / VOCABULARY_FILE)
    else:
        source.vocabulary.save(out / "source.yml")
        target.vocabulary.save(out / "target.yml")
        write_lines(out / f"{MODEL_FILE}.decoder.yml", ["vocabs: [source.yml, target.yml]"])
    if codes is not None:
        write_lines(out / CODES_FILE, read_lines(codes, "utf-8"))
    write_npz(out / MODEL_FILE, architecture, {name: w.numpy() for name, w in run.best.items()})
    totals = {"updates": place.update, "epochs": place.epochs, "target_tokens": place.tokens}
    curves = {"kept": place.kept, "training": place.training, "validation": place.validation}
    write_manifest(out / "training.json", "nmtsmt-nmt-training", 1, description | totals | curves)
    (out / CHECKPOINT_FILE).unlink(missing_ok=True)


class _Run:
    """The training loop. A checkpoint is used only if it has the same ``identity``."""

    def __init__(
        self, learner: Learner, settings: TrainingSettings, checkpoint: Path, identity: list[Any]
    ) -> None:
        self._learner = learner
        self._settings = settings
        self._checkpoint = checkpoint
        self._identity = identity
        self.place = _Place()
        self.best: dict[str, torch.Tensor] = {}
        self._recent: list[dict[str, torch.Tensor]] = []
        if checkpoint.exists():
            self._resume()

    def train(self, corpus: Corpus, seed: int, measure: Callable[[], dict[str, float]]) -> None:
        settings, place = self._settings, self.place
        limited = settings.max_epochs or settings.max_updates or settings.max_minutes
        shown = int(1000 * place.finished(settings)) if limited else place.update
        progress = Progress("Training", 1000 if limited else None, shown)
        start = monotonic() - place.seconds
        for group, epochs in self._groups(corpus, seed):
            batches = [corpus.batch(pairs, torch.device("cpu")) for pairs in group]
            place.update += 1
            rate = learning_rate(settings, place.update, place.finished(settings))
            loss, tokens = self._learner.learn(batches, rate, place.update)
            place.epochs, place.seconds = epochs, monotonic() - start
            last = place.finished(settings) >= 1
            self._record(loss, tokens, rate, last)
            if last or place.update % settings.validate_every == 0:
                self._judge(measure())
            now = min(1000, int(1000 * place.finished(settings))) if limited else place.update
            progress.advance(now - shown)
            shown = now
            if last or 0 < settings.early_stopping <= place.stalled:
                if settings.average_last:
                    self._keep_mean(measure)
                return
            if place.update % settings.checkpoint_every == 0:
                self._save()

    def _groups(self, corpus: Corpus, seed: int) -> Iterator[tuple[list[np.ndarray], float]]:
        """Each update's batches and the epochs done after it. The seed fixes each epoch's order."""
        settings, place = self._settings, self.place
        while True:
            plan = corpus.plan(settings.batch_tokens, np.random.default_rng([seed, place.epoch]))
            while group := plan[place.batch : place.batch + settings.accumulate]:
                place.batch += len(group)
                yield group, place.epoch + place.batch / len(plan)
            place.epoch, place.batch = place.epoch + 1, 0

    def _record(self, loss: float, tokens: int, rate: float, last: bool) -> None:
        place = self.place
        place.tokens += tokens
        place.recent_loss += loss
        place.recent_tokens += tokens
        if last or place.update % _UPDATES_PER_POINT == 0:
            entropy = place.recent_loss / place.recent_tokens
            place.training.append({"update": place.update, "cross_entropy": entropy, "rate": rate})
            place.recent_loss, place.recent_tokens = 0, 0
            logger.info(
                "Update %d, epoch %.2f: cross-entropy %.3f, %.0f target tokens a second",
                *(place.update, place.epochs, entropy, place.tokens / max(place.seconds, 1e-3)),
            )

    def _judge(self, scores: dict[str, float]) -> None:
        """Keep the weights if they are the best so far, and count validations without progress."""
        place = self.place
        lowest = min((point["cross_entropy"] for point in place.validation), default=math.inf)
        place.stalled = 0 if scores["cross_entropy"] < lowest else place.stalled + 1
        place.validation.append({"update": place.update, **scores})
        place.kept = max(place.validation, key=lambda p: (p.get("bleu", 0), -p["cross_entropy"]))
        weights = {n: w.to("cpu", copy=True) for n, w in self._learner.smoothed.weights.items()}
        if count := self._settings.average_last:
            self._recent = [*self._recent, weights][-count:]
        elif place.kept["update"] == place.update:
            self.best = weights
        figures = ", ".join(f"{name} {value:.3f}" for name, value in scores.items())
        logger.info("Update %d, dev: %s", place.update, figures)

    def _keep_mean(self, measure: Callable[[], dict[str, float]]) -> None:
        for name, weight in self._learner.smoothed.weights.items():
            self.best[name] = torch.stack([recent[name] for recent in self._recent]).mean(0)
            weight.copy_(self.best[name])
        self.place.kept = {"update": self.place.update, "averaged": len(self._recent), **measure()}

    def _save(self) -> None:
        state = {"learner": self._learner.state(), "place": asdict(self.place), "best": self.best}
        with atomic_path(self._checkpoint) as temporary:
            torch.save({"identity": self._identity, "recent": self._recent, **state}, temporary)

    def _resume(self) -> None:
        try:
            state = torch.load(self._checkpoint, "cpu", weights_only=True)
        except Exception:  # torch names no single class for a damaged file.
            logger.warning("%s is damaged; training starts again", self._checkpoint)
            return
        if state.get("identity") != self._identity:
            logger.warning(
                "%s is of other data or settings; training starts again", self._checkpoint
            )
            return
        self._learner.restore(state["learner"])
        self.place, self.best = _Place(**state["place"]), state["best"]
        self._recent = state["recent"]
        logger.info("Continuing from update %d", self.place.update)
