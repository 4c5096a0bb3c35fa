"""The graph that every recipe shares: generate, merge, score, fit, select, evaluate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from nmtsmt.core.component import WORDS
from nmtsmt.core.cpus import available_cpus
from nmtsmt.pipeline.step import Cost, Output, Step
from nmtsmt.recipes.costs import per_word
from nmtsmt.recipes.parts.base import EARLY, Offer
from nmtsmt.recipes.parts.known import Known
from nmtsmt.recipes.parts.selection import TRIMMING_SEEDS, Rerank, with_shortlist
from nmtsmt.recipes.parts.text import Corpus
from nmtsmt.recipes.sizes import Size
from nmtsmt.recipes.steps import Steps
from nmtsmt.system.description import (
    COMBINED,
    SPLICE,
    Description,
    GeneratorSpec,
    SelectorSpec,
    Spec,
)

_STEPS, _RESULTS = f"{__package__}.parts.component_steps", f"{__package__}.result_steps"
_UNTRIMMED = ".untrimmed"
_TUNING_SECONDS_PER_ROW = 0.02
"""For each row of a segment. The tuner visits about as many segments whatever their number."""


class Graph:
    """The steps for some components. Each is a step of its own for each set."""

    def __init__(
        self,
        corpus: Corpus,
        generators: Sequence[Offer[GeneratorSpec]],
        features: Sequence[Offer[Spec]],
        selectors: Sequence[Offer[SelectorSpec]],
        rerank: Rerank,
        tuning: str,
        known: Known,
    ) -> None:
        self.corpus, self.generators, self.features = corpus, generators, features
        self.tuning, self._rerank = tuning, rerank
        self._unfitted = [with_shortlist(o, rerank.shortlist, features) for o in selectors]
        self._linear = [offer.spec for offer in self._unfitted if offer.linear]
        self.splices = rerank.splices if any(SPLICE in s.spec.lists for s in selectors) else 0
        self.rows = sum(offer.rows for offer in generators) + self.splices
        self._offers: list[Offer[Any]] = [*generators, *features, *selectors]
        views = [view for offer in self._offers for view in offer.views]
        views += [WORDS] if self.splices else []
        self._texts = {view: corpus.folder(view) for view in views}
        self._known, whole_lines = known, any(offer.supplied for offer in generators)
        self._splitting = {"whole_lines": whole_lines, **known.arguments}
        self._planned: dict[str, Step] = {}
        self._generated = {name: self._generate(name) for name in corpus.sets}

    @property
    def checks(self) -> list[Output]:
        """Steps that only show early whether a component loads."""
        steps = ((o, o.steps(self.corpus, _STEPS, EARLY)) for o in self._offers if o.preload)
        return [step(f"load.{o.spec.name}", "preload", o.cost(Size())) / "." for o, step in steps]

    def _step(
        self, action: str, name: str, offer: Offer[Any], suffix: str = "", **arguments: Any
    ) -> Step:
        if action != "score":
            arguments |= {"source": self.corpus.pair(name)[0], **self._splitting}
        size = self.corpus.size(name) if action == "generate" else self._size(name)
        label = "fit" if action == "fit" else f"{action}.{name}"
        # The tuning set goes first, so that fitting runs beside the other sets.
        priority = 2 if action == "fit" else 0.5 if name == self.tuning else 0
        steps, cost = offer.steps(self.corpus, _STEPS, priority), offer.cost(size)
        return self._once(steps(f"{label}.{offer.spec.name}{suffix}", action, cost, **arguments))

    def _once(self, step: Step) -> Step:
        return self._planned.setdefault(step.name, step)

    def _joining(self, name: str) -> Steps:
        """Steps that split and join a set's lines, without a component."""
        shared = {"context": self.corpus.context(), **self._splitting}
        return Steps(_STEPS, shared={"source": self.corpus.pair(name)[0], **shared})

    def _size(self, name: str) -> Size:
        """That of a set's merged list."""
        return (text := self.corpus.size(name)).of_lines(text.lines * self.rows)

    def _generate(self, name: str) -> list[Step]:
        step = partial(self._step, "generate", name, only_best=not self._unfitted)
        return [step(offer, supplied=offer.supplied.get(name)) for offer in self.generators]

    def lists(self, name: str, selector: SelectorSpec) -> list[Output]:
        """What ``scored_blocks`` reads, for a set's merged list with a selector's features.

        A selector of only some lists gets a merge of its own, as its rows have fewer peers.
        """
        if list(selector.lists) != self.description.lists:
            return self._scored(name, selector, f".for.{selector.name}")
        if trimming := self._trimming_of(selector):
            return self._scored(name, selector, "", trimming=trimming)
        return self._scored(name, selector, _UNTRIMMED if self.trimming else "")

    def _scored(
        self, name: str, selector: SelectorSpec, suffix: str, **more: Output
    ) -> list[Output]:
        own = zip(self.generators, self._generated[name], strict=True)
        lists = [step / "list" for offer, step in own if offer.spec.name in selector.lists]
        splices, cost = self.splices * (SPLICE in selector.lists), per_word(self._size(name), 3)
        merging = self._joining(name).given(texts=self._texts, splices=splices, lists=lists, **more)
        merged = self._once(merging(f"merge.{name}{suffix}", "merge_lists", cost)) / "."
        wanted = (offer for offer in self.features if offer.spec.name in selector.features)
        return [
            merged,
            *(self._step("score", name, f, suffix, merged=merged, **more) / "." for f in wanted),
        ]

    def shortlists(self, name: str, selector: Offer[SelectorSpec]) -> list[Output]:
        """The same, with only the rows that a fitted selector chooses from."""
        lists = self.lists(name, selector.spec)
        if not selector.first_pass:
            return lists
        return [self._step("shortlist", name, selector, lists=lists) / "."]

    @cached_property
    def trimming(self) -> Output | None:
        """The file that says which generators and features the linear selectors leave out."""
        if not self._linear or not self._rerank.tolerance:
            return None
        linear = self._linear[0]
        # Splices are made of the first generator's translation, and one list has to remain.
        generators = [offer.spec.name for offer in self.generators[1:] if offer.costly]
        features = [o.spec.name for o in self.features if o.costly]
        features = [name for name in features if name in linear.features]
        if not (parts := len(generators) + len(features)):
            return None
        step = self._joining(self.tuning).needing(threads=available_cpus(), memory_gib=2)(
            "rerank.trim",
            f"{__package__}.trimming:choose_parts",
            self.tuning_cost(2 * parts * TRIMMING_SEEDS),
            lists=self._scored(self.tuning, linear, _UNTRIMMED),
            references=self.corpus.references(self.tuning),
            parts={"generators": generators, "features": features},
            tolerance=self._rerank.tolerance,
            tuning={key: linear.settings[key] for key in ("optimizer", "metric", "indicators")},
        )
        return step / "trimming.json"

    def _trimming_of(self, selector: SelectorSpec) -> Output | None:
        return self.trimming if selector in self._linear else None

    def published(
        self, name: str, label: str, lists: Sequence[Output], weights: Output | None
    ) -> dict[str, Output]:
        """A list as ``nbest.gz``, beside ``failed.gz``, and ``words.gz`` if it has that view."""
        words, cost = WORDS in self._texts, per_word(self._size(name), 1.5)
        listing = self._joining(name).given(lists=lists, weights=weights)
        step = listing(
            f"list.{label}", f"{__package__}.published_lists:publish_list", cost, words=words
        )
        files = ("nbest.gz", "failed.gz", *(["words.gz"] if words else []))
        return {file: step / file for file in files}

    def tuning_cost(self, times: int) -> Cost:
        """That of tuning a linear selector so many times."""
        return Cost(times * self.rows * _TUNING_SECONDS_PER_ROW)

    @cached_property
    def selectors(self) -> list[Offer[SelectorSpec]]:
        """The selectors, with what they have learnt on the tuning set."""
        fitted = []
        for offer in self._unfitted:
            lists = self.lists(self.tuning, offer.spec)
            references = self.corpus.references(self.tuning)
            step = self._step("fit", self.tuning, offer, lists=lists, references=references)
            files = {place: step / place for place in offer.spec.places} | dict(offer.files)
            fitted.append(replace(offer, files=files, tuned=step / "settings.json"))
        return fitted

    @cached_property
    def description(self) -> Description:
        """The model's description, before dev has chosen its best system."""
        selectors = [offer.spec for offer in self._unfitted]
        first = next(offer.spec.system for offer in self.generators if offer.spec.system)
        chosen = bool(selectors) and selectors[0].name != COMBINED
        return Description(
            **self.corpus.context(),
            **self._known.described,
            generators=tuple(offer.spec for offer in self.generators),
            splices=self.splices,
            features=tuple(offer.spec for offer in self.features),
            selectors=tuple(selectors),
            combined=first if chosen else None,
            best=COMBINED if chosen else first,
        )

    def evaluations(self, baselines: Mapping[str, Mapping[str, Output]]) -> dict[str, Output]:
        """For each set, a folder with ``scores.json`` and each system's ``NAME.txt``."""
        found: dict[str, Output] = {}
        for name, generated in self._generated.items():
            own = zip(self.generators, generated, strict=True)
            steps = {offer.spec.system: step for offer, step in own if offer.spec.system}
            for offer in self.selectors:
                lists = self.shortlists(name, offer)
                steps[offer.spec.name] = self._step("select", name, offer, lists=lists)
            outputs = {system: sets[name] for system, sets in baselines.items()}
            outputs |= {system: step / "output" for system, step in steps.items()}
            rivals = list(steps) if self.description.combined else []
            step = Steps(_RESULTS)(
                f"evaluate.{name}",
                "evaluate_set",
                outputs=outputs,
                flags={system: step / "flags" for system, step in steps.items()},
                references=self.corpus.references(name),
                dev=found["dev"] / "scores.json" if rivals and name != "dev" else None,
                order=list(outputs),
                language=self.corpus.languages[1],
                rivals=rivals,
                metric=self._rerank.metric,
            )
            found[name] = step / "."
        return found

    def model(self, dev: Output | None) -> Output:
        """The model folder. ``dev`` is that set's evaluation."""
        offers: list[Offer[Any]] = [*self.generators, *self.features, *self.selectors]
        step = Steps(_RESULTS)(
            "model",
            "assemble_model",
            files={place: file for offer in offers for place, file in offer.files.items()}
            | self._known.files,
            texts=list(self._texts.values()),
            tuned={offer.spec.name: offer.tuned for offer in offers if offer.tuned},
            trimmed={o.spec.name: t for o in self.selectors if (t := self._trimming_of(o.spec))},
            symbols=self._known.symbols,
            dev=dev and dev / "scores.json",
            description=self.description,
            metric=self._rerank.metric,
        )
        return step / "."
