"""Combine machine-translation systems into something better than the best of them.

The names in ``__all__`` are the public API. Every module below this one is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nmtsmt.analysis.ablation import ablate
    from nmtsmt.analysis.evaluation import evaluate
    from nmtsmt.core.errors import InputError, NmtsmtError
    from nmtsmt.core.lines import read_lines
    from nmtsmt.core.nbest import NBest
    from nmtsmt.core.nbest_io import read_nbest, write_nbest
    from nmtsmt.core.weights import Weights, read_weights, write_weights
    from nmtsmt.features.base import Feature, PairFeature
    from nmtsmt.nmt.model import NmtModel
    from nmtsmt.nmt.search import beam_search
    from nmtsmt.recipes.ablation import ablate_run
    from nmtsmt.recipes.run import run
    from nmtsmt.selection.base import Selector
    from nmtsmt.selection.mbr.decision import Mbr
    from nmtsmt.selection.mbr.utility import UTILITIES, Utility
    from nmtsmt.selection.merge import merge
    from nmtsmt.selection.rerank import rerank, tune
    from nmtsmt.smt.decoder import Decoder
    from nmtsmt.smt.lm.estimate import train_lm
    from nmtsmt.smt.train import train_smt
    from nmtsmt.system.combiner import Combiner, fit_combiner
    from nmtsmt.system.generator import Generator
    from nmtsmt.system.scoring import Scorer
    from nmtsmt.system.translator import Translator
    from nmtsmt.text.processor import TextPair

__all__ = [
    "UTILITIES",
    "Combiner",
    "Decoder",
    "Feature",
    "Generator",
    "InputError",
    "Mbr",
    "NBest",
    "NmtModel",
    "NmtsmtError",
    "PairFeature",
    "Scorer",
    "Selector",
    "TextPair",
    "Translator",
    "Utility",
    "Weights",
    "ablate",
    "ablate_run",
    "beam_search",
    "evaluate",
    "fit_combiner",
    "merge",
    "read_lines",
    "read_nbest",
    "read_weights",
    "rerank",
    "run",
    "train_lm",
    "train_smt",
    "tune",
    "write_nbest",
    "write_weights",
]

# Each name is imported on first use, so that no command waits for a library it does not need.
_NAMES_BY_MODULE = {
    "analysis.ablation": ("ablate",),
    "analysis.evaluation": ("evaluate",),
    "core.errors": ("InputError", "NmtsmtError"),
    "core.lines": ("read_lines",),
    "core.nbest": ("NBest",),
    "core.nbest_io": ("read_nbest", "write_nbest"),
    "core.weights": ("Weights", "read_weights", "write_weights"),
    "features.base": ("Feature", "PairFeature"),
    "nmt.model": ("NmtModel",),
    "nmt.search": ("beam_search",),
    "recipes.ablation": ("ablate_run",),
    "recipes.run": ("run",),
    "selection.base": ("Selector",),
    "selection.mbr.decision": ("Mbr",),
    "selection.mbr.utility": ("UTILITIES", "Utility"),
    "selection.merge": ("merge",),
    "selection.rerank": ("rerank", "tune"),
    "smt.decoder": ("Decoder",),
    "smt.lm.estimate": ("train_lm",),
    "smt.train": ("train_smt",),
    "system.generator": ("Generator",),
    "system.combiner": ("Combiner", "fit_combiner"),
    "system.scoring": ("Scorer",),
    "system.translator": ("Translator",),
    "text.processor": ("TextPair",),
}


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
