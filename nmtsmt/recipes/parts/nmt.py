"""The NMT part: Transformers that search and sample, and that score as L2R and R2L."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from nmtsmt.core.component import WORDS
from nmtsmt.core.cpus import available_cpus
from nmtsmt.nmt.engine import EngineChoice, EngineName, engine_named, has_ctranslate2
from nmtsmt.nmt.marian.options import unsupported
from nmtsmt.nmt.settings import ModelSettings, TrainingSettings
from nmtsmt.pipeline.step import Output, on_device
from nmtsmt.recipes.costs import Network
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.parts.base import Offer, Part
from nmtsmt.recipes.parts.text import Corpus, Pair
from nmtsmt.recipes.settings import Commas, Count, Group, Rate
from nmtsmt.recipes.sizes import Size
from nmtsmt.recipes.steps import Steps
from nmtsmt.system.description import TEXT_FOLDER, GeneratorSpec, Spec

ENSEMBLE = "nmt"
TRAINING_PRIORITY = 1
"""Training takes longest, so it starts as soon as it can."""


class Variant(Group):
    """How one model differs from ``nmt.model`` and ``nmt.training``."""

    encoder_layers: Count | None = None
    decoder_layers: Count | None = None
    dropout: Rate | None = None
    attention_dropout: Rate | None = None
    initialisation: Literal["glorot", "copy"] | None = None

    def of(
        self, model: ModelSettings, training: TrainingSettings
    ) -> tuple[ModelSettings, TrainingSettings]:
        """The settings with these changes."""
        changes = self.model_dump(exclude_none=True)
        shape = {key: changes.pop(key) for key in ModelSettings.model_fields if key in changes}
        return model.model_copy(update=shape), training.model_copy(update=changes)


class Nmt(Group):
    """The neural systems."""

    enabled: bool = Field(default=True, description="Train these generators.")
    train_on: Literal["parallel", "synthetic"] = Field(
        default="parallel",
        description="parallel, or only [what unsupervised SMT has translated](usmt.md).",
    )
    engine: EngineChoice = Field(
        default="torch",
        description="What trains and decodes. ctranslate2 is torch with a faster search, which "
        "auto uses, in 8 bits, where it is installed.",
    )
    left_to_right: int = Field(default=4, ge=0, description="Models in the ensemble.")
    variants: Annotated[tuple[Variant, ...], Field(min_length=1)] | None = Field(
        default=None, description="Or a model for each entry, which says how it differs."
    )
    right_to_left: int = Field(default=1, ge=0, description="Models that write backwards.")
    ensemble: Literal["log-sum", "average"] = Field(
        default="log-sum", description="Add the models' log probabilities, or average them as such."
    )
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    threads: Count | None = Field(
        default=None, description="Threads per training. Default: the cores, shared by the models."
    )
    beams: Annotated[tuple[Count, ...], Commas] = Field(
        default=(12, 100),
        min_length=1,
        description="Each beam gives a list of its size. The first gives a model's own output.",
    )
    normalize: float = Field(default=1, ge=0, description="Power of the length in beam search.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.engine not in ("torch", "auto") and self.ensemble == "average":
            raise ValueError(
                f"{self.engine} has no ensembles that average probabilities. Use nmt.engine=torch."
            )
        for variant in self.models.values() if self.engine == "marian" else ():
            if refusal := unsupported(*variant.of(self.model, self.training)):
                raise ValueError(refusal)
        return self

    @property
    def trainer(self) -> EngineName:
        """The engine that trains and scores. CTranslate2 only searches."""
        return "marian" if self.engine == "marian" else "torch"

    @property
    def unsupervised(self) -> bool:
        """Whether there are models that learn from no parallel text."""
        return bool(self.models) and self.train_on == "synthetic"

    @property
    def members(self) -> list[str]:
        """The models of the ensemble."""
        return [name for name in self.models if not name.startswith("r2l")]

    @property
    def models(self) -> dict[str, Variant]:
        """``l2r1``... or the variants ``m1``..., and ``r2l1``..."""
        forward = {f"l2r{n + 1}": Variant() for n in range(self.left_to_right)}
        if self.variants:
            forward = {f"m{n + 1}": variant for n, variant in enumerate(self.variants)}
        backward = {f"r2l{n + 1}": Variant() for n in range(self.right_to_left)}
        return forward | backward if self.enabled else {}


class Candidates(Group):
    """The lists that each neural generator gives."""

    beam: Count | None = Field(default=None, description="One beam, in place of nmt.beams.")
    samples: int = Field(default=0, ge=0, description="Size of a further, sampled list.")
    top_p: float = Field(default=0.7, gt=0, le=1, description="Mass that tokens are drawn from.")
    normalize: float | None = Field(
        default=None, ge=0, allow_inf_nan=False, description="In place of nmt.normalize."
    )


def check_engine(settings: Nmt) -> None:
    """Stop now if the engine is missing."""
    if settings.engine == "ctranslate2":
        from nmtsmt.nmt.ctranslate2.translator import find_ctranslate2

        find_ctranslate2()
    if settings.engine == "marian":
        from nmtsmt.nmt.marian.program import find_marian

        find_marian()


@dataclass(frozen=True)
class NeuralModels:
    """Plans models, and generators from them. Models are given by place in the model folder."""

    settings: Nmt
    candidates: Candidates
    corpus: Corpus

    def train(self, synthetic: Sequence[Pair], size: Size) -> dict[str, Output]:
        """Every model, trained on the parallel text and on ``size`` more."""
        corpus = self.corpus
        pairs, dev = [corpus.training(corpus.view), *synthetic], corpus.pair("dev", corpus.view)
        return self.train_on(pairs, corpus.size("train") + size, dev, corpus.subwords)

    def train_on(
        self, pairs: Sequence[Pair], size: Size, dev: Pair, subwords: Mapping[str, Any]
    ) -> dict[str, Output]:
        """Every model, trained on just these pairs."""
        corpus, names = self.corpus, self.settings.models
        # With its own text processing, a model can be used alone on raw lines.
        text = corpus.folder(WORDS) if corpus.view == WORDS else None
        inputs = {"pairs": pairs, "dev": dev, "text": text, **subwords}
        threads = available_cpus() // len(names)
        return {f"nmt/{n}": self._training(n, names[n], inputs, size, threads) for n in names}

    def reverse(self, beam: int) -> Offer[GeneratorSpec]:
        """A model from target to source, for back-translation."""
        corpus = self.corpus
        inputs = {
            "pairs": [corpus.training(corpus.view)[::-1]],
            "dev": corpus.pair("dev", corpus.view)[::-1],
            "text": None,
            "codes": corpus.subwords["codes"],
            "vocabularies": corpus.subwords["vocabularies"][::-1],
        }
        model = self._training("reverse", Variant(), inputs, corpus.size("train"), available_cpus())
        planner = replace(self, candidates=Candidates(beam=beam))
        return planner.generators("reverse", {"reverse": model})[0]

    def part(self, models: Mapping[str, Output], per_subword: bool) -> Part:
        """The ensemble, each model that is not the whole ensemble, and the features."""
        members = self.members(models)
        groups = {ENSEMBLE: members} if members else {}
        groups |= {Path(p).name: {p: model} for p, model in models.items() if [p] != [*members]}
        features: dict[str, list[Offer[Spec]]] = {"L2R": [], "R2L": []}
        scoring = {"engine": self.settings.trainer, "per_subword": per_subword}
        for place, model in models.items():
            name = Path(place).name.upper()
            scorer = self._feature({place: model}, "NMT", name, {"model": place}, **scoring)
            features["L2R" if place in members else "R2L"].append(scorer)
        if self.settings.variants:
            features["L2R"] = [self._feature(members, "ENSEMBLE", "L2R", {"models": [*members]})]
        return Part([g for group in groups.items() for g in self.generators(*group)], features)

    def members(self, models: Mapping[str, Output]) -> dict[str, Output]:
        """Those of the ensemble."""
        return {p: model for p, model in models.items() if Path(p).name in self.settings.members}

    def generators(
        self, name: str, models: Mapping[str, Output], store: str | None = None
    ) -> list[Offer[GeneratorSpec]]:
        """The beam list of some models, and any sampled one. kNN-MT reads a ``store``."""
        nmt, sizes = self.settings, self.candidates
        engine, beams = "torch" if store else nmt.engine, [sizes.beam] if sizes.beam else nmt.beams
        shared = {
            "normalize": nmt.normalize if sizes.normalize is None else sizes.normalize,
            "ensemble": "average" if store else nmt.ensemble,
        }

        def offer(rows: int, settings: dict[str, Any], **names: Any) -> Offer[GeneratorSpec]:
            files: dict[str, Any] = {"models": [*models], **({"store": store} if store else {})}
            settings = shared | settings
            return Offer(
                GeneratorSpec(view=self.corpus.view, files=files, settings=settings, **names),
                models,
                lambda text: self.network().searching(text, rows) * len(models),
                self.needs(settings.get("engine")),
                rows=rows,
                indicator=bool(store) or "samples" in settings,
                costly=True,
            )

        searching = {"beams": [*beams], "engine": engine}
        offers = [offer(sum(beams), searching, kind="beam", name=name, system=name)]
        if sizes.samples:
            drawing = {"samples": sizes.samples, "top_p": sizes.top_p}
            offers.append(offer(sizes.samples, drawing, kind="sampling", name=f"{name}.top-p"))
        return offers

    def network(self, shape: ModelSettings | None = None) -> Network:
        """What costs are estimated from."""
        text = self.corpus.settings
        vocabulary = text.bpe_merges if self.corpus.view == WORDS else text.pieces
        return Network(shape or self.settings.model, vocabulary)

    def needs(self, engine: str | None = None, replicas: int = 1) -> dict[str, Any]:
        """What a step that runs a model asks of the machine."""
        gpus = on_device(self.settings.training.device, replicas, uses_torch=engine != "marian")
        version = {"version": "1-int8"} if engine == "auto" and has_ctranslate2() else {}
        return {"memory_gib": 2 * replicas, **gpus, **version}

    def _feature(
        self, models: Mapping[str, Output], kind: str, name: str, places: dict, **settings: Any
    ) -> Offer[Spec]:
        return Offer(
            Spec(kind=kind, name=name, view=self.corpus.view, files=places, settings=settings),
            models,
            lambda rows: self.network().scoring(rows) * len(models),
            self.needs(settings.get("engine")),
            costly=True,
        )

    def _training(
        self, name: str, variant: Variant, data: dict[str, Any], size: Size, threads: int
    ) -> Output:
        nmt = self.settings
        model, training = variant.of(nmt.model, nmt.training)
        steps = Steps(needs=self.needs(nmt.trainer, training.replicas)).needing(
            threads=max(nmt.threads or threads, training.replicas), priority=TRAINING_PRIORITY
        )
        step = steps(
            f"nmt.{name}",
            train_model,
            self.network(model).training(size, training),
            data=data,
            engine=nmt.trainer,
            model=model,
            training=training,
            right_to_left=name.startswith("r2l"),
            # Each model has a seed of its own, which does not change with the number of models.
            seed=(self.corpus.seed * 1009 + int.from_bytes(name.encode())) % 2**31,
        )
        return step / "."


def train_model(out: Path, data: dict, engine: EngineName, threads: int, **options: Any) -> None:
    """Train one model on the files of ``data``, with the ``options`` of ``train_nmt``."""
    pairs, vocabularies = list(map(tuple, data["pairs"])), data["vocabularies"]
    vocabulary = tuple(vocabularies) if len(vocabularies) > 1 else vocabularies[0]
    files = (pairs, tuple(data["dev"]), data["codes"], vocabulary)
    engine_named(engine).train(*files, out, threads=threads, **options)
    if data["text"]:
        link_files(data["text"], out / TEXT_FOLDER)
