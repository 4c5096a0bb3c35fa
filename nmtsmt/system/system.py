"""A model folder at work: generators propose, features score, and a selector chooses."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from nmtsmt.core.component import SUPPLIED, parameters
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import MAX_CANDIDATES
from nmtsmt.core.nbest import NBest
from nmtsmt.core.progress import silenced
from nmtsmt.llm.endpoints import Endpoints
from nmtsmt.nmt.devices import check_no_gpu_asked
from nmtsmt.nmt.model_text import load_text
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.merge import interleave, text_groups
from nmtsmt.system.components import Components, allowed, gather, with_features
from nmtsmt.system.description import SPLICE, TEXT_FOLDER, GeneratorSpec, Spec
from nmtsmt.system.fidelity import Fidelity
from nmtsmt.system.folder import read_description
from nmtsmt.system.views import Block, Views
from nmtsmt.text.faithful import Split
from nmtsmt.text.known.glossary import Glossary
from nmtsmt.text.known.memory import Memory
from nmtsmt.text.known.memory_cache import open_memory


class System(Components):
    """All the systems of one folder, by name. Each runs only the components that it needs.

    A user's ``glossary`` and ``memory`` come before the folder's own.
    """

    def __init__(
        self,
        folder: Path,
        threads: int,
        device: Device = "auto",
        checks: bool | None = None,
        protect: Sequence[str] = (),
        endpoints: Endpoints | None = None,
        glossary: Path | None = None,
        memory: Path | None = None,
    ) -> None:
        self.description = own = read_description(folder)
        context = own.model_dump(include={"source_language", "target_language", "seed"})
        checks = own.checks if checks is None else checks
        context |= {"threads": threads, "device": device, "checks": checks}
        context["llm_endpoints"] = endpoints or Endpoints()
        views = Views(partial(load_text, folder=folder / TEXT_FOLDER))
        languages = (own.source_language, own.target_language)
        terms = Glossary.load(folder / own.glossary) if own.glossary else None
        memories = [open_memory(memory, languages)] if memory else []
        fidelity = Fidelity(
            *languages,
            (*own.protect, *protect),
            checks,
            own.whole_lines,
            Glossary.read(glossary, languages).over(terms) if glossary else terms,
            memories + ([Memory.load(folder / own.memory)] if own.memory else []),
            own.near_match,
            own.symbols,
        )
        if protect:
            _ = fidelity.keeper  # Refuses a bad pattern before any input is read.
        super().__init__(folder.joinpath, views, context, folder, fidelity)

    def checked_name(self, name: str | None) -> str:
        """The name of a system, by default the best on dev."""
        if name and name not in (known := self.description.systems):
            remedy = f"Choose one of: {', '.join(known)}."
            raise InputError(f"it has no system called {name!r}", path=self.folder, remedy=remedy)
        return name or self.description.best

    def outside_needs(self, name: str) -> list[str]:
        """The outside systems whose translations a system has to be given."""
        return [spec.name for spec in self.description.needs(name)[0] if spec.view == SUPPLIED]

    def llm_needs(self, name: str) -> list[str]:
        """The components of a system that have to be given an endpoint."""
        generators, features = self.description.needs(name)
        return self.llm_names(*generators, *features)

    def check_device(self, *specs: Spec) -> None:
        """Stop if a GPU was asked for, and none of these components has a use for one."""
        users = (spec for spec in specs if "device" in parameters(self._kind(spec)))
        if self.context["device"] == "cuda" and not any(users):
            check_no_gpu_asked("cuda", "without a neural model")

    @silenced()
    def translate(self, block: Block, name: str) -> NBest:
        """One row for each line, with its flags."""
        split = self._split(block)
        if answered := split.answered:
            return split.output([answered])
        return split.output(self._chosen(c, name) for c in self.blocks(split, block.supplied))

    @silenced()
    def nbest(self, block: Block, name: str, size: int, unmended: bool = True) -> NBest:
        """Up to ``size`` different translations for each line, the system's own first."""
        split = self.fidelity.split(block.lines, block.first_id, unmended)
        if answered := split.answered:
            return split.output([answered])
        chunks = self.blocks(split, block.supplied)
        ranked = (_distinct(self._ranked(chunk, name), size) for chunk in chunks)
        return _distinct(split.output(ranked, size), size)

    def candidates(self, block: Block, spec: GeneratorSpec) -> NBest:
        """A generator's whole list for each line."""
        split = self._split(block)
        lists = (self.generate(spec, chunk) for chunk in self.blocks(split, block.supplied))
        return split.output(lists, MAX_CANDIDATES)

    def _chosen(self, block: Block, name: str) -> NBest:
        if generator := self.description.generator_of(name):
            return self.generate(generator, block, only_best=True)
        return self.select(self.description.selector_of(name), self._scored(block, name), block)

    def _split(self, block: Block) -> Split:
        return self.fidelity.split(block.lines, block.first_id)

    def _scored(self, block: Block, name: str, *, whole: bool = False) -> NBest:
        """The rows of a selector's shortlist, or the ``whole`` list, with all of its features."""
        generators, features = self.description.needs(name)
        selector = self.description.selector_of(name)
        limit = self.description.splices if SPLICE in selector.lists else 0
        lists = [self.generate(spec, block) for spec in generators]
        merged = gather(lists, limit, self.views, self.fidelity.keeper)
        merged = self.fidelity.passing(merged, block.lines)
        chooser = self.load(selector)
        cheap = [self.load(spec) for spec in features if spec.name not in chooser.costly]
        costly = [self.load(spec) for spec in features if spec.name in chooser.costly]
        rows = allowed(with_features(merged, block, cheap))
        rows = rows if whole else rows.take(chooser.shortlist(rows))
        return with_features(rows, block, costly)

    def _ranked(self, block: Block, name: str) -> NBest:
        if generator := self.description.generator_of(name):
            return self.generate(generator, block)
        spec, scored = self.description.selector_of(name), self._scored(block, name, whole=True)
        chosen = self.select(spec, scored.take(self.load(spec).shortlist(scored)), block)
        shown = self.views.shown(scored, spec.view)
        totals = np.asarray(self.load(spec).rank(shown, block.sources(spec.view)), np.float64)
        ranked = replace(scored, totals=totals)
        new = [text not in texts for text, texts in zip(chosen.texts, scored.lists(), strict=True)]
        if any(new):
            ranked = interleave([ranked, chosen.take(np.flatnonzero(new))])
        segments = ranked.row_segments
        losers = [text != chosen.texts[n] for text, n in zip(ranked.texts, segments, strict=True)]
        return ranked.take(np.lexsort((-ranked.totals, losers, segments)))


def _distinct(ranked: NBest, size: int) -> NBest:
    distinct = ranked.take(np.unique(text_groups(ranked)))
    ranks = np.arange(len(distinct.texts)) - distinct.offsets[distinct.row_segments]
    return distinct.take(np.flatnonzero(ranks < size))
