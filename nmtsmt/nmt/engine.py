"""The engines that train and run our neural models. They share one file format."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from nmtsmt.core.nbest import NBest
    from nmtsmt.nmt.huggingface.model import HuggingFaceModel

EngineName = Literal["torch", "marian", "ctranslate2"]


@dataclass(frozen=True)
class Engine:
    """Functions with the arguments of ``train_nmt``, ``NmtModel.load`` and ``beam_search``."""

    train: Callable[..., None]
    load: Callable[..., Any]
    beam_search: Callable[..., "NBest"]


def engine_named(name: EngineName) -> Engine:
    """Import an engine. Until then this module is light enough for a recipe's schema."""
    if name == "marian":
        from nmtsmt.nmt.marian import search as marian_search
        from nmtsmt.nmt.marian.model import MarianModel
        from nmtsmt.nmt.marian.train import train_marian

        return Engine(train_marian, MarianModel.load, marian_search.beam_search)
    from nmtsmt.nmt.model import NmtModel
    from nmtsmt.nmt.search import beam_search
    from nmtsmt.nmt.train import train_nmt

    if name == "ctranslate2":
        from nmtsmt.nmt.ctranslate2 import search

        return Engine(train_nmt, search.CTranslate2Model.load, search.beam_search)
    return Engine(train_nmt, NmtModel.load, beam_search)


def pretrained_beam_search(model: "HuggingFaceModel", name: EngineName) -> Callable[..., "NBest"]:
    """A Hugging Face model's search, which only CTranslate2 can take over from torch."""
    if name == "ctranslate2":
        from nmtsmt.nmt.ctranslate2.pretrained import PretrainedSearch

        return PretrainedSearch(model)
    from nmtsmt.nmt.huggingface.search import beam_search

    return partial(beam_search, model)
