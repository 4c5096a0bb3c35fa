"""The features of a combiner: named on the command line once, and then kept in its folder."""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from nmtsmt.checks.checks import Checks
from nmtsmt.core.component import WORDS, parameters
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.listing import files_under
from nmtsmt.core.nbest import NBest
from nmtsmt.core.segments import Segment
from nmtsmt.features.base import Feature
from nmtsmt.llm.endpoints import Endpoints, GivenEndpoints, calls_llm
from nmtsmt.nmt.devices import check_device, check_no_gpu_asked
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.combine.shortlist import with_voters
from nmtsmt.selection.screening import Batch, screen
from nmtsmt.system.description import BLOCK_LINES, Spec

# Models and text processing are imported where they are used, as most combiners have no feature.


class _Described(BaseModel):
    features: tuple[Spec, ...] = ()
    source_language: str = ""
    target_language: str = ""

    def context(self, threads: int, endpoints: Endpoints, device: Device) -> dict[str, Any]:
        languages = self.model_dump(exclude={"features"})
        return {**languages, "threads": threads, "llm_endpoints": endpoints, "device": device}


@dataclass
class CombinerFeatures:
    """``places`` says where each place of the specs lies now. A ``folder`` is not trusted."""

    described: _Described = field(default_factory=_Described)
    places: Mapping[str, Path] = field(default_factory=dict)
    folder: Path | None = None
    loaded: list[Feature] = field(default_factory=list)
    endpoints: Endpoints = field(default_factory=Endpoints)
    device: Device = "auto"

    def __post_init__(self) -> None:
        check_device(self.device)
        if self.device == "cuda":
            from nmtsmt.features.registry import FEATURES

            kinds = (FEATURES.get(s.kind, named_by=self.folder) for s in self.described.features)
            if not any("device" in parameters(kind) for kind in kinds):
                check_no_gpu_asked(self.device, "without a neural feature")

    @classmethod
    def named(
        cls,
        arguments: Sequence[str],
        source: str,
        target: str,
        threads: int | None,
        endpoints: Endpoints | None = None,
        device: Device = "auto",
    ) -> Self:
        """Load features that are given as for ``load_feature``."""
        described = _Described(source_language=source, target_language=target)
        endpoints = endpoints or Endpoints()
        if not arguments:
            endpoints.checked([])
            return cls(described, device=device)
        from nmtsmt.system.scoring import load_feature

        places: dict[str, Path] = {}
        loaded: list[Feature] = []
        context = described.context(threads or available_cpus(), endpoints, device)
        for number, argument in enumerate(arguments, 1):
            if arguments.count(argument) > 1:
                raise InputError(f"the feature {argument} is given twice", remedy="Give it once.")
            feature: Any = load_feature(argument, context)
            if any(spec.name == feature.name for spec in described.features):
                feature.name += f"_{number}"
            described.features += (_spec(argument, feature, number, places),)
            loaded.append(feature)
        return cls(described, places, None, endpoints.checked(loaded), endpoints, device)

    @classmethod
    def stored(
        cls,
        document: Mapping[str, Any],
        folder: Path,
        endpoints: GivenEndpoints = None,
        device: Device = "auto",
    ) -> Self:
        """Those of a model's file. They load when they are first used."""
        described = _Described.model_validate(document)
        places = {place: folder / place for spec in described.features for place in spec.places}
        for path in places.values():
            _check_self_contained(path, folder)
        features = cls(described, places, folder, endpoints=Endpoints.of(endpoints), device=device)
        if endpoints is not None:  # Without any, the model can still be looked at.
            features._check_endpoints()
        return features

    def _check_endpoints(self) -> None:
        from nmtsmt.features.registry import FEATURES

        specs = self.described.features
        calling = [s for s in specs if calls_llm(FEATURES.get(s.kind, named_by=self.folder))]
        self.endpoints.refuse_others(names := [spec.name for spec in calling])
        self.endpoints.require(names, self.folder)
        if self.endpoints.dry_run:
            self.described = self.described.model_copy(update={"features": tuple(calling)})

    def count_calls(self, batches: Iterable[Batch], checks: Checks | None) -> Iterator[str]:
        """What a dry run prints: the requests for the rows that ``combine`` would score."""
        for batch in screen(batches, checks):
            self.added_to(with_voters(batch.nbest), batch.segments, 1)
        return self.endpoints.counts()

    @property
    def files(self) -> dict[str, Path]:
        """Every file, by its name within the combiner's folder."""
        return {
            Path(place, name).as_posix(): file
            for place, path in self.places.items()
            for name, file in files_under(path).items()
        }

    def copy_to(self, folder: Path) -> None:
        """Copy the files, and stop if the copies would need the originals."""
        for name, file in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / name)
        for place, path in self.places.items():
            try:
                _check_self_contained(folder / place, folder)
            except InputError:
                cause = "cannot be copied into the combiner: it is empty, or names files elsewhere"
                remedy = "Give a folder that holds the whole model, and names it by relative paths."
                raise InputError(cause, path=path, remedy=remedy) from None

    def added_to(self, nbest: NBest, segments: Sequence[Segment], threads: int) -> NBest:
        """The list with the features' columns."""
        if not self.described.features:
            return nbest
        from nmtsmt.nmt.model_text import load_text
        from nmtsmt.system.components import Components, with_features
        from nmtsmt.system.views import Block, Views
        from nmtsmt.text.processor import TextPair, TextProcessor

        # As in `score`, the first model that has its own text processing serves every feature.
        own = (load_text(WORDS, path / "text") for path in self.places.values())
        languages = self.described.source_language, self.described.target_language
        views = Views(
            {WORDS: next(filter(None, own), TextPair(*map(TextProcessor, languages)))}.get
        )
        context = self.described.context(threads, self.endpoints, self.device)
        components = Components(self.places.__getitem__, views, context, self.folder)
        self.loaded = self.loaded or list(map(components.load, self.described.features))
        sources, blocks = [segment.source or "" for segment in segments], []
        for start in range(0, len(nbest), BLOCK_LINES):
            rows = nbest.block(start, start + BLOCK_LINES)
            block = Block(sources[start : start + BLOCK_LINES], rows.first_id, views)
            blocks.append(with_features(rows, block, self.loaded))
        return NBest.concatenate(blocks)


