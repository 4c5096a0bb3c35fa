"""A Hugging Face model as a folder that stands alone: safetensors, tokeniser and languages."""

from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.nmt.huggingface.languages import save_languages
from nmtsmt.nmt.huggingface.model import HuggingFaceModel
from nmtsmt.nmt.settings import Device


def save_folder(model: HuggingFaceModel, languages: str | None, folder: Path) -> None:
    """Write a folder that ``load_folder`` and transformers itself can read."""
    network = model.network
    try:
        network.generation_config.validate(strict=True)
    except ValueError:  # transformers loads search settings that it refuses to save.
        model.reset_generation_config()
    network.save_pretrained(folder)
    model.tokenizer.save_pretrained(folder)
    save_languages(folder, languages)
    # safetensors writes for the owner alone, and a model folder is passed on.
    for weights in folder.glob("*.safetensors"):
        weights.chmod((folder / "config.json").stat().st_mode)


def load_folder(folder: Path, device: Device = "auto") -> HuggingFaceModel:
    """Load a part of a model folder. Its name must never be looked up on the Hub."""
    if not (folder / "config.json").is_file():
        raise InputError("it has no config.json", path=folder, remedy="Copy the folder again.")
    return HuggingFaceModel.load(folder.absolute(), device=device)
