"""Loading and running generators, features and selectors. A run and ``System`` share this."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from nmtsmt.checks.checks import eligible
from nmtsmt.core.component import SUPPLIED, WORDS, build
from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.core.registry import Registry
from nmtsmt.features.base import Feature, add_features
from nmtsmt.features.registry import FEATURES
from nmtsmt.llm.endpoints import calls_llm
from nmtsmt.selection.base import SELECTORS, Selector
from nmtsmt.selection.merge import interleave, merge
from nmtsmt.selection.splice import splices
from nmtsmt.system.description import SPLICE, GeneratorSpec, SelectorSpec, Spec
from nmtsmt.system.fidelity import Fidelity
from nmtsmt.system.generator import GENERATORS, Generator
from nmtsmt.system.views import Block, Views
from nmtsmt.text.faithful import Keeper, Search, Split

REGISTRIES: dict[type, Registry] = {
    GeneratorSpec: GENERATORS,
    Spec: FEATURES,
    SelectorSpec: SELECTORS,
}
DEFAULT_CONTEXT = {"device": "auto", "seed": 1, "checks": True}
"""A constructor may ask for these even where the user has no way to choose them."""


@dataclass(eq=False)
class Components:
    """Each is loaded when first used. ``find`` says where a place of the model folder lies.

    ``context`` is for their constructors. Specs that come from a ``folder`` are not trusted.
    """

    find: Callable[[str], Path]
    views: Views
    context: Mapping[str, Any]
    folder: Path | None = None
    fidelity: Fidelity = field(default_factory=Fidelity)
    _loaded: dict[tuple[type, str], Any] = field(default_factory=dict)

    def _kind(self, spec: Spec) -> Any:
        return REGISTRIES[type(spec)].get(spec.kind, named_by=self.folder)

    def llm_names(self, *specs: Spec) -> list[str]:
        """Those of these components that need an endpoint."""
        return [spec.name for spec in specs if calls_llm(self._kind(spec))]

    def load(self, spec: Spec) -> Any:
        """The component of a spec."""
        if (key := (type(spec), spec.name)) not in self._loaded:
            label = f"{self.folder}: {spec.name}" if self.folder else spec.name
            context = {**DEFAULT_CONTEXT, **self.context, "name": spec.name}
            made = build(self._kind(spec), label, spec.settings, spec.located(self.find), context)
            made.view = spec.view
            if spec.name != spec.kind or not hasattr(made, "name"):
                made.name = spec.name
            self._loaded[key] = made
        return self._loaded[key]

    def blocks(self, split: Split, supplied: Mapping[str, Sequence[str]]) -> Iterator[Block]:
        """The chunks of what ``fidelity.split`` gave."""
        for lines, first_id in split.chunks:
            yield Block(
                lines, first_id, self.views, supplied, sentences=not self.fidelity.whole_lines
            )

    def generate(self, spec: GeneratorSpec, block: Block, *, only_best: bool = False) -> NBest:
        """A generator's list, as raw text that keeps the spans and the layout of its sources."""
        generator: Generator = self.load(spec)
        if spec.view == SUPPLIED:
            pairs = zip(block.lines, block.supplied[spec.name], strict=True)
            given = [text if line.strip() else "" for line, text in pairs]
            found = generator.candidates(given, block.first_id)
            return replace(self.fidelity.flagged(found, block.lines), origin_names=(spec.name,))

        def search(method: Search, sentences: Sequence[str], first_id: int) -> NBest:
            sources = self.views.termed(sentences, spec.view)
            found = self.views.to_raw(method(sources, first_id), spec.view)
            return replace(found, origin_names=(spec.name,))

        lists, best = (partial(search, method) for method in (generator.candidates, generator.best))
        quicker = only_best and type(generator).best is not Generator.best
        first, further = (best, lists) if quicker else (lists, None)

        def checked(sentences: Sequence[str], first_id: int) -> NBest:
            found = self.fidelity.generate(first, further, sentences, first_id)
            return found.firsts() if only_best else found

        if block.sentences:
            return checked(block.lines, block.first_id)
        return Split(block.lines, block.first_id, self.fidelity.keeper.splitter).apply(checked)

    def select(self, spec: SelectorSpec, nbest: NBest, block: Block) -> NBest:
        """A selector's row for each segment of what ``allowed`` gave."""
        selector: Selector = self.load(spec)
        shown, sources = self.views.shown(nbest, spec.view), block.sources(spec.view)
        chosen = list(selector.select(shown, sources))
        bounds = zip(chosen, nbest.offsets, nbest.offsets[1:], strict=False)
        if len(chosen) != len(nbest) or not all(
            isinstance(choice, str) or start <= choice < stop for choice, start, stop in bounds
        ):
            cause = f"the selector {spec.name} did not choose once within each segment"
            raise InputError(cause, remedy="Return a text, or a row of nbest.rows(segment).")
        rows, new = [], []
        for choice, texts, start in zip(chosen, nbest.lists(), nbest.offsets, strict=False):
            text = choice.replace("\n", " ") if isinstance(choice, str) else None
            new.append([] if text is None or text in texts else [text])
            if not new[-1]:
                rows.append(choice if text is None else start + texts.index(text))
        picked = nbest.take(np.array(rows, np.int64))
        if not any(new):
            return picked
        made = NBest.from_lists(new, origin=spec.name, first_id=nbest.first_id)
        ranks = np.asarray(selector.rank(shown, sources), np.float64)
        spare = nbest.take(nbest.best_rows(ranks))
        return self.fidelity.least_bad(interleave([picked, made, spare]), nbest, block.lines)


