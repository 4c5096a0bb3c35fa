"""Steps that train the generators and DrNMT, and that make and score the lists."""

import json
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from nmtsmt.core.lines import count_lines, read_lines, set_user_encoding
from nmtsmt.core.nbest_io import read_nbest_blocks, write_nbest
from nmtsmt.core.output import write_lines, write_text
from nmtsmt.core.shard import Shard
from nmtsmt.features.base import Feature, add_features
from nmtsmt.metrics import metric_named
from nmtsmt.nmt.knn.datastore import Datastore, build_datastore
from nmtsmt.nmt.knn.settings import IndexSettings, Vote
from nmtsmt.nmt.knn.tuning import tune_vote
from nmtsmt.nmt.model import NmtModel
from nmtsmt.nmt.settings import ModelSettings, TrainingSettings
from nmtsmt.nmt.train import train_nmt
from nmtsmt.recipes.blocks import tracked_blocks
from nmtsmt.recipes.wmt23.schema import Knn
from nmtsmt.selection.drnmt.lists import ListFiles
from nmtsmt.selection.drnmt.model import Drnmt
from nmtsmt.selection.drnmt.settings import DrnmtSettings
from nmtsmt.selection.drnmt.train import train_drnmt
from nmtsmt.selection.merge import merge
from nmtsmt.system.description import BLOCK_LINES
from nmtsmt.system.staged.features import MbrFeature, ModelFeatures, RepeatFeature
from nmtsmt.system.staged.generator import Generator
from nmtsmt.system.staged.names import BEAM, TOP_P
from nmtsmt.system.staged.settings import CandidateSettings
from nmtsmt.system.staged.utility import check_portable, load_mbr, with_model
from nmtsmt.text.pieces import PiecePair, Pieces


def _sides(folder: Path) -> tuple[Path, Path]:
    return folder / "source", folder / "target"


def _located(settings: DrnmtSettings, encoder: Path | None) -> DrnmtSettings:
    return settings.model_copy(update={"encoder": str(encoder)}) if encoder else settings


def fetch_pretrained(
    out: Path,
    encoder: Path | None,
    utility_models: list[Path | None],
    settings: DrnmtSettings,
    utility: list[str],
    tokenize: str,
) -> None:
    """Load what selection will need, so that a missing model shows before any training."""
    for term, model in zip(utility, utility_models, strict=True):
        if model:
            check_portable(term, model)
    load_mbr(list(map(with_model, utility, utility_models)), tokenize, 1)
    weights = Drnmt(_located(settings, encoder)).network.parameters()
    sizes = [(weight.numel(), weight.requires_grad) for weight in weights]
    content = {
        "encoder": settings.encoder,
        "weights": sum(size for size, _ in sizes),
        "trained_weights": sum(size for size, trained in sizes if trained),
    }
    write_text(out / "pretrained.json", json.dumps(content))


def train_generator(
    out: Path,
    train: list[Path],
    dev: Path,
    vocabularies: list[Path],
    model: ModelSettings,
    training: TrainingSettings,
    seed: int,
    threads: int,
) -> None:
    """Train one model on pieces."""
    pair, both = (train[0], train[1]), (vocabularies[0], vocabularies[1])
    train_nmt([pair], _sides(dev), None, both, out, model, training, False, seed, threads)


def store_keys(
    out: Path, model: Path, sides: list[Path], settings: IndexSettings, threads: int
) -> None:
    """Build the datastore."""
    (out / "store").mkdir()
    build_datastore(NmtModel.load(model), (sides[0], sides[1]), out / "store", settings, threads)


