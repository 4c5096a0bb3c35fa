"""The pretrained part: neural models that were trained elsewhere, and their fine-tuning."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from nmtsmt.core.component import RAW, WORDS
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError, require_installed
from nmtsmt.core.folders import is_hub_name
from nmtsmt.core.languages import split_pair
from nmtsmt.core.output import write_text
from nmtsmt.nmt.huggingface.loading import is_huggingface
from nmtsmt.nmt.huggingface.settings import FineTuningSettings
from nmtsmt.nmt.layout import LANGUAGES_OPTION, MODEL_FILE, SPM, Layout, find_weights
from nmtsmt.nmt.pieces import check_not_pieces
from nmtsmt.nmt.settings import Device
from nmtsmt.nmt.tags import model_code, opus_tags
from nmtsmt.nmt.vocabulary import Vocabulary
from nmtsmt.pipeline.step import Output, on_device
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.parts.base import EARLY, Offer, Part
from nmtsmt.recipes.parts.nmt import ENSEMBLE, TRAINING_PRIORITY, Nmt
from nmtsmt.recipes.parts.text import Corpus
from nmtsmt.recipes.settings import Commas, Count, Group, UserPath
from nmtsmt.recipes.steps import Steps
from nmtsmt.system.description import GeneratorSpec, Spec

_RUN_GIB, _TRAIN_GIB = 2, 4


def _switch(value: Any) -> Any:
    """``true`` stands for a group's defaults, and ``false`` for leaving it out."""
    if isinstance(value, str | bool):
        with suppress(ValidationError):
            return {} if TypeAdapter(bool).validate_python(value) else None
    return value


class Pretrained(Group):
    """A neural model that was trained elsewhere."""

    hub: str | None = Field(
        default=None,
        description="Its name on the Hugging Face Hub, as OWNER/NAME.",
    )
    path: UserPath | None = Field(
        default=None, description="Or a Hugging Face folder, or Marian's .npz file or its folder."
    )
    languages: str | None = Field(
        default=None, description="SRC-TGT, for the model's tags. Default: the recipe's."
    )
    beams: Annotated[tuple[Count, ...], Commas] = Field(
        default=(5,),
        min_length=1,
        description="Each beam gives a list of its size. The first gives the model's own output.",
    )
    generate: bool = Field(default=True, description="Whether it proposes translations.")
    score: bool = Field(default=True, description="Whether it scores every system's rows.")
    device: Device = Field(default="auto", description="Where it runs; auto prefers CUDA.")
    fine_tune: Annotated[FineTuningSettings | None, BeforeValidator(_switch)] = Field(
        default=None, description="true, or any key below it, trains it on the parallel text first."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.hub) == bool(self.path):
            raise ValueError("give either hub, a name such as google-t5/t5-small, or path.")
        if self.hub and not is_hub_name(self.hub):
            raise ValueError(f"hub is OWNER/NAME, such as google-t5/t5-small, not {self.hub!r}.")
        if not (self.generate or self.score):
            raise ValueError("it neither generates nor scores. Turn one on, or remove it.")
        return self


def plan_pretrained(
    models: Mapping[str, Pretrained], nmt: Nmt, corpus: Corpus, per_subword: bool
) -> Part:
    """If the recipe trains no left-to-right model, the first that generates is the system nmt."""
    part = Part()
    for name, model in models.items():
        path, place = model.path, f"pretrained/{name}"
        if path and not path.exists():
            remedy = f"Correct pretrained.{name}.path, or give a name as pretrained.{name}.hub."
            raise InputError("there is no such file or folder", path=path, remedy=remedy)
        system = name if nmt.members or part.generators else ENSEMBLE
        engine = "torch" if nmt.engine == "auto" else nmt.engine
        search: dict[str, Any] = {"beams": model.beams, "engine": engine}
        scoring: dict[str, Any] = {"per_subword": per_subword}
        own: dict[str, Any] = {"model": place}
        places: dict[str, Any]
        if path and not is_huggingface(path):
            folder, view = _plan_marian(name, model, path, corpus)
            kind, scorer, places = "beam", "NMT", {"models": [place]}
            search["normalize"] = nmt.normalize
            scoring["engine"] = nmt.trainer
        else:
            folder, view = _plan_huggingface(name, model, corpus, nmt.threads), RAW
            kind, scorer, places = "pretrained", "PRETRAINED", own
        gpus = on_device(model.device, uses_torch=scoring.get("engine") != "marian")
        files, needs = {place: folder}, {"memory_gib": _RUN_GIB, **gpus}
        if model.generate:
            spec = GeneratorSpec.of_system(kind, system, view=view, files=places, settings=search)
            rows = sum(model.beams)
            part.generators.append(Offer(spec, files, needs=needs, rows=rows, costly=True))
        if model.score:
            feature = Spec(kind=scorer, name=name.upper(), view=view, files=own, settings=scoring)
            part.unlisted_features.append(Offer(feature, files, needs=needs, costly=True))
    return part


