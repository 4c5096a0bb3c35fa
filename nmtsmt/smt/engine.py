"""The two phrase-based engines behind one interface. Each loads its code only when it is used."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from nmtsmt.core.errors import MissingDependencyError
from nmtsmt.moses_wrappers.installation import DECODER, find_moses
from nmtsmt.smt.ini import read_ini
from nmtsmt.smt.markup import MarkedSentence
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.settings import MOSES_FOLDER, EngineName

if TYPE_CHECKING:
    from nmtsmt.core.nbest import NBest
    from nmtsmt.smt.moses_engine import MosesEngine

logger = logging.getLogger(__name__)


class PhraseDecoder(Protocol):
    """A model with fixed weights."""

    def decode(
        self,
        sentences: Sequence[str | MarkedSentence],
        search: SearchSettings | None = None,
        nbest: int = 1,
        *,
        threads: int = 1,
        first_id: int = 0,
    ) -> "NBest":
        """Up to ``nbest`` translations of each tokenised sentence, best first."""


class Engine(NamedTuple):
    """The steps of training. Both engines take the same arguments and write the same formats."""

    align: Callable[..., object]
    train_lm: Callable[..., object]
    write_tables: Callable[..., object]
    train_osm: Callable[..., object]
    tune: Callable[..., object]


def engine_named(name: EngineName) -> "Engine | MosesEngine":
    """The built-in engine, or the Moses in ``MOSES_HOME``."""
    if name == "moses":
        from nmtsmt.smt.moses_engine import MosesEngine

        return MosesEngine(find_moses([]))  # Each step asks for the programs that it runs.
    from nmtsmt.smt.align import align
    from nmtsmt.smt.lm.estimate import train_lm
    from nmtsmt.smt.osm import train_osm
    from nmtsmt.smt.phrases.tables import write_tables
    from nmtsmt.smt.tune import tune_smt

    return Engine(align, train_lm, write_tables, train_osm, tune_smt)


def load_decoder(model: Path) -> PhraseDecoder:
    """The decoder that a model's folder was made for, or the built-in one if Moses is absent."""
    if (model / MOSES_FOLDER).is_dir():
        from nmtsmt.smt.moses_decoder import MosesDecoder

        try:
            return MosesDecoder(find_moses([DECODER]), read_ini(model / MOSES_FOLDER / "moses.ini"))
        except MissingDependencyError:
            if not (model / "compiled.json").exists():
                raise
            logger.warning(
                "%s was made for Moses, which is not found through MOSES_HOME. The built-in "
                "decoder runs the same model, and a few translations may differ.",
                model,
            )
    from nmtsmt.smt.decoder import Decoder

    return Decoder.load(model / "moses.ini")