def choose_vote(
    out: Path,
    models: list[Path],
    store: Path,
    dev: Path,
    reference: Path,
    settings: Knn,
    tokenize: str,
    threads: int,
) -> None:
    """Pick kNN-MT's settings on dev."""
    metric, references = metric_named("bleu", tokenize), [list(read_lines(reference))]

    def bleu(outputs: Sequence[str]) -> float:
        return metric.corpus_score(map(Pieces.decode, outputs), references)

    loaded = [NmtModel.load(model) for model in models]
    vote, _ = tune_vote(
        loaded,
        Datastore(store, loaded[0], threads),
        _sides(dev),
        bleu,
        neighbours=settings.neighbours,
        temperatures=settings.temperatures,
        weights=settings.weights,
        threads=threads,
    )
    write_text(out / "vote.json", vote.model_dump_json())


def _write_list(out: Path, generator: Generator, method: str, source: Path) -> None:
    blocks = tracked_blocks(source, f"Translating ({method})")
    write_nbest(out / method, (generator.candidates(method, *block) for block in blocks))


def generate(
    out: Path,
    source: Path,
    text: Path,
    models: list[Path],
    knn: list[Path] | None,
    name: str,
    settings: CandidateSettings,
    seed: int,
    threads: int,
) -> None:
    """Write one generator's two lists. ``knn`` is a datastore and its vote."""
    loaded, adjust = [NmtModel.load(model) for model in models], None
    if knn:
        vote = Vote.model_validate_json(knn[1].read_bytes())
        adjust = Datastore(knn[0], loaded[0], threads).adjust(vote)
    generator = Generator(name, loaded, adjust, PiecePair.load(text), settings, seed, threads)
    for method in (BEAM, TOP_P):
        _write_list(out, generator, method, source)


def generate_training_lists(
    out: Path,
    sides: list[Path],
    text: Path,
    model: Path,
    settings: CandidateSettings,
    shard: list[int],
    threads: int,
) -> None:
    """Write one shard of DrNMT's pairs, with the default model's beam lists for them."""
    ids = Shard(*shard).of(count_lines(sides[0]))
    for side, copy in zip(sides, _sides(out), strict=True):
        write_lines(copy, islice(read_lines(side), ids.start, ids.stop))
    loaded = [NmtModel.load(model)]
    generator = Generator("", loaded, None, PiecePair.load(text), settings, 0, threads)
    _write_list(out, generator, BEAM, out / "source")


def train_reranker(
    out: Path,
    shards: list[Path],
    dev: list[Path],
    encoder: Path | None,
    settings: DrnmtSettings,
    language: str,
    seed: int,
    threads: int,
) -> None:
    """Train DrNMT. ``dev`` is a list, its source and its reference."""
    set_user_encoding("utf-8")  # The encoder may be the user's, but the text is a checked copy.
    record = train_drnmt(
        [ListFiles(shard / BEAM, shard / "source", [shard / "target"]) for shard in shards],
        ListFiles(dev[0], dev[1], dev[2:]),
        language,
        out / "model",
        _located(settings, encoder),
        seed=seed,
        threads=threads,
    )
    write_text(out / "record.json", json.dumps(record))


def score_pool(
    out: Path,
    source: Path,
    lists: dict[str, Path],
    drnmt: Path,
    models: list[Path],
    text: Path,
    utility_models: list[Path | None],
    utility: list[str],
    tokenize: str,
    threads: int,
) -> None:
    """Merge a set's lists, and add DrNMT's score and the mean utility.

    With ``models``, KB-MIRA's other features are added too.
    """
    features: list[Feature] = [
        Drnmt.load(drnmt, threads),
        MbrFeature(load_mbr(list(map(with_model, utility, utility_models)), tokenize, threads)),
    ]
    if models:
        loaded, pieces = [NmtModel.load(model) for model in models], PiecePair.load(text)
        features += [ModelFeatures(loaded, pieces, threads), RepeatFeature(pieces)]
    streams = [read_nbest_blocks(path, BLOCK_LINES) for path in lists.values()]
    blocks = zip(tracked_blocks(source, "Scoring"), *streams, strict=True)
    pools = (
        add_features(merge(dict(zip(lists, parts, strict=True))), sources, features)
        for (sources, _), *parts in blocks
    )
    write_nbest(out / "nbest.gz", pools)