def _plan_huggingface(name: str, model: Pretrained, corpus: Corpus, threads: int | None) -> Output:
    require_installed("transformers", "sentencepiece", extra="hf", purpose="A Hugging Face model")
    languages = model.languages or "-".join(corpus.languages)
    steps = Steps(shared={"languages": languages})
    importing = steps.needing(memory_gib=_RUN_GIB, priority=EARLY)
    step = importing(f"pretrained.{name}", import_huggingface, None, model=model.path or model.hub)
    if model.fine_tune:
        needs = {"threads": threads or available_cpus(), **on_device(model.device)}
        step = steps.needing(memory_gib=_TRAIN_GIB, priority=TRAINING_PRIORITY, **needs)(
            f"fine_tune.{name}",
            fine_tune_model,
            None,
            model=step / ".",
            sets=(corpus.training(RAW), corpus.pair("dev")),
            device=model.device,
            settings=model.fine_tune,
            max_ratio=corpus.settings.max_ratio,
            seed=corpus.seed,
        )
    return step / "."


def _plan_marian(name: str, model: Pretrained, path: Path, corpus: Corpus) -> tuple[Output, str]:
    """The model's folder, and the view that it reads."""
    file = find_weights(path)
    if not file.is_file() or file.suffix != ".npz":
        raise InputError(
            "is neither a Hugging Face model's folder nor a Marian model",
            path=path,
            remedy="Give a folder with config.json or an .npz file, or that file.",
        )
    if model.fine_tune:
        cause = f"pretrained.{name}.fine_tune applies only to Hugging Face models"
        raise InputError(cause, path=path, remedy="Remove it.")
    layout = Layout.find(path)
    if layout.piece_models:
        require_installed("sentencepiece", extra="hf", purpose="A model with SentencePiece")
    elif model.languages:
        cause = f"pretrained.{name}.languages applies only to Hugging Face and SentencePiece models"
        raise InputError(cause, path=path, remedy="Remove it.")
    languages = model.languages or "-".join(corpus.languages)
    _check_text(layout, languages)
    files, options = layout.standing_alone(languages)
    steps = Steps(needs={"priority": EARLY})
    step = steps(f"pretrained.{name}", import_marian, files=files, options=options)
    return step / ".", RAW if layout.piece_models else WORDS


def _check_text(layout: Layout, languages: str) -> None:
    """Stop before the run if the model lacks its SentencePiece models or the target's tag."""
    source = layout.vocabularies[0]
    if not layout.piece_models:
        check_not_pieces(Vocabulary.load(source), layout.weights)
    elif source.suffix != SPM and (tags := opus_tags(Vocabulary.load(source).tokens)):
        model_code(split_pair(languages)[1], tags, layout.weights)


def import_huggingface(out: Path, model: Path | str, languages: str) -> None:
    """Download or read a model, and save it as safetensors without any code that it came with."""
    from nmtsmt.nmt.huggingface.folder import save_folder
    from nmtsmt.nmt.huggingface.model import HuggingFaceModel

    save_folder(HuggingFaceModel.load(model, languages, "cpu"), languages, out)


def fine_tune_model(
    out: Path, model: Path, sets: list, device: Device, threads: int, **options: Any
) -> None:
    """Train a Hugging Face model further on the raw ``sets`` train and dev."""
    from nmtsmt.nmt.huggingface.fine_tune import fine_tune
    from nmtsmt.nmt.huggingface.model import HuggingFaceModel

    loaded = HuggingFaceModel.load(model, options["languages"], device)
    train, dev = map(tuple, sets)
    fine_tune(loaded, train=train, dev=dev, out=out, threads=threads, **options)


def import_marian(out: Path, files: dict[str, Path], options: dict[str, Any]) -> None:
    """Check a Marian model, and copy it with its vocabularies and none of its other options."""
    from nmtsmt.nmt.model import NmtModel

    # A fault is reported under the user's own file name.
    NmtModel.load(files[MODEL_FILE], "cpu", options.get(LANGUAGES_OPTION))
    for name, file in files.items():
        link_files(file.resolve(), out / name)
    write_text(out / f"{MODEL_FILE}.yml", yaml.safe_dump(options))
