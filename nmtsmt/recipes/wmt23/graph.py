"""The graph of the WMT23 system."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmtsmt.core.cpus import available_cpus, half_of_cpus
from nmtsmt.core.errors import InputError, require
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.pipeline.step import Inputs, Output, Step, on_device
from nmtsmt.recipes.data import RawFiles, raw_files
from nmtsmt.recipes.kinds import Plan
from nmtsmt.recipes.wmt23.figures import figures
from nmtsmt.recipes.wmt23.schema import Recipe
from nmtsmt.system.description import TEXT_FOLDER
from nmtsmt.system.staged import names

# Named, not imported: a run that is already cached then never loads torch.
_DATA, _MODEL, _SELECTION = (f"{__package__}.{n}_steps" for n in ("data", "model", "selection"))


@dataclass(frozen=True)
class _Text:
    """The SentencePiece models, their vocabularies, the training text, and dev in pieces."""

    pieces: Output
    vocabularies: list[Output]
    split: Step
    dev: Output


@dataclass(frozen=True)
class _Generators:
    """Each model's folder, by name, and with kNN-MT its datastore and vote."""

    models: dict[str, Output]
    store: Output | None
    vote: Output | None

    @property
    def names(self) -> list[str]:
        return names.generator_names(list(self.models), self.store is not None)


def plan(recipe: Recipe) -> Plan:
    """Expand a recipe into steps."""
    _check(recipe)
    optional = [*["mono"] * bool(recipe.text.truecase), *["datastore"] * recipe.knn.enabled]
    raw = raw_files(recipe, ["train", *recipe.scored_sets], optional)
    sets = {name: _sides(recipe, raw, name) for name in recipe.scored_sets}
    text = _plan_text(recipe, raw)
    generators = _plan_generators(recipe, raw, text)
    lists = {name: _plan_lists(recipe, name, sets[name][0], text, generators) for name in sets}
    fetched, drnmt = _plan_drnmt(recipe, text, generators, lists["dev"], sets["dev"])
    pools = {
        name: _plan_pool(recipe, name, sets[name][0], lists[name], text, generators, drnmt)
        for name in sets
    }
    record = drnmt / "record.json"
    choice = _neural(
        recipe,
        "rerank.tune",
        f"{_SELECTION}:tune_choice",
        {
            "pool": pools["dev"],
            "sides": sets["dev"],
            "record": record,
            "vote": generators.vote,
            "utility_models": recipe.rerank.utility_models,
        },
        {
            **_rule(recipe),
            "models": len(generators.models),
            "candidates": recipe.candidates,
            "kbmira": recipe.rerank.kbmira,
            "seed": recipe.seed,
        },
    )
    evaluations = {
        name: _neural(
            recipe,
            f"evaluate.{name}",
            f"{_SELECTION}:evaluate_set",
            {"pool": pools[name], "sides": sets[name], "choice": choice / "."},
            {"language": recipe.target},
        )
        / "."
        for name in sets
    }
    analysis = Step(
        "analysis",
        f"{_SELECTION}:gather_analysis",
        {"sets": {n: e / "analysis.json" for n, e in evaluations.items()}, "choice": choice / "."},
    )
    parts = {".": choice / ".", TEXT_FOLDER: text.pieces, names.DRNMT_FOLDER: drnmt / "model"}
    parts |= {f"{names.MODELS_FOLDER}/{name}": folder for name, folder in generators.models.items()}
    parts |= {names.DATASTORE_FOLDER: generators.store} if generators.store else {}
    copies: dict[str, Output] = {}
    for name, (source, reference) in sets.items():
        copies |= {f"sets/source.{name}.txt": source, f"sets/reference.{name}.txt": reference}
        copies[f"sets/oracle.{name}.txt"] = evaluations[name] / "oracle.txt"
        copies[f"nbest/{name}.nbest.gz"] = pools[name]
    details = {
        "filters": text.split / "filters.json",
        "pretrained": fetched / "pretrained.json",
        "drnmt": record,
        "analysis": analysis / "analysis.json",
    }
    model = Step("model", f"{_SELECTION}:assemble_model", {"parts": parts})
    return Plan(model / ".", evaluations, copies, details, figures, baseline=names.ENSEMBLE)


