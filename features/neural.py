"""L2R and R2L: a neural model's opinion of a hypothesis."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from nmtsmt.core.component import RAW, WORDS
from nmtsmt.features.base import PairFeature
from nmtsmt.nmt.engine import engine_named
from nmtsmt.nmt.settings import Device


class TranslationScorer(Protocol):
    """A sequence-to-sequence model, reading in either direction."""

    def score(
        self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]], /, *, threads: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each hypothesis's log probability and its number of subwords, the end included."""


@dataclass(eq=False)
class NeuralFeature(PairFeature):
    """The log probability of the hypothesis given the source, whole or per subword."""

    model: TranslationScorer
    name: str
    per_subword: bool = False
    threads: int = 1
    view: str = WORDS

    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> np.ndarray:
        log_probabilities, lengths = self.model.score(sources, hypotheses, threads=self.threads)
        return log_probabilities / lengths if self.per_subword else log_probabilities


class NmtFeature(NeuralFeature):
    """One of our models, or Marian's."""

    def __init__(
        self,
        model: Path,
        engine: Literal["torch", "marian"] = "torch",
        per_subword: bool = False,
        languages: str | None = None,
        name: str = "NMT",
        threads: int = 1,
        device: Device = "auto",
    ) -> None:
        loaded = engine_named(engine).load_shared(model, device, languages)
        super().__init__(loaded, name, per_subword, threads, loaded.view)


class PretrainedFeature(NeuralFeature):
    """A Hugging Face model, which has its own tokeniser."""

    view = RAW

    def __init__(
        self,
        model: Path,
        per_subword: bool = False,
        name: str = "PRETRAINED",
        threads: int = 1,
        device: Device = "auto",
    ) -> None:
        from nmtsmt.nmt.huggingface.folder import load_folder

        super().__init__(load_folder(model, device), name, per_subword, threads, RAW)


class EnsembleFeature(PairFeature):
    """The models' mean log probability, whole and for each token of the view."""

    def __init__(
        self, models: list[Path], name: str = "ENSEMBLE", threads: int = 1, device: Device = "auto"
    ) -> None:
        self.name = name
        self._members = [NmtFeature(model, threads=threads, device=device) for model in models]
        if self._members and all(member.view == RAW for member in self._members):
            self.view = RAW

    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> np.ndarray:
        mean = np.mean([member.score(sources, hypotheses) for member in self._members], axis=0)
        lengths = np.array([len(text.split()) + 1 for texts in hypotheses for text in texts])
        return np.column_stack([mean, mean / lengths])
