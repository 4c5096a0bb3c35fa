"""Our neural models and Marian's, with ensembles and kNN-MT, and Hugging Face models."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal
from zlib import crc32

from pydantic import Field, PositiveInt

from nmtsmt.core.component import WORDS
from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.nmt.engine import EngineChoice, EngineName, engine_named, pretrained_beam_search
from nmtsmt.nmt.knn.settings import Vote
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.merge import interleave
from nmtsmt.system.generator import Generator

Beams = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]
Models = Annotated[list[Path], Field(min_length=1)]
Ensemble = Literal["log-sum", "average"]


class Searching(Generator):
    """Gives a list from each beam. The first beam's best is its own translation."""

    def __init__(
        self,
        search: Callable[..., NBest],
        beams: Sequence[int],
        together: Callable[..., list[NBest]] | None = None,
    ) -> None:
        self._search, self._beams, self._together = search, beams, together

    def candidates(self, sources: Sequence[str], first_id: int) -> NBest:
        if self._together:
            return interleave(self._together(sources, self._beams, first_id=first_id))
        return interleave([self._search(sources, b, b, first_id=first_id) for b in self._beams])

    def best(self, sources: Sequence[str], first_id: int) -> NBest:
        return self._search(sources, self._beams[0], 1, first_id=first_id)


class BeamGenerator(Searching):
    """Beam search. A ``store`` holds the first model's keys, and adds kNN-MT by its ``vote``."""

    view = WORDS

    def __init__(
        self,
        models: Models,
        beams: Beams,
        normalize: float = 1,
        engine: EngineChoice = "torch",
        ensemble: Ensemble = "log-sum",
        store: Path | None = None,
        vote: Vote | None = None,
        threads: int = 1,
        device: Device = "auto",
    ) -> None:
        if engine == "auto":
            from nmtsmt.nmt.runtime import choose_device

            if len(models) > 1 or store or choose_device(device).type == "cuda":
                engine = "torch"
            else:
                ensemble = "log-sum"  # For one model, both kinds are the same.
        loaded = [engine_named(engine).load_shared(model, device) for model in models]
        options = _options(loaded, ensemble, store, vote, threads)
        if options and engine != "torch":
            cause = f"{engine} has neither kNN-MT nor averaged probabilities"
            raise InputError(cause, remedy="Use the engine torch.")
        search, searches = engine_named(engine).beam_search, engine_named(engine).beam_searches
        options |= {"normalize": normalize, "threads": threads}
        together = partial(searches, loaded, **options) if searches else None
        super().__init__(partial(search, loaded, **options), beams, together)


class PretrainedGenerator(Searching):
    """A Hugging Face model has its own tokeniser, and so reads and writes raw text."""

    def __init__(
        self,
        model: Path,
        beams: Beams,
        engine: EngineName = "torch",
        threads: int = 1,
        device: Device = "auto",
    ) -> None:
        from nmtsmt.nmt.huggingface.folder import load_folder

        search = pretrained_beam_search(load_folder(model, device), engine, device)
        super().__init__(partial(search, threads=threads), beams)


class SamplingGenerator(Generator):
    """Top-p sampling, with the same ensembles."""

    view = WORDS

    def __init__(
        self,
        models: Models,
        samples: PositiveInt,
        top_p: float,
        normalize: float = 1,
        ensemble: Ensemble = "log-sum",
        store: Path | None = None,
        vote: Vote | None = None,
        name: str = "",
        seed: int = 1,
        threads: int = 1,
        device: Device = "auto",
    ) -> None:
        from nmtsmt.nmt.search import sample

        loaded = [engine_named("torch").load_shared(model, device) for model in models]
        options = _options(loaded, ensemble, store, vote, threads)
        options |= {"count": samples, "top_p": top_p, "normalize": normalize, "threads": threads}
        # With equal draws, the lists of different generators would agree.
        options["seed"] = seed << 32 | crc32(name.encode())
        self._sample: Callable[..., NBest] = partial(sample, loaded, **options)

    def candidates(self, sources: Sequence[str], first_id: int) -> NBest:
        return self._sample(sources, first_id=first_id)


def _options(
    models: Sequence[Any], ensemble: Ensemble, store: Path | None, vote: Vote | None, threads: int
) -> dict[str, Any]:
    options: dict[str, Any] = {} if ensemble == "log-sum" else {"ensemble": ensemble}
    if store:
        from nmtsmt.nmt.knn.datastore import Datastore

        options["adjust"] = Datastore(store, models[0], threads).adjust(vote or Vote())
    return options
