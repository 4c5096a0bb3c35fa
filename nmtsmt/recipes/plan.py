"""From a recipe to its steps: its parts offer components, and the graph runs the listed ones."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nmtsmt.core.errors import InputError
from nmtsmt.pipeline.step import Output, Step, map_inputs, ordered_steps
from nmtsmt.recipes.analysis import plan_analysis
from nmtsmt.recipes.data import RawFiles, raw_files
from nmtsmt.recipes.graph import Graph
from nmtsmt.recipes.parts import selection
from nmtsmt.recipes.parts.backtranslation import plan_back_translation
from nmtsmt.recipes.parts.base import Offer, Part
from nmtsmt.recipes.parts.drnmt import plan_drnmt
from nmtsmt.recipes.parts.knn import DATASTORE, plan_knn
from nmtsmt.recipes.parts.known import plan_known
from nmtsmt.recipes.parts.llm import plan_llms
from nmtsmt.recipes.parts.nmt import NeuralModels, check_engine
from nmtsmt.recipes.parts.outside import plan_outside
from nmtsmt.recipes.parts.plugins import plug_features, plug_generators, plug_selectors
from nmtsmt.recipes.parts.pretrained import plan_pretrained
from nmtsmt.recipes.parts.qe import plan_qe
from nmtsmt.recipes.parts.smt import PhraseModels
from nmtsmt.recipes.parts.text import Corpus, filter_table
from nmtsmt.recipes.parts.usmt.graph import check_sets, plan_usmt
from nmtsmt.recipes.schema import Recipe
from nmtsmt.recipes.sizes import Size, Sizes, sizes_of
from nmtsmt.system.description import SelectorSpec, Spec

logger = logging.getLogger(__name__)


class Plan:
    """One seed's final outputs. ``copies``, ``details`` and ``figures`` are as in a ``Part``."""

    def __init__(self, recipe: Recipe, raw: RawFiles, sizes: Sizes) -> None:
        held_out = recipe.rerank.held_out if recipe.uses_drnmt else 0
        unified = recipe.kind == "usmt" and recipe.spelling.unify and recipe.tune_on == "dev"
        corpus = Corpus(recipe, recipe.text, raw, sizes, held_out, dev_punctuation=unified)
        known, parts = plan_known(recipe, corpus)
        parts += _parts(recipe, corpus)
        features, selectors = _listed(recipe, parts)
        _check_names([*parts.generators, *selectors], parts.baselines)
        if selectors and (missing := {"dev", recipe.data.tuning} - set(corpus.sets)):
            cause = f"selectors need the set {min(missing)}, and there is none"
            raise InputError(cause, path=recipe.data.dir, remedy="Add it, or set selectors=[].")
        graph = Graph(
            corpus, parts.generators, features, selectors, recipe.rerank, recipe.data.tuning, known
        )
        self.rows = graph.rows
        """A segment's candidates, at most."""
        self.checks, self.evaluations = graph.checks, graph.evaluations(parts.baselines)
        dev = self.evaluations.get("dev") if graph.description.systems[1:] else None
        self.model = graph.model(dev)
        analysis, found = plan_analysis(graph, recipe.rerank, self.model, self.evaluations)
        self.analysis = analysis if recipe.report else None
        """What ``analysis_steps.analyse`` found out about the lists, for the report."""
        parts = _text_part(corpus) + parts + found
        self.copies, self.details, self.figures = parts.copies, parts.details, parts.figures
        singles = [offer.spec.system for offer in parts.generators if offer.spec.system]
        self.singles = singles if selectors or len(singles) > 1 else [*parts.baselines][1:2]
        """The systems that combine nothing. The report compares with the best of them."""
        self.repeats: dict[int, dict[str, Output]] = {}
        """The evaluations under each further seed."""

    @property
    def targets(self) -> list[Output]:
        """All that has to be made."""
        named = (self.evaluations, self.copies, self.details, *self.repeats.values())
        others = [output for outputs in named for output in outputs.values()]
        return [*self.checks, self.model, *others, *filter(None, [self.analysis])]