def gather(lists: Sequence[NBest], splice_limit: int, views: Views, keeper: Keeper) -> NBest:
    """Merge lists without their own features, since the system's cover every row.

    Splices put spans of the other generators' hypotheses into the first one's translation, and
    leave its protected spans as they are.
    """
    bare = [nbest.with_only(()) for nbest in lists]
    if splice_limit:
        bare = [views.completed(nbest, WORDS) for nbest in bare]
        spliced = _spliced(bare, splice_limit, views)
        spans = [keeper.spans(text) for text in bare[0].firsts().texts]
        rows = zip(spliced.texts, spliced.row_segments.tolist(), strict=True)
        bare.append(spliced.take(np.flatnonzero([keeper.spans(t) == spans[n] for t, n in rows])))
    return merge({nbest.origin_names[0]: nbest for nbest in bare})


def _spliced(lists: Sequence[NBest], limit: int, views: Views) -> NBest:
    """Tokenising would break some spans apart, so their sentences are cut at spaces alone."""
    words = zip(*(views.shown(nbest, WORDS).lists() for nbest in lists), strict=True)
    raw = zip(*(nbest.lists() for nbest in lists), strict=True)
    bases = lists[0].firsts()
    again = views.to_raw(views.shown(bases, WORDS), WORDS).texts
    variants: tuple[list[list[str]], ...] = ([], [])
    for base, rebuilt, forms in zip(bases.texts, again, zip(words, raw, strict=True), strict=True):
        own, *others = forms[broken := base != rebuilt]
        variants[broken].append(splices(own[0], chain(*others), limit))
        variants[not broken].append([])
    parts = [NBest.from_lists(v, origin=SPLICE, first_id=bases.first_id) for v in variants]
    return interleave([views.to_raw(parts[0], WORDS), parts[1]])


def allowed(nbest: NBest) -> NBest:
    """The rows that a selector chooses from: those that the checks allow."""
    return nbest.take(eligible(nbest, nbest.row_flags)) if nbest.row_flags.any() else nbest


def with_features(nbest: NBest, block: Block, features: Sequence[Feature]) -> NBest:
    """The list with each feature's columns, computed in that feature's view."""
    for feature in features:
        view = getattr(feature, "view", WORDS)
        nbest = block.views.completed(nbest, view)
        scored = add_features(block.views.shown(nbest, view), block.sources(view), [feature])
        nbest = replace(scored, texts=nbest.texts)
    return nbest
