"""Trains an operation sequence model: an n-gram model of how aligned pairs are generated."""

from nmtsmt.core.lines import StrPath
from nmtsmt.smt.lm.estimate import estimate_lm
from nmtsmt.smt.phrases.operations import operation_sequences
from nmtsmt.smt.settings import TrainingSettings

OSM = "osm.arpa"


def train_osm(
    source: StrPath,
    target: StrPath,
    alignment: StrPath,
    out_arpa: StrPath,
    settings: TrainingSettings,
    threads: int,
) -> None:
    """Write the model as ARPA, pruned as Moses prunes it."""
    texts = [("the operation sequences", operation_sequences(source, target, alignment))]
    estimate_lm(texts, out_arpa, settings.osm_order, threads, settings.buffer_mib, prune=True)
