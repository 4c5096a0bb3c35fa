"""Loading and running generators, features and selectors. A run and ``System`` share this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from nmtsmt.core.component import SUPPLIED, WORDS, build
from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.core.registry import Registry
from nmtsmt.features.base import Feature, add_features
from nmtsmt.features.registry import FEATURES
from nmtsmt.selection.base import SELECTORS, Selector
from nmtsmt.selection.merge import merge
from nmtsmt.selection.splice import splices
from nmtsmt.system.description import SPLICE, GeneratorSpec, SelectorSpec, Spec
from nmtsmt.system.generator import GENERATORS, Generator
from nmtsmt.system.views import Block, Views

REGISTRIES: dict[type, Registry] = {
    GeneratorSpec: GENERATORS,
    Spec: FEATURES,
    SelectorSpec: SELECTORS,
}
DEFAULT_CONTEXT = {"device": "auto", "seed": 1}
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
    _loaded: dict[tuple[type, str], Any] = field(default_factory=dict)

    def _kind(self, spec: Spec) -> Any:
        return REGISTRIES[type(spec)].get(spec.kind, named_by=self.folder)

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

    def generate(self, spec: GeneratorSpec, block: Block, *, only_best: bool = False) -> NBest:
        """A generator's list, as raw text."""
        generator: Generator = self.load(spec)
        if spec.view == SUPPLIED:
            pairs = zip(block.lines, block.supplied[spec.name], strict=True)
            sources: Sequence[str] = [text if line.strip() else "" for line, text in pairs]
        else:
            sources = block.sources(spec.view)
        found = (generator.best if only_best else generator.candidates)(sources, block.first_id)
        if only_best:
            found = found.take(found.offsets[:-1])
        return replace(self.views.to_raw(found, spec.view), origin_names=(spec.name,))

    def select(self, spec: SelectorSpec, nbest: NBest, block: Block) -> list[str]:
        """A selector's raw text for each segment of its own lists."""
        selector: Selector = self.load(spec)
        chosen = list(selector.select(self.views.shown(nbest, spec.view), block.sources(spec.view)))
        bounds = zip(chosen, nbest.offsets, nbest.offsets[1:], strict=False)
        if len(chosen) != len(nbest) or not all(
            isinstance(choice, str) or start <= choice < stop for choice, start, stop in bounds
        ):
            cause = f"the selector {spec.name} did not choose once within each segment"
            raise InputError(cause, remedy="Return a text, or a row of nbest.rows(segment).")
        return [c.replace("\n", " ") if isinstance(c, str) else nbest.texts[c] for c in chosen]


def gather(lists: Sequence[NBest], splice_limit: int, views: Views) -> NBest:
    """Merge lists without their own features, since the system's cover every row.

    Splices put spans of the other generators' hypotheses into the first one's translation.
    """
    bare = [nbest.with_only(()) for nbest in lists]
    if splice_limit:
        bare = [views.completed(nbest, WORDS) for nbest in bare]
        words = zip(*(views.shown(nbest, WORDS).lists() for nbest in bare), strict=True)
        variants = [splices(own[0], chain(*others), splice_limit) for own, *others in words]
        spliced = NBest.from_lists(variants, origin=SPLICE, first_id=lists[0].first_id)
        bare.append(views.to_raw(spliced, WORDS))
    return merge({nbest.origin_names[0]: nbest for nbest in bare})


def shown_to(spec: SelectorSpec, nbest: NBest) -> NBest:
    """The lists that a selector chooses from."""
    if nbest.origin_names == spec.lists:
        return nbest
    own = nbest.take(nbest.rows_of(*spec.lists))
    numbers = [spec.lists.index(n) if n in spec.lists else 0 for n in nbest.origin_names]
    origins = np.array(numbers, np.int32)[own.origins]
    return replace(own, origins=origins, origin_names=spec.lists)


def with_features(nbest: NBest, block: Block, features: Sequence[Feature]) -> NBest:
    """The list with each feature's columns, computed in that feature's view."""
    for feature in features:
        view = getattr(feature, "view", WORDS)
        nbest = block.views.completed(nbest, view)
        scored = add_features(block.views.shown(nbest, view), block.sources(view), [feature])
        nbest = replace(scored, texts=nbest.texts)
    return nbest
