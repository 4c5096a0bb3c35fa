"""Steps that bring in neural models that were trained elsewhere, and fine-tune them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError, require_installed
from nmtsmt.core.output import write_text
from nmtsmt.nmt.huggingface.loading import is_huggingface
from nmtsmt.nmt.huggingface.settings import FineTuningSettings
from nmtsmt.nmt.settings import Device
from nmtsmt.pipeline.step import Inputs, Output, Step, on_device
from nmtsmt.recipes.data import RawFiles
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.wmt19.brought import Pretrained
from nmtsmt.recipes.wmt19.nmt_steps import generator_spec
from nmtsmt.recipes.wmt19.schema import Recipe
from nmtsmt.system.description import FeatureSpec, MarianSpec, NmtSpec, PretrainedSpec

_LOAD_PRIORITY, _TRAIN_PRIORITY = 3, 1
"""A model that cannot be loaded should show before any training."""
_RUN_GIB, _TRAIN_GIB = 2, 4


@dataclass(frozen=True)
class PretrainedModels:
    """Generators and features, and their models and needs by place in the folder."""

    generators: list[PretrainedSpec | NmtSpec]
    features: list[FeatureSpec]
    models: dict[str, Output]
    needs: dict[str, dict[str, Any]]


def plan_pretrained(recipe: Recipe, raw: RawFiles) -> PretrainedModels:
    """The steps of every model under ``pretrained``.

    If the recipe trains no left-to-right model, the first that generates is the system ``nmt``.
    """
    planned = PretrainedModels([], [], {}, {})
    for name, model in recipe.pretrained.items():
        _check(name, model)
        place = f"pretrained/{name}"
        system = name if recipe.nmt.left_to_right or planned.generators else "nmt"
        generator: PretrainedSpec | NmtSpec
        if model.path is None or is_huggingface(model.path.expanduser()):
            planned.models[place] = _plan_huggingface(name, model, recipe, raw)
            generator = PretrainedSpec(
                name=system,
                models=(place,),
                beams=model.beams,
                ctranslate2=recipe.nmt.engine == "ctranslate2",
            )
        else:
            planned.models[place] = _plan_marian(name, model, model.path.expanduser())
            generator = generator_spec(recipe)(
                name=system, models=(place,), beams=model.beams, normalize=recipe.nmt.normalize
            )
        gpus = on_device(model.device, uses_torch=not isinstance(generator, MarianSpec))
        planned.needs[place] = {"memory_gib": _RUN_GIB, **gpus}
        if model.generate:
            planned.generators.append(generator)
        if model.score:
            planned.features.append(
                FeatureSpec(
                    kind="neural" if generator.kind == "nmt" else generator.kind,
                    name=name.upper(),
                    models=(place,),
                    per_subword=recipe.rerank.per_subword,
                )
            )
    return planned


def _check(name: str, model: Pretrained) -> None:
    if model.path and not model.path.expanduser().exists():
        raise InputError(
            "there is no such file or folder",
            path=model.path,
            remedy=f"Correct pretrained.{name}.path, or give a name as pretrained.{name}.hub.",
        )


def _plan_huggingface(name: str, model: Pretrained, recipe: Recipe, raw: RawFiles) -> Output:
    require_installed("transformers", "sentencepiece", extra="hf", purpose="A Hugging Face model")
    languages = model.languages or f"{recipe.source}-{recipe.target}"
    inputs: dict[str, Inputs] = {"model": model.path.expanduser()} if model.path else {}
    settings = {"languages": languages, **({"model": model.hub} if model.hub else {})}
    step = Step(
        f"pretrained.{name}",
        import_huggingface,
        inputs,
        settings,
        memory_gib=_RUN_GIB,
        priority=_LOAD_PRIORITY,
    )
    if model.fine_tune:
        sides = (recipe.source, recipe.target)
        texts = {part: [raw[part, side] for side in sides] for part in ("train", "dev")}
        step = Step(
            f"fine_tune.{name}",
            fine_tune_model,
            {"model": step / ".", **texts},
            {
                "languages": languages,
                "settings": model.fine_tune,
                "device": model.device,
                "max_ratio": recipe.text.max_ratio,
                "seed": recipe.seed,
            },
            threads=recipe.nmt.threads or available_cpus(),
            memory_gib=_TRAIN_GIB,
            priority=_TRAIN_PRIORITY,
            **on_device(model.device),
        )
    return step / "."


def _plan_marian(name: str, model: Pretrained, path: Path) -> Output:
    from nmtsmt.nmt.model import MODEL_FILE, model_files

    file = path / MODEL_FILE if path.is_dir() else path
    if not file.is_file() or file.suffix != ".npz":
        raise InputError(
            "is neither a Hugging Face model's folder nor a Marian model",
            path=path,
            remedy=f"Give a folder with config.json or {MODEL_FILE}, or an .npz file.",
        )
    for key in ("fine_tune", "languages"):
        if getattr(model, key):
            cause = f"pretrained.{name}.{key} applies only to Hugging Face models"
            raise InputError(cause, path=path, remedy="Remove it.")
    files, options = model_files(path)
    step = Step(
        f"pretrained.{name}",
        import_marian,
        {"files": files},
        {"options": options},
        priority=_LOAD_PRIORITY,
    )
    return step / "."


def import_huggingface(out: Path, model: Path | str, languages: str) -> None:
    """Download or read a model, and save it as safetensors without any code that it came with."""
    from nmtsmt.nmt.huggingface.folder import save_folder
    from nmtsmt.nmt.huggingface.model import HuggingFaceModel

    save_folder(HuggingFaceModel.load(model, languages, "cpu"), languages, out)


def fine_tune_model(
    out: Path,
    model: Path,
    train: list[Path],
    dev: list[Path],
    languages: str,
    settings: FineTuningSettings,
    device: Device,
    max_ratio: float,
    seed: int,
    threads: int,
) -> None:
    """Train a Hugging Face model further on the raw parallel text."""
    from nmtsmt.nmt.huggingface.fine_tune import fine_tune
    from nmtsmt.nmt.huggingface.model import HuggingFaceModel

    loaded = HuggingFaceModel.load(model, languages, device)
    pairs = (train[0], train[1]), (dev[0], dev[1])
    fine_tune(
        loaded, languages, *pairs, out, settings, max_ratio=max_ratio, seed=seed, threads=threads
    )


def import_marian(out: Path, files: dict[str, Path], options: dict[str, Any]) -> None:
    """Check a Marian model, and copy it with its vocabularies and none of its other options."""
    from nmtsmt.nmt.model import MODEL_FILE, NmtModel

    NmtModel.load(files[MODEL_FILE], "cpu")  # A fault is reported under the user's own file name.
    for name, file in files.items():
        link_files(file.resolve(), out / name)
    write_text(out / f"{MODEL_FILE}.yml", yaml.safe_dump(options))