def _check(recipe: Recipe) -> None:
    if recipe.knn.enabled:
        require("faiss", extra="wmt23", purpose="kNN-MT")
    for path in recipe.rerank.utility_models:
        if path and not path.is_dir():
            raise InputError("is a file", path=path, remedy="Name its folder in rerank.utility.")


def _rule(recipe: Recipe) -> dict[str, Any]:
    return {
        "utility": recipe.rerank.model_dump()["utility"],
        "tokenize": tokenizer_for(recipe.target),
    }


def _sides(recipe: Recipe, raw: RawFiles, name: str) -> list[Output]:
    for language in (recipe.source, recipe.target):
        if (name, language) not in raw:
            raise InputError(f"there is no {name}.{language}", remedy="Give both sides, or none.")
    return [raw[name, recipe.source], raw[name, recipe.target]]


def _neural(
    recipe: Recipe,
    name: str,
    function: str,
    inputs: dict[str, Inputs],
    settings: dict[str, Any],
    priority: float = 0,
) -> Step:
    """A step that runs a network on half of the cores, or on a GPU."""
    return Step(
        name,
        function,
        inputs,
        settings,
        threads=half_of_cpus(),
        memory_gib=3,
        priority=priority,
        **on_device(recipe.nmt.training.device),
    )


def _plan_text(recipe: Recipe, raw: RawFiles) -> _Text:
    text, languages = recipe.text, (recipe.source, recipe.target)
    identifier = text.language_model if text.language_filter else None
    filtered = Step(
        "filter",
        f"{_DATA}:filter_pairs",
        {
            "sides": _sides(recipe, raw, "train"),
            "identifier": identifier and identifier.expanduser(),
            "mono": [raw.get(("mono", language)) for language in languages],
        },
        {
            "languages": languages,
            "confidence": text.language_confidence if text.language_filter else None,
            "truecase": [language in text.truecase for language in languages],
            "seed": recipe.seed,
        },
    )
    learnt = [
        Step(
            f"pieces.{language}",
            f"{_DATA}:train_pieces",
            {"text": filtered / side},
            {
                "size": text.pieces_of.get(language, text.pieces),
                "coverage": text.coverage.get(language, 1.0),
                "fold": side == "source",
                "seed": recipe.seed,
            },
        )
        for side, language in zip(("source", "target"), languages, strict=True)
    ]
    pieces = Step("text", f"{_DATA}:gather_pieces", {"models": [s / "model" for s in learnt]}) / "."
    split = Step(
        "split",
        f"{_DATA}:split_pairs",
        {"filtered": filtered / ".", "text": pieces},
        {
            "max_length": text.max_length,
            "max_ratio": text.max_ratio,
            "held_out": recipe.rerank.held_out,
            "seed": recipe.seed,
        },
    )
    dev = _plan_encoding(recipe, raw, "dev", pieces)
    return _Text(pieces, [step / "vocab.yml" for step in learnt], split, dev)


def _plan_encoding(recipe: Recipe, raw: RawFiles, name: str, pieces: Output) -> Output:
    inputs: dict[str, Inputs] = {"sides": _sides(recipe, raw, name), "text": pieces}
    return Step(f"encode.{name}", f"{_DATA}:encode_pairs", inputs) / "."