def _spec(argument: str, feature: Any, number: int, places: dict[str, Path]) -> Spec:
    """The spec of a loaded feature. Its files are added to ``places``."""
    from nmtsmt.nmt.model_text import pieces_folder
    from nmtsmt.system.scoring import parse_feature

    kind, settings, given = parse_feature(argument)
    top = "features" if type(feature).__module__.startswith("nmtsmt.") else "plugins"
    files: dict[str, Any] = {}
    for key, path in given.items():
        if feature.view == WORDS and pieces_folder(path):
            cause = "this model reads the pieces of the model folder around it"
            raise InputError(cause, path=path, remedy="Add its scores with `nmtsmt score`.")
        files[key] = f"{top}/{number}/{key}/{path.name if path.is_file() else ''}".rstrip("/")
        places[files[key]] = path
    try:
        return Spec(kind=kind, name=feature.name, view=feature.view, settings=settings, files=files)
    except ValidationError as error:
        fault = error.errors()[0]["msg"].removeprefix("Value error, ")
        remedy = "Give the model's whole folder, or add its scores with `nmtsmt score`."
        raise InputError(f"the feature {kind} cannot be stored: {fault}", remedy=remedy) from None


def _check_self_contained(path: Path, folder: Path) -> None:
    from nmtsmt.system.folder import check_not_bare_model, check_paths

    if not (path.is_file() or path.is_dir()) or folder.resolve() not in path.resolve().parents:
        cause = "is missing, or is a link that leaves the model folder"
        raise InputError(cause, path=path, remedy="Copy the model folder again.")
    check_paths(path)
    check_not_bare_model(path)
