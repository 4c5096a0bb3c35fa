"""A model folder whose generators' lists are merged, scored and reranked."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from nmtsmt.core.nbest import NBest
from nmtsmt.core.weights import Weights, read_weights
from nmtsmt.features.base import Feature, add_features
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.rerank import best_rows
from nmtsmt.system.description import (
    COMBINED,
    TEXT_FOLDER,
    WEIGHTS_FILE,
    Description,
    OutsideSpec,
    reads_raw,
)
from nmtsmt.system.generators import Generator, Supplied, load_generator
from nmtsmt.system.pool import Pool, gather
from nmtsmt.system.scorers import check_device_of, load_feature
from nmtsmt.text.processor import TextPair

Outputs = Mapping[str, Sequence[str]]
"""Each outside system's translations of one block."""


class RerankedSystems:
    """Each generator, and their combination. Each model loads when first used."""

    def __init__(self, folder: Path, threads: int, device: Device = "auto") -> None:
        self._folder = folder
        self._threads = threads
        self._device: Device = device
        self._description = Description.load(self._folder)
        self._specs = {spec.name: spec for spec in self._description.generators}
        self._raw = [name for name, spec in self._specs.items() if reads_raw(spec)]
        self._generators: dict[str, Generator] = {}
        self._text = TextPair.load(self._folder / TEXT_FOLDER)
        self.names = self._description.systems
        self.best = self._description.best

    def needs(self, name: str) -> list[str]:
        """The outside systems whose translations this system has to be given."""
        outside = (other for other, spec in self._specs.items() if isinstance(spec, OutsideSpec))
        return [other for other in outside if name in (other, COMBINED)]

    def check_device(self, name: str) -> None:
        """Stop unless this system can run on the device."""
        whole = (*self._description.generators, *self._description.features)
        check_device_of(whole if name == COMBINED else [self._specs[name]], self._device)

    def translate(
        self, lines: Sequence[str], first_id: int, name: str, outputs: Outputs | None = None
    ) -> list[str]:
        """One block of raw lines, which has ``first_id`` lines before it."""
        if name == COMBINED:
            return self._combine(lines, first_id, outputs or {})
        generator = self._generator(name, outputs or {})
        if name in self._raw:
            return list(generator.best(lines, first_id))
        tokens = generator.best(list(self._text.source.encode(lines)), first_id)
        return list(self._text.target.decode(tokens))

    def candidates(self, lines: Sequence[str], first_id: int, name: str) -> NBest:
        """A system's list, as raw text. The combination has only its choice."""
        if name == COMBINED:
            return Supplied(self._combine(lines, first_id, {})).candidates(lines, first_id)
        generator = self._generator(name, {})
        if name in self._raw:
            return generator.candidates(lines, first_id)
        nbest = generator.candidates(list(self._text.source.encode(lines)), first_id)
        return replace(nbest, texts=list(self._text.target.decode(nbest.texts)))

    def _combine(self, lines: Sequence[str], first_id: int, outputs: Outputs) -> list[str]:
        target, tokens = self._text.target, list(self._text.source.encode(lines))
        lists = {
            name: self._generator(name, outputs).candidates(
                lines if name in self._raw else tokens, first_id
            )
            for name in self._specs
        }
        pool = gather(lists, self._description.splices, self._raw, target)
        for spec, feature in zip(self._description.features, self._features, strict=True):
            if reads_raw(spec):
                pool = Pool(pool.scored_raw(lines, feature, target), pool.originals)
            else:
                pool = Pool(add_features(pool.nbest, tokens, [feature]), pool.originals)
        return pool.printed(best_rows(pool.nbest, self._weights).tolist(), target)

    def _generator(self, name: str, outputs: Outputs) -> Generator:
        spec = self._specs[name]
        if isinstance(spec, OutsideSpec):
            return Supplied(outputs[name])
        if name not in self._generators:
            models = self._paths(spec.models)
            self._generators[name] = load_generator(spec, models, self._threads, self._device)
        return self._generators[name]

    @cached_property
    def _features(self) -> list[Feature]:
        specs = self._description.features
        return [
            load_feature(spec, self._paths(spec.models), self._threads, self._device)
            for spec in specs
        ]

    @cached_property
    def _weights(self) -> Weights:
        return read_weights(self._folder / WEIGHTS_FILE)

    def _paths(self, models: Sequence[str]) -> list[Path]:
        return [self._folder / model for model in models]
