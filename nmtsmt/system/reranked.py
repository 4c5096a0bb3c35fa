"""A model folder whose generators' lists are merged, scored and reranked."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from nmtsmt.core.nbest import NBest
from nmtsmt.core.weights import Weights, read_weights
from nmtsmt.features.base import Feature, add_features
from nmtsmt.selection.merge import merge
from nmtsmt.selection.rerank import rerank
from nmtsmt.selection.splice import splices
from nmtsmt.system.description import (
    COMBINED,
    SPLICE,
    TEXT_FOLDER,
    WEIGHTS_FILE,
    Description,
)
from nmtsmt.system.generators import Generator, load_generator
from nmtsmt.system.scorers import load_feature
from nmtsmt.text.processor import TextPair


def pool(lists: Mapping[str, NBest], splice_limit: int) -> NBest:
    """Merge the generators' lists without their own scores: features cover every row instead.

    Splices put spans of the other generators' hypotheses into the first one's translation.
    """
    bare = {
        name: replace(nbest, features={}, values=nbest.matrix({}), origin_names=(name,))
        for name, nbest in lists.items()
    }
    if splice_limit:
        segments = zip(*(nbest.lists() for nbest in lists.values()), strict=True)
        variants = [splices(own[0], chain(*others), splice_limit) for own, *others in segments]
        bare[SPLICE] = NBest.from_lists(variants, first_id=next(iter(lists.values())).first_id)
    return merge(bare)


class RerankedSystems:
    """Each generator, and their combination. Each model loads when first used."""

    def __init__(self, folder: Path, threads: int) -> None:
        self._folder = folder
        self._threads = threads
        self._description = Description.load(self._folder)
        self._generators: dict[str, Generator] = {}
        self._text = TextPair.load(self._folder / TEXT_FOLDER)
        self.names = self._description.systems
        self.best = self._description.best

    def translate(self, lines: Sequence[str], first_id: int, name: str) -> list[str]:
        """One block of raw lines, which has ``first_id`` lines before it."""
        translate = self._combine if name == COMBINED else self._generator(name).best
        tokens = translate(list(self._text.source.encode(lines)), first_id)
        return list(self._text.target.decode(tokens))

    def _combine(self, sources: Sequence[str], first_id: int) -> Sequence[str]:
        lists = {
            spec.name: self._generator(spec.name).candidates(sources, first_id)
            for spec in self._description.generators
        }
        merged = pool(lists, self._description.splices)
        return rerank(add_features(merged, sources, self._features), self._weights)

    def _generator(self, name: str) -> Generator:
        if name not in self._generators:
            spec = next(spec for spec in self._description.generators if spec.name == name)
            self._generators[name] = load_generator(spec, self._paths(spec.models), self._threads)
        return self._generators[name]

    @cached_property
    def _features(self) -> list[Feature]:
        specs = self._description.features
        return [load_feature(spec, self._paths(spec.models), self._threads) for spec in specs]

    @cached_property
    def _weights(self) -> Weights:
        return read_weights(self._folder / WEIGHTS_FILE)

    def _paths(self, models: Sequence[str]) -> list[Path]:
        return [self._folder / model for model in models]
