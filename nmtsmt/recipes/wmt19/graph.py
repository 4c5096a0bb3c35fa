"""The graph of the WMT19 system: SMT and NMT generate, features score, KB-MIRA weighs."""

import logging
from dataclasses import dataclass
from typing import Any

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.features.registry import FEATURES
from nmtsmt.pipeline.step import Inputs, Output, Step, on_device
from nmtsmt.recipes.data import raw_files
from nmtsmt.recipes.kinds import Plan
from nmtsmt.recipes.wmt19.nmt_steps import check_nmt_engine, generator_spec, plan_nmt
from nmtsmt.recipes.wmt19.outside_steps import plan_outside
from nmtsmt.recipes.wmt19.pretrained_steps import plan_pretrained
from nmtsmt.recipes.wmt19.schema import BUILTIN_FEATURES, Recipe
from nmtsmt.recipes.wmt19.smt import plan_smt
from nmtsmt.recipes.wmt19.text import Corpus, plan_corpus
from nmtsmt.system.description import (
    TEXT_FOLDER,
    Description,
    FeatureSpec,
    GeneratorSpec,
    OutsideSpec,
    SmtSpec,
    reads_raw,
)
from nmtsmt.tuning import OPTIMIZERS

logger = logging.getLogger(__name__)

# Named, not imported: a run that is already cached then never loads numpy or torch.
_STEPS = "nmtsmt.recipes.wmt19.rerank_steps"


def plan(recipe: Recipe) -> Plan:
    """Expand a recipe into steps."""
    _check(recipe)
    raw = raw_files(recipe, ["train", *recipe.scored_sets], optional=["mono"])
    if ("mono", recipe.target) not in raw:
        logger.warning(
            "there is no mono.%s: the language model sees only the parallel text, "
            "and nothing is back-translated",
            recipe.target,
        )
    corpus = plan_corpus(recipe, raw)
    smt = plan_smt(recipe, corpus)
    neural = plan_nmt(recipe, corpus, smt.reverse)
    models = {f"nmt/{name}": folder for name, folder in neural.items()}
    models |= {"smt": smt.tuned, "lex": smt.lex}
    pretrained, outside = plan_pretrained(recipe, raw), plan_outside(recipe, corpus)
    models |= pretrained.models | outside.models
    generators = _generators(recipe, list(neural))
    description = Description(
        generators=(*generators, *pretrained.generators, *outside.generators),
        features=(*pretrained.features, *_features(recipe, list(neural))),
        splices=recipe.rerank.splices,
    )
    if not description.features:
        raise InputError(
            "rerank.features has only neural features, and the recipe has no models for them",
            remedy="Add features such as LEX, LM and LEN.",
        )
    needs = pretrained.needs | outside.needs
    makings = _Makings(recipe, corpus, description, models, outside.outputs, needs)
    lists, originals = {}, {}
    for name in corpus.sets:
        lists[name], originals[name] = _plan_lists(name, makings)
    tuning = Step(
        "rerank.tune",
        f"{_STEPS}:tune_reranker",
        {"nbest": lists["dev"], "reference": corpus.sets["dev"][1]},
        {
            "optimizer": recipe.rerank.optimizer,
            "metric": recipe.rerank.metric,
            "seed": recipe.seed,
            # No feature speaks for an outside system, so the tuner learns how far to trust each.
            **({"indicators": True} if recipe.outside else {}),
        },
        memory_gib=2,
        priority=2,
    )
    weights = tuning / "weights.txt"
    evaluations = {
        name: Step(
            f"evaluate.{name}",
            f"{_STEPS}:evaluate_set",
            {
                "nbest": lists[name],
                "weights": weights,
                "text": corpus.text,
                "reference": corpus.raw_sets[name][1],
                **originals[name],
            },
            {"systems": description.systems},
        )
        / "."
        for name in lists
    }
    used = {path for s in (*description.generators, *description.features) for path in s.models}
    parts = {path: models[path] for path in sorted(used)} | {TEXT_FOLDER: corpus.text}
    model = Step(
        "model",
        f"{_STEPS}:assemble_model",
        {"parts": parts, "weights": weights, "dev": evaluations["dev"]},
        {"description": description, "metric": recipe.rerank.metric},
    )
    copies = {f"nbest/{name}.nbest.gz": nbest for name, nbest in lists.items()}
    for name, (source, reference) in corpus.raw_sets.items():
        copies |= {f"nbest/{name}.{key}.gz": file for key, file in originals[name].items()}
        copies |= {f"sets/source.{name}.txt": source, f"sets/reference.{name}.txt": reference}
    inputs: dict[str, Inputs] = {
        "lists": lists,
        "originals": {name: file for name in lists for file in originals[name].values()},
        "references": {name: reference for name, (_, reference) in corpus.raw_sets.items()},
        "text": corpus.text,
        "weights": weights,
        "dev": evaluations["dev"],
    }
    return Plan(
        model / ".", evaluations, copies, smt.details, analysis=_plan_analysis(recipe, inputs)
    )


def _plan_analysis(recipe: Recipe, inputs: dict[str, Inputs]) -> Output | None:
    options = recipe.rerank.model_dump(include={"optimizer", "metric"})
    options |= {"seed": recipe.seed, "seeds": recipe.rerank.ablation_seeds}
    step = Step(
        "rerank.analyse",
        "nmtsmt.recipes.wmt19.analysis_steps:analyse",
        inputs,
        {"options": options},
        threads=available_cpus(),
        memory_gib=2,
    )
    return step / "analysis.json" if recipe.report else None


