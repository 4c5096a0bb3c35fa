"""Combine machine-translation systems into something better than the best of them.

The names in ``__all__`` are the public API. Every module below this one is private.
"""

import ast
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nmtsmt.analysis.ablation import ablate as ablate
    from nmtsmt.analysis.evaluation import evaluate as evaluate
    from nmtsmt.core.errors import InputError as InputError
    from nmtsmt.core.errors import NmtsmtError as NmtsmtError
    from nmtsmt.core.lines import read_lines as read_lines
    from nmtsmt.core.nbest import NBest as NBest
    from nmtsmt.core.nbest_io import read_nbest as read_nbest
    from nmtsmt.core.nbest_io import write_nbest as write_nbest
    from nmtsmt.core.weights import Weights as Weights
    from nmtsmt.core.weights import read_weights as read_weights
    from nmtsmt.core.weights import write_weights as write_weights
    from nmtsmt.features.base import Feature as Feature
    from nmtsmt.features.base import PairFeature as PairFeature
    from nmtsmt.nmt.model import NmtModel as NmtModel
    from nmtsmt.nmt.search import beam_search as beam_search
    from nmtsmt.recipes.ablation import ablate_run as ablate_run
    from nmtsmt.recipes.run import run as run
    from nmtsmt.selection.base import Selector as Selector
    from nmtsmt.selection.mbr.decision import Mbr as Mbr
    from nmtsmt.selection.mbr.utility import UTILITIES as UTILITIES
    from nmtsmt.selection.mbr.utility import Utility as Utility
    from nmtsmt.selection.merge import merge as merge
    from nmtsmt.selection.rerank import rerank as rerank
    from nmtsmt.selection.rerank import tune as tune
    from nmtsmt.smt.decoder import Decoder as Decoder
    from nmtsmt.smt.lm.estimate import train_lm as train_lm
    from nmtsmt.smt.markup import ForcedPhrase as ForcedPhrase
    from nmtsmt.smt.markup import MarkedSentence as MarkedSentence
    from nmtsmt.smt.train import train_smt as train_smt
    from nmtsmt.smt.xml_input import read_xml_input as read_xml_input
    from nmtsmt.system.combiner import Combiner as Combiner
    from nmtsmt.system.combiner import fit_combiner as fit_combiner
    from nmtsmt.system.generator import Generator as Generator
    from nmtsmt.system.scoring import Scorer as Scorer
    from nmtsmt.system.translator import Translator as Translator
    from nmtsmt.text.localisation.files import translate_file as translate_file
    from nmtsmt.text.processor import TextPair as TextPair


def _public_names() -> dict[str, str]:
    """The module of each name that is imported above for type checkers."""
    statements = ast.parse(Path(__file__).read_bytes()).body
    block = next(statement for statement in statements if isinstance(statement, ast.If))
    imports = (line for line in block.body if isinstance(line, ast.ImportFrom))
    return {alias.name: str(line.module) for line in imports for alias in line.names}


# Each name is imported on first use, so that no command waits for a library it does not need.
if not TYPE_CHECKING:
    _MODULES = _public_names()
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return __all__
