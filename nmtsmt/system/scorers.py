"""Gives each feature its model. A model's library is imported only when it is needed."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from nmtsmt.features.base import Feature
from nmtsmt.features.consensus import ConsensusFeature
from nmtsmt.features.language_model import LanguageModelFeature
from nmtsmt.features.length import LengthFeature
from nmtsmt.features.lexical import LexicalFeature
from nmtsmt.features.neural import NeuralFeature
from nmtsmt.features.phrase_based import PhraseBasedFeature
from nmtsmt.features.registry import FEATURES
from nmtsmt.nmt.devices import check_device, check_no_gpu_asked
from nmtsmt.nmt.engine import engine_named
from nmtsmt.nmt.settings import Device
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.ini import LANGUAGE_MODEL, read_ini
from nmtsmt.smt.lm.model import LanguageModel
from nmtsmt.system.description import FeatureSpec, GeneratorSpec

_NEURAL_KINDS = {"nmt", "neural", "marian", "pretrained", "joined"}


def check_device_of(specs: Iterable[FeatureSpec | GeneratorSpec], device: Device) -> None:
    """Stop unless these parts can run on the device, and one of them has a use for a GPU."""
    if kinds := {spec.kind for spec in specs} & _NEURAL_KINDS:
        check_device(device, marian=kinds <= {"marian", "joined"})
    else:
        check_no_gpu_asked(device, "without a neural model")


def load_feature(
    spec: FeatureSpec, models: Sequence[Path], threads: int, device: Device = "auto"
) -> Feature:
    """Load a feature from the place where its ``spec.models`` lie."""
    match spec.kind:
        case "neural" | "marian":
            engine = engine_named("marian" if spec.kind == "marian" else "torch")
            return NeuralFeature(
                engine.load(models[0], device), spec.name, spec.per_subword, threads
            )
        case "pretrained":
            from nmtsmt.nmt.huggingface.folder import load_folder

            model = load_folder(models[0], device)
            return NeuralFeature(model, spec.name, spec.per_subword, threads)
        case "lex":
            return LexicalFeature(models[0], spec.lexical)
        case "lm":
            return LanguageModelFeature(LanguageModel.load(_lm_file(models[0])), spec.name, threads)
        case "smt":
            return PhraseBasedFeature(Decoder.load(models[0] / "moses.ini"), threads)
        case "len":
            return LengthFeature()
        case "consensus":
            return ConsensusFeature(threads=threads)
        case "plugin":
            return FEATURES.get(spec.name)()


def _lm_file(path: Path) -> Path:
    """The folder of a phrase-based model stands for its first language model."""
    if path.is_dir():
        return read_ini(path / "moses.ini").of_kind(LANGUAGE_MODEL)[0].file
    return path
