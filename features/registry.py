"""The kinds of feature, by name."""

from nmtsmt.core.registry import Registry
from nmtsmt.features.base import Feature

_BUILTIN = {
    "NMT": "neural:NmtFeature",
    "ENSEMBLE": "neural:EnsembleFeature",
    "PRETRAINED": "neural:PretrainedFeature",
    "KNN": "knn:KnnFeature",
    "LEX": "lexical:LexicalFeature",
    "LM": "language_model:LanguageModelFeature",
    "SMT": "phrase_based:PhraseBasedFeature",
    "USMT": "unsupervised:UnsupervisedFeature",
    "LEN": "length:LengthFeature",
    "REPEATS": "repeats:RepeatFeature",
    "CONSENSUS": "consensus:ConsensusFeature",
    "QE": "qe:QeFeature",
    "MBR": "mbr:MbrFeature",
    "DRNMT": "drnmt:DrnmtFeature",
    "MEMORY": "memory:MemoryFeature",
    "JUDGE": "judge:JudgeFeature",
}

FEATURES: Registry[type[Feature]] = Registry(
    "feature",
    "nmtsmt.features",
    {name: f"nmtsmt.features.{place}" for name, place in _BUILTIN.items()},
    Feature,
)