def _plan_generators(recipe: Recipe, raw: RawFiles, text: _Text) -> _Generators:
    nmt, models = recipe.nmt, {}
    train, replicas = [text.split / "source", text.split / "target"], nmt.training.replicas
    for index, name in enumerate(names.model_names(len(nmt.variants))):
        model, training = nmt.variants[index].of(nmt.model, nmt.training)
        step = Step(
            f"nmt.{name}",
            f"{_MODEL}:train_generator",
            {"train": train, "dev": text.dev, "vocabularies": text.vocabularies},
            {"model": model, "training": training, "seed": (recipe.seed * 1009 + index) % 2**31},
            threads=max(nmt.threads or available_cpus() // len(nmt.variants), replicas),
            memory_gib=2 * replicas,
            priority=3 if index == 0 else 2,
            **on_device(training.device, replicas),
        )
        models[name] = step / "."
    if not recipe.knn.enabled:
        return _Generators(models, None, None)
    if any(name == "datastore" for name, _ in raw):
        encoded = _plan_encoding(recipe, raw, "datastore", text.pieces)
        train = [encoded / "source", encoded / "target"]
    folders = list(models.values())
    inputs: dict[str, Inputs] = {"model": folders[0], "sides": train}
    store = _neural(
        recipe, "knn.store", f"{_MODEL}:store_keys", inputs, {"settings": recipe.knn.index}, 1
    )
    tuning = _neural(
        recipe,
        "knn.tune",
        f"{_MODEL}:choose_vote",
        {
            "models": folders,
            "store": store / "store",
            "dev": text.dev,
            "reference": raw["dev", recipe.target],
        },
        {"settings": recipe.knn, "tokenize": tokenizer_for(recipe.target)},
        1,
    )
    return _Generators(models, store / "store", tuning / "vote.json")


def _plan_lists(
    recipe: Recipe, set_name: str, source: Output, text: _Text, generators: _Generators
) -> dict[str, Output]:
    lists: dict[str, Output] = {}
    for name in generators.names:
        members = names.members(name, list(generators.models))
        step = _neural(
            recipe,
            f"generate.{set_name}.{name}",
            f"{_MODEL}:generate",
            {
                "source": source,
                "text": text.pieces,
                "models": [generators.models[member] for member in members],
                "knn": [generators.store, generators.vote] if name == names.KNN else None,
            },
            {"name": name, "settings": recipe.candidates, "seed": recipe.seed},
            # DrNMT waits for the default model's dev list.
            1.5 if set_name == "dev" and name == generators.names[0] else 0,
        )
        lists |= {names.list_name(name, way): step / way for way in (names.BEAM, names.TOP_P)}
    return lists


def _plan_pool(
    recipe: Recipe,
    name: str,
    source: Output,
    lists: dict[str, Output],
    text: _Text,
    generators: _Generators,
    drnmt: Step,
) -> Output:
    """A set's lists, merged and scored."""
    inputs: dict[str, Inputs] = {
        "source": source,
        "lists": lists,
        "drnmt": drnmt / "model",
        "models": list(generators.models.values()) if recipe.rerank.kbmira else [],
        "text": text.pieces,
        "utility_models": recipe.rerank.utility_models,
    }
    step = _neural(recipe, f"score.{name}", f"{_MODEL}:score_pool", inputs, _rule(recipe))
    return step / "nbest.gz"


def _plan_drnmt(
    recipe: Recipe,
    text: _Text,
    generators: _Generators,
    dev_lists: dict[str, Output],
    dev: list[Output],
) -> tuple[Step, Step]:
    """The step that fetches the pretrained models before all else, and the one that trains."""
    folder = Path(recipe.drnmt.encoder).expanduser()
    encoder = folder if folder.is_dir() else None
    fetched = Step(
        "pretrained",
        f"{_MODEL}:fetch_pretrained",
        {"encoder": encoder, "utility_models": recipe.rerank.utility_models},
        {"settings": recipe.drnmt, **_rule(recipe)},
        memory_gib=3,
        priority=4,
    )
    shards = [
        _neural(
            recipe,
            f"drnmt.lists.{number}",
            f"{_MODEL}:generate_training_lists",
            {
                "sides": [text.split / "drnmt.source", text.split / "drnmt.target"],
                "text": text.pieces,
                "model": next(iter(generators.models.values())),
            },
            {"settings": recipe.candidates, "shard": [number, recipe.rerank.shards]},
            1.5,
        )
        / "."
        for number in range(1, recipe.rerank.shards + 1)
    ]
    trained = _neural(
        recipe,
        "drnmt.train",
        f"{_MODEL}:train_reranker",
        {"shards": shards, "dev": [next(iter(dev_lists.values())), *dev], "encoder": encoder},
        {"settings": recipe.drnmt, "language": recipe.target, "seed": recipe.seed},
        1.5,
    )
    return fetched, trained
