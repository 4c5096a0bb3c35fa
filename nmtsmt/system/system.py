"""A model folder at work: generators propose, features score, and a selector chooses."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from nmtsmt.core.component import SUPPLIED, parameters
from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.core.progress import silenced
from nmtsmt.nmt.devices import check_no_gpu_asked
from nmtsmt.nmt.model_text import load_text
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.merge import interleave, text_groups
from nmtsmt.system.components import Components, gather, with_features
from nmtsmt.system.description import SPLICE, TEXT_FOLDER, Spec
from nmtsmt.system.folder import read_description
from nmtsmt.system.views import Block, Views


class System(Components):
    """All the systems of one folder, by name. Each runs only the components that it needs."""

    def __init__(self, folder: Path, threads: int, device: Device = "auto") -> None:
        self.description = read_description(folder)
        context = self.description.model_dump(
            include={"source_language", "target_language", "seed"}
        )
        views = Views(partial(load_text, folder=folder / TEXT_FOLDER))
        context |= {"threads": threads, "device": device}
        super().__init__(folder.joinpath, views, context, folder)

    def checked_name(self, name: str | None) -> str:
        """The name of a system, by default the best on dev."""
        if name and name not in (known := self.description.systems):
            remedy = f"Choose one of: {', '.join(known)}."
            raise InputError(f"it has no system called {name!r}", path=self.folder, remedy=remedy)
        return name or self.description.best

    def outside_needs(self, name: str) -> list[str]:
        """The outside systems whose translations a system has to be given."""
        return [spec.name for spec in self.description.needs(name)[0] if spec.view == SUPPLIED]

    def check_device(self, *specs: Spec) -> None:
        """Stop if a GPU was asked for, and none of these components has a use for one."""
        users = (spec for spec in specs if "device" in parameters(self._kind(spec)))
        if self.context["device"] == "cuda" and not any(users):
            check_no_gpu_asked("cuda", "without a neural model")

    @silenced()
    def translate(self, block: Block, name: str) -> list[str]:
        """One translation for each line."""
        if generator := self.description.generator_of(name):
            return list(self.generate(generator, block, only_best=True).texts)
        return self.select(self.description.selector_of(name), self._scored(block, name), block)

    @silenced()
    def nbest(self, block: Block, name: str, size: int) -> NBest:
        """Up to ``size`` different translations for each line, the system's own first."""
        if generator := self.description.generator_of(name):
            ranked = self.generate(generator, block)
        else:
            ranked = self._ranked(block, name)
        distinct = ranked.take(np.unique(text_groups(ranked)))
        ranks = np.arange(len(distinct.texts)) - distinct.offsets[distinct.row_segments]
        return distinct.take(np.flatnonzero(ranks < size))

    def _scored(self, block: Block, name: str) -> NBest:
        generators, features = self.description.needs(name)
        selector = self.description.selector_of(name)
        limit = self.description.splices if SPLICE in selector.lists else 0
        merged = gather([self.generate(spec, block) for spec in generators], limit, self.views)
        return with_features(merged, block, list(map(self.load, features)))

    def _ranked(self, block: Block, name: str) -> NBest:
        spec, scored = self.description.selector_of(name), self._scored(block, name)
        chosen, shown = self.select(spec, scored, block), self.views.shown(scored, spec.view)
        totals = np.asarray(self.load(spec).rank(shown, block.sources(spec.view)), np.float64)
        pairs = zip(chosen, scored.lists(), strict=True)
        new = [[] if text in texts else [text] for text, texts in pairs]
        ranked = replace(scored, totals=totals)
        if any(new):
            made = NBest.from_lists(new, origin=spec.name, first_id=block.first_id)
            ranked = interleave([ranked, made])
        segments = ranked.row_segments
        losers = [text != chosen[n] for text, n in zip(ranked.texts, segments, strict=True)]
        return ranked.take(np.lexsort((-ranked.totals, losers, segments)))
