"""The two phrase-based engines behind one interface. Each loads its code only when it is used."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from nmtsmt.core.errors import MissingDependencyError
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.settings import MOSES_FOLDER, AlignmentSettings, EngineName, TrainingSettings
from nmtsmt.smt.tune_settings import TuningSettings

if TYPE_CHECKING:
    from nmtsmt.core.nbest import NBest

logger = logging.getLogger(__name__)


class PhraseDecoder(Protocol):
    """A model with fixed weights."""

    def decode(
        self,
        sentences: Sequence[str],
        search: SearchSettings | None = None,
        nbest: int = 1,
        distinct: bool = True,
        threads: int = 1,
        *,
        first_id: int = 0,
    ) -> "NBest":
        """Up to ``nbest`` translations of each tokenised sentence, best first."""


class Engine(Protocol):
    """Trains and tunes. Both engines write the same formats."""

    def align(
        self,
        source: Path,
        target: Path,
        out: Path,
        settings: AlignmentSettings,
        seed: int,
        threads: int,
    ) -> None:
        """Write a line of symmetrised ``i-j`` links for each sentence pair."""

    def train_lm(
        self, texts: Sequence[Path], out: Path, order: int, threads: int, buffer_mib: int
    ) -> None:
        """Write one ARPA file from all of the texts."""

    def write_tables(
        self,
        source: Path,
        target: Path,
        alignment: Path,
        out: Path,
        settings: TrainingSettings,
        threads: int,
    ) -> None:
        """Write the phrase and reordering tables, ``lex.e2f`` and ``lex.f2e`` into ``out``."""

    def tune(
        self,
        model: Path,
        source: Path,
        reference: Path,
        out: Path,
        settings: TuningSettings,
        seed: int,
        threads: int,
    ) -> None:
        """Run the decode-and-tune loop on a model's folder, and write ``weights`` into ``out``."""


class _BuiltinEngine(Engine):
    def align(
        self,
        source: Path,
        target: Path,
        out: Path,
        settings: AlignmentSettings,
        seed: int,
        threads: int,
    ) -> None:
        from nmtsmt.smt.align import align

        align(source, target, out, settings, seed, threads)

    def train_lm(
        self, texts: Sequence[Path], out: Path, order: int, threads: int, buffer_mib: int
    ) -> None:
        from nmtsmt.smt.lm.estimate import train_lm

        train_lm(texts, out, order, threads, buffer_mib)

    def write_tables(
        self,
        source: Path,
        target: Path,
        alignment: Path,
        out: Path,
        settings: TrainingSettings,
        threads: int,
    ) -> None:
        from nmtsmt.smt.phrases.tables import write_tables

        write_tables(source, target, alignment, out, settings, threads)

    def tune(
        self,
        model: Path,
        source: Path,
        reference: Path,
        out: Path,
        settings: TuningSettings,
        seed: int,
        threads: int,
    ) -> None:
        from nmtsmt.smt.tune import tune_smt

        tune_smt(model / "moses.ini", source, [reference], out, settings, seed, threads)


def engine_named(name: EngineName) -> Engine:
    """The built-in engine, or the Moses in ``MOSES_HOME``."""
    if name == "builtin":
        return _BuiltinEngine()
    from nmtsmt.moses_wrappers.installation import find_moses
    from nmtsmt.smt.moses_engine import MosesEngine

    return MosesEngine(find_moses())


def load_decoder(model: Path) -> PhraseDecoder:
    """The decoder that a model's folder was made for, or the built-in one if Moses is absent."""
    if (model / MOSES_FOLDER).is_dir():
        from nmtsmt.moses_wrappers.installation import DECODER, find_moses
        from nmtsmt.smt.ini import read_ini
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