def _check(recipe: Recipe) -> None:
    for optimizer in (recipe.rerank.optimizer, recipe.smt.tuning.optimizer):
        OPTIMIZERS.get(optimizer)
    for name in recipe.rerank.features:
        if name not in BUILTIN_FEATURES:
            FEATURES.get(name, others=BUILTIN_FEATURES)
    check_nmt_engine(recipe)


def _generators(recipe: Recipe, neural: list[str]) -> tuple[GeneratorSpec, ...]:
    """SMT, the ensemble, and each neural model that is not the whole ensemble."""
    members = [name for name in neural if name.startswith("l2r")]
    groups = {"nmt": members} | {name: [name] for name in neural if [name] != members}
    return (
        SmtSpec(name="smt", models=("smt",), search=recipe.smt.search, nbest=recipe.smt.nbest),
        *(
            generator_spec(recipe)(
                name=name,
                models=tuple(f"nmt/{model}" for model in models),
                beams=recipe.nmt.beams,
                normalize=recipe.nmt.normalize,
            )
            for name, models in groups.items()
            if models
        ),
    )


def _features(recipe: Recipe, neural: list[str]) -> tuple[FeatureSpec, ...]:
    def scorers(direction: str) -> list[FeatureSpec]:
        return [
            FeatureSpec(
                kind="marian" if recipe.nmt.engine == "marian" else "neural",
                name=name.upper(),
                models=(f"nmt/{name}",),
                per_subword=recipe.rerank.per_subword,
            )
            for name in neural
            if name.startswith(direction)
        ]

    builtin = {
        "L2R": scorers("l2r"),
        "R2L": scorers("r2l"),
        "LEX": [FeatureSpec(kind="lex", name="LEX", models=("lex",), lexical=recipe.rerank.lex)],
        "LM": [FeatureSpec(kind="lm", name="LM", models=("smt",))],
        "LEN": [FeatureSpec(kind="len", name="LEN")],
        "SMT": [FeatureSpec(kind="smt", name="SMT", models=("smt",))],
        "CONSENSUS": [FeatureSpec(kind="consensus", name="CONSENSUS")],
    }
    return tuple(
        spec
        for name in dict.fromkeys(recipe.rerank.features)
        for spec in builtin.get(name, [FeatureSpec(kind="plugin", name=name)])
    )


@dataclass(frozen=True)
class _Makings:
    """What each set's list is made from.

    ``outputs`` is by outside system and set. ``needs`` has, by a model's place in the folder, what
    the steps that load it ask of the machine, if that is not the usual.
    """

    recipe: Recipe
    corpus: Corpus
    description: Description
    models: dict[str, Output]
    outputs: dict[tuple[str, str], Output]
    needs: dict[str, dict[str, Any]]


def _plan_lists(name: str, makings: _Makings) -> tuple[Output, dict[str, Output]]:
    """One set's merged and scored list, and its ``originals`` if some rows came as raw text.

    Each generator and feature is a step of its own.
    """
    corpus, description = makings.corpus, makings.description
    tokens, raw_source = corpus.sets[name][0], corpus.raw_sets[name][0]

    def step(action: str, spec: GeneratorSpec | FeatureSpec, **more: Output) -> Step:
        label = f"{action}.{name}.{spec.name}"
        if isinstance(spec, OutsideSpec):
            supplied = {"source": raw_source, "outputs": makings.outputs[spec.name, name]}
            return Step(label, f"{_STEPS}:list_outputs", supplied)
        needs: dict[str, Any] = {"threads": max(available_cpus() // 4, 1)}
        if spec.kind in ("nmt", "neural", "marian"):
            needs |= on_device(makings.recipe.nmt.training.device, uses_torch=spec.kind != "marian")
        for path in spec.models:
            needs |= makings.needs.get(path, {})
        source = raw_source if reads_raw(spec) else tokens
        return Step(
            label,
            f"{_STEPS}:{action}",
            {"source": source, "models": [makings.models[path] for path in spec.models], **more},
            {"spec": spec},
            # Dev goes first, so that tuning runs beside the other sets.
            priority=0.5 if name == "dev" else 0,
            **needs,
        )

    generators = description.generators
    inputs: dict[str, Inputs] = {"lists": [step("generate", spec) / "nbest" for spec in generators]}
    settings = {"names": [spec.name for spec in generators], "splices": description.splices}
    if raw := [spec.name for spec in generators if reads_raw(spec)]:
        inputs["text"], settings["raw"] = corpus.text, raw
    merged = Step(f"merge.{name}", f"{_STEPS}:merge_lists", inputs, settings)
    nbest, originals = merged / "nbest", {"originals": merged / "originals.gz"} if raw else {}
    printing = {"text": corpus.text, **originals}
    columns = [
        step("score", spec, nbest=nbest, **(printing if reads_raw(spec) else {})) / "."
        for spec in description.features
    ]
    joined = Step(f"list.{name}", f"{_STEPS}:join_columns", {"nbest": nbest, "columns": columns})
    return joined / "nbest.gz", originals
