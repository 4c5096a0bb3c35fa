"""Translating with the folder."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from nmtsmt.features.base import Feature, add_features
from nmtsmt.nmt.devices import check_device
from nmtsmt.nmt.knn.datastore import Datastore
from nmtsmt.nmt.model import NmtModel
from nmtsmt.nmt.search import Adjust
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.drnmt.model import Drnmt
from nmtsmt.selection.merge import merge
from nmtsmt.system.description import COMBINED, TEXT_FOLDER
from nmtsmt.system.staged import names
from nmtsmt.system.staged.chooser import Chooser
from nmtsmt.system.staged.description import Staged
from nmtsmt.system.staged.features import MbrFeature, ModelFeatures, RepeatFeature
from nmtsmt.system.staged.generator import Generator
from nmtsmt.text.pieces import PiecePair


class StagedSystems:
    """Each generator, and each way to choose among their lists. Models load when first used."""

    def __init__(self, folder: Path, threads: int, device: Device = "auto") -> None:
        self._folder, self._threads = folder, threads
        self._device: Device = device
        self._description = Staged.load(folder)
        self._chooser = Chooser(self._description, folder, threads, device)
        self._text = PiecePair.load(folder / TEXT_FOLDER)
        self._model = cache(lambda name: NmtModel.load(folder / names.MODELS_FOLDER / name, device))
        self.names = [*self._description.systems, COMBINED]
        self.best = self._description.best

    def check_device(self, name: str) -> None:
        """Stop unless the device is there: every system has a neural model."""
        check_device(self._device)

    def translate(self, lines: Sequence[str], first_id: int, name: str) -> list[str]:
        """One block of raw lines, which has ``first_id`` lines before it."""
        system = self._description.combined if name == COMBINED else name
        features = self._features(system)
        lists = {}
        for origin in self._chooser.lists(system):
            generator, _, method = origin.partition(".")
            found = self._generator(generator).candidates(method, lines, first_id)
            lists[origin] = replace(found, origin_names=(origin,))
        return self._chooser.choose(system, add_features(merge(lists), lines, features), lines)

    def _members(self, generator: str) -> list[NmtModel]:
        members = names.members(generator, names.model_names(self._description.models))
        return [self._model(name) for name in members]

    def _generator(self, name: str) -> Generator:
        adjust = self._neighbours if name == names.KNN else None
        settings = (self._description.candidates, self._description.seed, self._threads)
        return Generator(name, self._members(name), adjust, self._text, *settings)

    def _features(self, system: str) -> list[Feature]:
        features: list[Feature] = []
        if system in (names.DRNMT, names.TWO_STAGE, names.KBMIRA):
            features.append(self._drnmt)
        if system in (names.MBR, names.KBMIRA):
            features.append(MbrFeature(self._chooser.mbr))
        if system == names.KBMIRA:
            features.append(ModelFeatures(self._members(names.ENSEMBLE), self._text, self._threads))
            features.append(RepeatFeature(self._text))
        return features

    @cached_property
    def _neighbours(self) -> Adjust:
        assert self._description.vote
        default = self._members(names.KNN)[0]
        store = Datastore(self._folder / names.DATASTORE_FOLDER, default, self._threads)
        return store.adjust(self._description.vote)

    @cached_property
    def _drnmt(self) -> Drnmt:
        return Drnmt.load(self._folder / names.DRNMT_FOLDER, self._threads, self._device)