def plan(recipe: Recipe, *, measure: bool = False) -> Plan:
    """Expand a recipe into steps, and stop now for what would be missed only after training.

    Their costs mean something only if the text is to be measured.
    """
    raw, overlap = _raw_files(recipe)
    sizes: Sizes = defaultdict(Size)
    for data in dict.fromkeys(overlap.step.needs) if measure else ():
        sizes |= sizes_of(data, (recipe.source, recipe.target))
    first = Plan(recipe, raw, sizes)
    first.details["overlap"] = overlap
    known = {step.name: step for step in ordered_steps(first.targets)}
    for seed in range(recipe.seed + 1, recipe.seed + recipe.seeds):
        again = Plan(recipe.model_copy(update={"seed": seed}), raw, sizes)
        first.repeats[seed] = _beside(again.evaluations, known, f"seed{seed}.")
    return first


def _raw_files(recipe: Recipe) -> tuple[RawFiles, Output]:
    """Without supervision, dev and the default test set are used only if they exist."""
    required, optional = ["train"] if recipe.reads_train else [], []
    if recipe.kind == "usmt":
        named = recipe.data.tests if "tests" in recipe.data.model_fields_set else ()
        required += ["mono", *named]
        optional += [name for name in recipe.scored_sets if name not in named]
    else:
        required += recipe.scored_sets
        optional += ["mono"] if recipe.reads_mono else []
    raw, overlap = raw_files(
        recipe, required, [*optional, *([DATASTORE] if recipe.uses_knn else [])]
    )
    if recipe.kind == "usmt":
        check_sets(recipe, raw)
    elif (recipe.uses_smt or recipe.back_translates) and ("mono", recipe.target) not in raw:
        logger.warning(
            "there is no mono.%s: the language model sees only the parallel text, "
            "and nothing is back-translated",
            recipe.target,
        )
    return raw, overlap


def _text_part(corpus: Corpus) -> Part:
    """The sets as they are published, and what the filters removed."""
    copies = {f"sets/source.{name}.txt": corpus.pair(name)[0] for name in corpus.sets}
    for name in corpus.sets:
        for number, reference in enumerate(corpus.references(name), 1):
            copies[f"sets/reference{number if number > 1 else ''}.{name}.txt"] = reference
    return Part(copies=copies, details=corpus.details, figures=[filter_table])


def _parts(recipe: Recipe, corpus: Corpus) -> Part:
    """All that the recipe's parts offer."""
    rerank, device = recipe.rerank, recipe.nmt.training.device
    parts, phrases = Part(), PhraseModels(recipe.smt, corpus)
    neural = NeuralModels(recipe.nmt, recipe.candidates, corpus)
    models: dict[str, Output] = {}
    if recipe.kind == "usmt":
        unsupervised, models = plan_usmt(recipe, neural, recipe.backtranslation)
        parts += unsupervised
    if recipe.uses_smt:
        parts += phrases.part(recipe.smt_features, rerank.lex)
    if recipe.nmt.models or recipe.pretrained:
        check_engine(recipe.nmt)
    if recipe.nmt.models and not recipe.nmt.unsupervised:
        back, synthetic = recipe.backtranslation, []
        if recipe.back_translates and corpus.has("mono", 1):
            reverse = phrases.reverse() if back.model == "smt" else neural.reverse(back.beam)
            synthetic = plan_back_translation(back, corpus, reverse)
        models = neural.train(synthetic, corpus.size("mono", 1).first(back.lines))
    if models:
        parts += neural.part(models, rerank.per_subword)
        if recipe.uses_knn:
            parts += plan_knn(recipe.knn, neural, neural.members(models))
    parts += plan_pretrained(recipe.pretrained, recipe.nmt, corpus, rerank.per_subword)
    parts += plan_outside(recipe.outside, corpus)
    parts += plan_llms(recipe.llm, recipe.judge)
    parts.generators += plug_generators(recipe.plugins, recipe.generators)
    if not parts.generators:
        remedy = "Add --set outside.NAME.outputs.SET=FILE for each system, or turn on smt or nmt."
        raise InputError("the recipe has no generator", remedy=remedy)
    if recipe.uses_drnmt:
        teacher = _default_generator(recipe, parts)
        parts += plan_drnmt(recipe.drnmt, rerank, corpus, teacher, device)
    if "QE" in recipe.feature_names:
        parts += plan_qe(recipe.qe, device)
    names, unit = recipe.selector_names, recipe.drnmt.length_unit
    parts += selection.plan_selection(rerank, names, parts.generators, corpus.view, unit, device)
    lists = selection.all_lists(rerank, parts.generators)
    parts.features |= plug_features(recipe.plugins, recipe.feature_names)
    parts.selectors |= plug_selectors(recipe.plugins, names, lists)
    return parts


