"""Gives each feature its model. A model's library is imported only when it is needed."""

from collections.abc import Sequence
from pathlib import Path

from nmtsmt.features.base import Feature
from nmtsmt.features.consensus import ConsensusFeature
from nmtsmt.features.language_model import LanguageModelFeature
from nmtsmt.features.length import LengthFeature
from nmtsmt.features.lexical import LexicalFeature
from nmtsmt.features.neural import NeuralFeature
from nmtsmt.features.phrase_based import PhraseBasedFeature
from nmtsmt.features.registry import FEATURES
from nmtsmt.nmt.engine import engine_named
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.ini import LANGUAGE_MODEL, read_ini
from nmtsmt.smt.lm.model import LanguageModel
from nmtsmt.system.description import FeatureSpec


def load_feature(spec: FeatureSpec, models: Sequence[Path], threads: int) -> Feature:
    """Load a feature from the place where its ``spec.models`` lie."""
    match spec.kind:
        case "neural" | "marian":
            model = engine_named("marian" if spec.kind == "marian" else "torch").load(models[0])
            return NeuralFeature(model, spec.name, spec.per_subword, threads)
        case "pretrained":
            from nmtsmt.nmt.huggingface.folder import load_folder

            return NeuralFeature(load_folder(models[0]), spec.name, spec.per_subword, threads)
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
