"""The kNN-MT part: the ensemble with a datastore, as one more generator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from nmtsmt.core.cpus import half_of_cpus
from nmtsmt.core.errors import require_installed
from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_text
from nmtsmt.nmt.knn.settings import IndexSettings
from nmtsmt.pipeline.step import Cost, Output
from nmtsmt.recipes.costs import per_word
from nmtsmt.recipes.parts.base import Offer, Part
from nmtsmt.recipes.parts.nmt import TRAINING_PRIORITY, NeuralModels
from nmtsmt.recipes.settings import Commas, Count, Group, Rate
from nmtsmt.recipes.sizes import Size
from nmtsmt.recipes.steps import Sides, Steps
from nmtsmt.system.description import GeneratorSpec, Spec

KNN, DATASTORE = "knn", "datastore"
FEATURE = "KNN"
_LOOK_UP_MICROSECONDS = {8: 300, 4: 75}


class Knn(Group):
    """The ensemble with kNN-MT. Where a key has several values, dev picks one."""

    enabled: bool = Field(default=False, description="Add this generator.")
    index: IndexSettings = IndexSettings()
    neighbours: Annotated[tuple[Count, ...], Commas] = Field(
        default=(64,), min_length=1, description="k, the number of nearest neighbours."
    )
    temperatures: Annotated[tuple[Annotated[float, Field(gt=0, le=1e9)], ...], Commas] = Field(
        default=(100,), min_length=1, description="Divides the squared distances."
    )
    weights: Annotated[tuple[Rate, ...], Commas] = Field(
        default=(0.1,), min_length=1, description="The neighbours' share of the probability."
    )


def plan_knn(settings: Knn, neural: NeuralModels, models: Mapping[str, Output]) -> Part:
    """The generator, if it is enabled, and the feature. The keys are the first model's."""
    require_installed("faiss", extra="wmt23", purpose="kNN-MT")
    corpus, folders, network = neural.corpus, list(models.values()), neural.network()
    own_text = corpus.has(DATASTORE, 0) or corpus.has(DATASTORE, 1)
    sides = corpus.pair(DATASTORE, corpus.view) if own_text else corpus.training(corpus.view)
    stored, dev = corpus.size(DATASTORE if own_text else "train", 1), corpus.size("dev", 1)
    steps = Steps(needs=neural.needs()).needing(threads=half_of_cpus(), priority=TRAINING_PRIORITY)
    index = settings.index
    cost = network.reading(stored) + per_word(stored, 150, 1.4 * index.subvectors + 20)
    store = steps("knn.store", store_keys, cost, model=folders[0], sides=sides, settings=index)

    look_up = _LOOK_UP_MICROSECONDS[index.bits]

    def searching(text: Size, rows: int) -> Cost:
        look_ups = per_word(text, look_up * rows, disk=0)
        return network.searching(text, rows) * len(folders) + look_ups

    choices = settings.model_dump(include={"neighbours", "temperatures", "weights"})
    tuning = steps(
        "knn.tune",
        choose_vote,
        searching(dev, prod(map(len, choices.values()))),
        models=folders,
        store=store / ".",
        dev=corpus.pair("dev", corpus.view),
        choices=choices,
        reference=corpus.pair("dev")[1],
        text=corpus.folder(corpus.view),
        view=corpus.view,
        language=corpus.languages[1],
    )

    def with_store(offer: Offer[GeneratorSpec]) -> Offer[GeneratorSpec]:
        files, cost = {**offer.files, DATASTORE: store / "."}, partial(searching, rows=offer.rows)
        return replace(offer, files=files, tuned=tuning / "vote.json", cost=cost)

    def scoring(rows: Size) -> Cost:
        return network.scoring(rows) + per_word(rows, look_up / 2, disk=0)

    first = next(iter(models))
    places: dict[str, Any] = {"model": first, "store": DATASTORE}
    spec = Spec(kind=FEATURE, name=FEATURE, view=corpus.view, files=places)
    files = {first: models[first], DATASTORE: store / "."}
    feature = Offer(spec, files, scoring, neural.needs(), tuning / "vote.json", costly=True)
    generators = neural.generators(KNN, models, DATASTORE) if settings.enabled else []
    return Part(list(map(with_store, generators)), {FEATURE: [feature]})


def store_keys(out: Path, model: Path, sides: Sides, settings: IndexSettings, threads: int) -> None:
    """Build the datastore."""
    from nmtsmt.nmt.knn.datastore import build_datastore
    from nmtsmt.nmt.model import NmtModel

    build_datastore(NmtModel.load(model), (sides[0], sides[1]), out, settings, threads)


def choose_vote(
    out: Path, models: list[Path], store: Path, dev: Sides, choices: dict, threads: int, **bleu: Any
) -> None:
    """Pick kNN-MT's settings by BLEU on dev."""
    from nmtsmt.nmt.knn.datastore import Datastore
    from nmtsmt.nmt.knn.tuning import tune_vote
    from nmtsmt.nmt.model import NmtModel

    loaded = [NmtModel.load(model) for model in models]
    datastore, quality = Datastore(store, loaded[0], threads), _bleu(**bleu)
    vote, _ = tune_vote(loaded, datastore, (dev[0], dev[1]), quality, **choices, threads=threads)
    write_text(out / "vote.json", f'{{"vote": {vote.model_dump_json()}}}')


def _bleu(
    reference: Path, text: Path, view: str, language: str
) -> Callable[[Sequence[str]], float]:
    from nmtsmt.metrics import Bleu
    from nmtsmt.metrics.tokenizers import tokenizer_for
    from nmtsmt.nmt.model_text import load_text

    pair, lines = load_text(view, text), [list(read_lines(reference))]
    assert pair
    metric = Bleu(tokenizer_for(language))
    return lambda outputs: metric.corpus_score(pair.target.decode(outputs), lines)
