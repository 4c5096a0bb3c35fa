"""The DrNMT part: a neural reranker, trained on one generator's lists, as the feature DRNMT."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from nmtsmt.analysis.figures import Curves
from nmtsmt.core.cpus import half_of_cpus
from nmtsmt.core.lines import count_lines, read_lines
from nmtsmt.core.output import write_lines, write_text
from nmtsmt.core.shard import Shard
from nmtsmt.nmt.settings import Device
from nmtsmt.pipeline.step import Cost, Output, on_device
from nmtsmt.recipes.costs import computing, per_word
from nmtsmt.recipes.parts.base import EARLY, Offer, Part, taken
from nmtsmt.recipes.parts.selection import Rerank
from nmtsmt.recipes.parts.text import Corpus, Pair
from nmtsmt.recipes.sizes import Size
from nmtsmt.recipes.steps import Sides, Steps
from nmtsmt.selection.drnmt.settings import DrnmtSettings
from nmtsmt.system.description import Spec

FEATURE = "DRNMT"
_PRIORITY = 1.5
# The weights in an encoder's layers, by a word in its name.
_ENCODER_WEIGHTS = {"large": 3e8, "MiniLM": 2e7, "": 8.5e7}


def plan_drnmt(
    settings: DrnmtSettings, rerank: Rerank, corpus: Corpus, generator: Offer, device: Device
) -> Part:
    """The encoder is loaded before all else, so that a missing one stops the run at once."""
    folder = Path(settings.encoder).expanduser()
    encoder = taken("drnmt.encoder", folder) if folder.is_dir() else None
    weights = next(count for word, count in _ENCODER_WEIGHTS.items() if word in settings.encoder)
    steps = Steps(needs={"memory_gib": 3}, shared={"encoder": encoder, "settings": settings})
    fetched = steps.needing(priority=EARLY)("drnmt.fetch", fetch_encoder, Cost(10))
    generating = generator.steps(corpus, __name__, _PRIORITY)

    def lists(name: str, pair: Pair, size: Size, shard: tuple[int, int]) -> Output:
        name, cost = f"drnmt.lists.{name}", generator.cost(size)
        return generating(name, generate_lists, cost, sides=pair, shard=shard) / "."

    train, shards = corpus.size("train").first(rerank.held_out or float("inf")), rerank.shards
    part, dev = train.of_lines(train.lines / shards), corpus.size("dev")
    passes = 1 if settings.reading == "apart" else 2 * 3 * settings.epochs
    needs = {"threads": half_of_cpus(), "memory_gib": 3, **on_device(device)}
    flops = 3 * weights * (train + dev).words * generator.rows * passes
    trained = steps.needing(priority=_PRIORITY, **needs)(
        "drnmt.train",
        train_reranker,
        computing(flops) + Cost(disk=4 * (weights + 1e8)),
        shards=[lists(str(n), corpus.held_out(), part, (n, shards)) for n in range(1, shards + 1)],
        dev=lists("dev", corpus.pair("dev"), dev, (1, 1)),
        language=corpus.languages[1],
        seed=corpus.seed,
    )
    feature = Offer(
        Spec(kind=FEATURE, name=FEATURE, files={"model": "drnmt"}),
        {"drnmt": trained / "model"},
        lambda rows: computing(2 * weights * rows.words) + per_word(rows, 2),
        needs,
        costly=True,
    )
    details = {"pretrained": fetched / "pretrained.json", "drnmt": trained / "record.json"}
    return Part(features={FEATURE: [feature]}, details=details, figures=[_training_curve])


def _training_curve(results: dict[str, Any]) -> Iterator[Curves]:
    labels = {"bleu_alone": "DrNMT alone", "bleu": "With the model's score"}
    points = results["drnmt"]["validation"]
    series = {label: [(p["update"], p[key]) for p in points] for key, label in labels.items()}
    levels = {"The model's own choice": results["drnmt"]["model_bleu"]}
    yield Curves("DrNMT on the default model's lists", "Update", "Dev BLEU", series, levels)


def _located(settings: DrnmtSettings, encoder: Path | None) -> DrnmtSettings:
    return settings.model_copy(update={"encoder": str(encoder)}) if encoder else settings


def fetch_encoder(out: Path, encoder: Path | None, settings: DrnmtSettings) -> None:
    """Load the encoder, and write its size."""
    from nmtsmt.selection.drnmt.model import Drnmt

    weights = list(Drnmt(_located(settings, encoder)).network.parameters())
    content = {
        "encoder": settings.encoder,
        "weights": sum(weight.numel() for weight in weights),
        "trained_weights": sum(weight.numel() for weight in weights if weight.requires_grad),
    }
    write_text(out / "pretrained.json", json.dumps(content))


def generate_lists(
    out: Path, sides: Sides, shard: list[int], threads: int, **component: Any
) -> None:
    """Write one shard of some pairs, with the generator's lists for them."""
    from nmtsmt.core.nbest_io import write_nbest
    from nmtsmt.recipes.parts.component_steps import line_blocks, load_component

    ids = Shard(*shard).of(count_lines(sides[0]))
    for side, name in zip(sides, ("source", "target"), strict=True):
        write_lines(out / name, islice(read_lines(side), ids.start, ids.stop))
    components, spec = load_component(threads, **component)
    blocks = line_blocks(components, out / "source")
    write_nbest(out / "nbest", (components.generate(spec, block) for block in blocks), form="raw")


def train_reranker(
    out: Path, shards: list[Path], dev: Path, language: str, seed: int, threads: int, **model: Any
) -> None:
    """Train DrNMT. ``model`` is its ``settings`` and ``encoder``."""
    from nmtsmt.selection.drnmt.lists import ListFiles
    from nmtsmt.selection.drnmt.train import train_drnmt

    *train, lists = (ListFiles(f / "nbest", f / "source", [f / "target"]) for f in (*shards, dev))
    settings = _located(**model)
    record = train_drnmt(
        train, lists, language, out / "model", settings, seed=seed, threads=threads
    )
    write_text(out / "record.json", json.dumps(record))