def _default_generator(recipe: Recipe, parts: Part) -> Offer[Any]:
    """DrNMT learns from the first neural model's lists, or else from the first that can be made."""
    wanted = [*recipe.nmt.members[:1], "nmt"]
    # An LLM would be paid for the whole training text.
    able = {o.spec.name: o for o in parts.generators if not (o.supplied or o.endpoint)}
    if not able:
        remedy = "Turn on smt or nmt, or leave out DRNMT, drnmt and two-stage."
        raise InputError("DrNMT needs a generator that can make its training lists", remedy=remedy)
    return next(able[name] for name in (*wanted, *able) if name in able)


def _listed(recipe: Recipe, parts: Part) -> tuple[list[Offer[Spec]], list[Offer[SelectorSpec]]]:
    """The features that some selector reads, and the selectors, each told what it gets."""
    features: dict[str, Offer[Spec]] = {}
    selectors = []
    for name in recipe.selector_names:
        offer, own = parts.selectors[name], selection.OWN_FEATURES.get(name)
        groups = dict.fromkeys(own or recipe.rerank.features)
        read = [feature for group in groups for feature in parts.features.get(group, ())]
        read = read if own else [*parts.unlisted_features, *read]
        if offer.linear and not (read or offer.spec.settings["indicators"]):
            raise InputError(
                "rerank.features has only neural features, and the recipe has no models for them",
                remedy="Add features such as LEX, LM and LEN.",
            )
        _check_names(read, ())
        features |= {feature.spec.name: feature for feature in read}
        update = {"features": tuple(feature.spec.name for feature in read)}
        selectors.append(replace(offer, spec=offer.spec.model_copy(update=update)))
    return list(features.values()), selectors


def _check_names(offers: Sequence[Offer[Any]], others: Iterable[str]) -> None:
    """A class that is listed as ``module:Class`` brings its own name."""
    names = Counter([*(offer.spec.name for offer in offers), *others])
    for name in (name for name, count in names.items() if count > 1):
        raise InputError(f"two parts of the recipe are called {name}", remedy="Rename one of them.")


def _beside(
    outputs: Mapping[str, Output], known: Mapping[str, Step], prefix: str
) -> dict[str, Output]:
    """The same outputs, from steps that are renamed unless they equal the ``known`` ones."""
    steps: dict[Step, Step] = {}

    def moved(item: Path | Output) -> Path | Output:
        return Output(steps[item.step], item.name) if isinstance(item, Output) else item

    for step in ordered_steps(outputs.values()):
        new = replace(step, name=prefix + step.name, inputs=map_inputs(step.inputs, moved))
        twin = known[step.name]
        same = twin.settings == new.settings and map_inputs(twin.inputs, lambda i: i) == new.inputs
        steps[step] = twin if same else new
    return {name: Output(steps[output.step], output.name) for name, output in outputs.items()}
