"""The systems that propose translations, behind one interface.

They work on tokens, unless ``reads_raw`` says otherwise.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from nmtsmt.core.nbest import NBest
from nmtsmt.nmt.engine import EngineName, engine_named, pretrained_beam_search
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.merge import interleave
from nmtsmt.smt.engine import PhraseDecoder, load_decoder
from nmtsmt.system.description import (
    GeneratorSpec,
    JoinedSpec,
    MarianSpec,
    NmtSpec,
    OutsideSpec,
    PretrainedSpec,
    SmtSpec,
    UsmtSpec,
)


class Generator(Protocol):
    """Proposes translations. ``first_id`` is the number of lines before these."""

    def best(self, sources: Sequence[str], first_id: int) -> Sequence[str]:
        """Its own translation of each source."""

    def candidates(self, sources: Sequence[str], first_id: int) -> NBest:
        """A list for each source, which starts with its own translation."""


def load_generator(
    spec: GeneratorSpec, models: Sequence[Path], threads: int, device: Device = "auto"
) -> Generator:
    """Load a generator from the places where its ``spec.models`` lie."""
    if isinstance(spec, SmtSpec):
        return _SmtGenerator(spec, models[0], threads)
    if isinstance(spec, PretrainedSpec):
        return _PretrainedGenerator(spec, models[0], threads, device)
    if isinstance(spec, JoinedSpec):
        from nmtsmt.system.joined import JoinedGenerator

        return JoinedGenerator(models[0], spec.system, threads, device)
    if isinstance(spec, OutsideSpec):
        raise TypeError(f"{spec.name} has no model to load")
    return _NmtGenerator(spec, models, threads, device)


class Supplied:
    """Translations of one block that were made elsewhere. A blank source stays blank."""

    def __init__(self, translations: Sequence[str]) -> None:
        self._translations = translations

    def best(self, sources: Sequence[str], first_id: int) -> Sequence[str]:
        pairs = zip(sources, self._translations, strict=True)
        return [translation if source.strip() else "" for source, translation in pairs]

    def candidates(self, sources: Sequence[str], first_id: int) -> NBest:
        lists = [[translation] for translation in self.best(sources, first_id)]
        return NBest.from_lists(lists, first_id=first_id)


class _SmtGenerator:
    def __init__(self, spec: SmtSpec, folder: Path, threads: int) -> None:
        self._spec = spec
        if isinstance(spec, UsmtSpec):
            from nmtsmt.usmt.model import UsmtDecoder

            self._decoder: PhraseDecoder = UsmtDecoder(folder, spec.spellings)
        else:
            self._decoder = load_decoder(folder)
        self._threads = threads

    def _decode(self, sources: Sequence[str], first_id: int, nbest: int) -> NBest:
        return self._decoder.decode(
            sources, self._spec.search, nbest, threads=self._threads, first_id=first_id
        )

    def best(self, sources: Sequence[str], first_id: int) -> Sequence[str]:
        return self._decode(sources, first_id, 1).texts

    def candidates(self, sources: Sequence[str], first_id: int) -> NBest:
        return self._decode(sources, first_id, self._spec.nbest)


class _NmtGenerator:
    def __init__(
        self, spec: NmtSpec, folders: Sequence[Path], threads: int, device: Device
    ) -> None:
        self._spec = spec
        self._engine = engine_named(_engine_of(spec))
        self._models = [self._engine.load(folder, device) for folder in folders]
        self._threads = threads

    def _search(self, sources: Sequence[str], first_id: int, beam: int, nbest: int) -> NBest:
        return self._engine.beam_search(
            self._models,
            sources,
            beam,
            nbest,
            self._spec.normalize,
            threads=self._threads,
            first_id=first_id,
        )

    def best(self, sources: Sequence[str], first_id: int) -> Sequence[str]:
        return self._search(sources, first_id, self._spec.beams[0], 1).texts

    def candidates(self, sources: Sequence[str], first_id: int) -> NBest:
        return interleave([self._search(sources, first_id, b, b) for b in self._spec.beams])


class _PretrainedGenerator:
    def __init__(self, spec: PretrainedSpec, folder: Path, threads: int, device: Device) -> None:
        from nmtsmt.nmt.huggingface.folder import load_folder

        self._beams = spec.beams
        self._beam_search = pretrained_beam_search(load_folder(folder, device), _engine_of(spec))
        self._threads = threads

    def _search(self, sources: Sequence[str], first_id: int, beam: int, nbest: int) -> NBest:
        return self._beam_search(sources, beam, nbest, threads=self._threads, first_id=first_id)

    def best(self, sources: Sequence[str], first_id: int) -> Sequence[str]:
        return self._search(sources, first_id, self._beams[0], 1).texts

    def candidates(self, sources: Sequence[str], first_id: int) -> NBest:
        return interleave([self._search(sources, first_id, beam, beam) for beam in self._beams])


def _engine_of(spec: NmtSpec | PretrainedSpec) -> EngineName:
    if isinstance(spec, MarianSpec):
        return "marian"
    return "ctranslate2" if spec.ctranslate2 else "torch"
