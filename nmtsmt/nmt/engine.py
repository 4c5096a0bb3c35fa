"""The engines that train and run our neural models. They share one file format."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from weakref import WeakValueDictionary

from nmtsmt.nmt.settings import Device

if TYPE_CHECKING:
    from nmtsmt.core.nbest import NBest
    from nmtsmt.nmt.huggingface.model import HuggingFaceModel

EngineName = Literal["torch", "marian", "ctranslate2"]
EngineChoice = Literal["torch", "marian", "ctranslate2", "auto"]
"""``auto`` is torch, but searches with CTranslate2 in 8 bits where that is installed."""

_in_use: WeakValueDictionary[object, Any] = WeakValueDictionary()


@dataclass(frozen=True)
class Engine:
    """Functions with the arguments of ``train_nmt``, ``NmtModel.load`` and ``beam_search``."""

    train: Callable[..., None]
    load: Callable[..., Any]
    beam_search: Callable[..., "NBest"]
    beam_searches: Callable[..., list["NBest"]] | None = None
    """Several beams at once, if that is quicker than each by itself."""

    def load_shared(self, model: Path, device: str, languages: str | None = None) -> Any:
        """As ``load``. A system's generators and features hold a model in memory only once."""
        stamp = [(file.name, file.stat().st_mtime_ns) for file in model.glob("*") if file.exists()]
        key = (self.load, model.absolute(), device, languages, *sorted(stamp))
        return _in_use.get(key) or _in_use.setdefault(key, self.load(model, device, languages))


def has_ctranslate2() -> bool:
    """Whether ``auto`` is other than torch here."""
    return find_spec("ctranslate2") is not None


def engine_named(name: EngineChoice) -> Engine:
    """Import an engine. Until then this module is light enough for a recipe's schema."""
    if name == "marian":
        from nmtsmt.nmt.marian import search as marian_search
        from nmtsmt.nmt.marian.model import MarianModel
        from nmtsmt.nmt.marian.train import train_marian

        return Engine(train_marian, MarianModel.load, marian_search.beam_search)
    from nmtsmt.nmt.model import NmtModel
    from nmtsmt.nmt.search import beam_search, beam_searches
    from nmtsmt.nmt.train import train_nmt

    if name == "ctranslate2" or (name == "auto" and has_ctranslate2()):
        from nmtsmt.nmt.ctranslate2 import search

        kind = search.QuantisedModel if name == "auto" else search.CTranslate2Model
        return Engine(train_nmt, kind.load, search.beam_search)
    return Engine(train_nmt, NmtModel.load, beam_search, beam_searches)


def pretrained_beam_search(
    model: "HuggingFaceModel", name: EngineName, device: Device = "auto"
) -> Callable[..., "NBest"]:
    """A Hugging Face model's search, which only CTranslate2 can take over from torch."""
    if name == "ctranslate2":
        from nmtsmt.nmt.ctranslate2.pretrained import converted_search

        return converted_search(model, device)
    from nmtsmt.nmt.huggingface.search import beam_search

    return partial(beam_search, model)
