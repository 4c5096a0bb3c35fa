"""Finding Moses, and saying what a folder lacks."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from nmtsmt.core.errors import MissingDependencyError
from nmtsmt.core.lines import StrPath

HOME_VARIABLE = "MOSES_HOME"
HOW_TO_GET = (
    "Run tools/install_moses.sh --prefix DIR from the nmtsmt checkout, or follow "
    f"https://www.statmt.org/moses/?n=Development.GetStarted, and set {HOME_VARIABLE} to the "
    "folder. The built-in engine, smt.engine=builtin, needs none of this."
)

DECODER = "bin/moses"
LMPLZ = "bin/lmplz"
BUILD_BINARY = "bin/build_binary"
KBMIRA = "bin/kbmira"
TRAIN_MODEL = "scripts/training/train-model.perl"
SINGLETONS = "scripts/OSM/extract-singletons.perl"
GENERATE_SEQUENCES = "bin/generateSequences"
MGIZA = "training-tools/mgiza"
MKCLS = "training-tools/mkcls"
SNT2COOC = "training-tools/snt2cooc"

TABLE_PROGRAMS = (
    TRAIN_MODEL,
    "scripts/generic/extract-parallel.perl",
    "scripts/generic/score-parallel.perl",
    "bin/extract",
    "bin/score",
    "bin/consolidate",
    "bin/lexical-reordering-score",
    "perl",
)
ALL_PROGRAMS = (DECODER, LMPLZ, BUILD_BINARY, KBMIRA, MGIZA, MKCLS, SNT2COOC, *TABLE_PROGRAMS)
OSM_PROGRAMS = (SINGLETONS, GENERATE_SEQUENCES)
"""Needed besides the others only to train an operation sequence model."""


@dataclass(frozen=True)
class Moses:
    """A folder with ``bin``, ``scripts`` and ``training-tools``, as in Moses' binary release.

    A program is named by its path in that folder; a bare name is looked up in ``PATH``.
    """

    home: Path

    def missing(self, programs: Iterable[str] = ALL_PROGRAMS) -> list[str]:
        """Those of ``programs`` that are absent or cannot be executed."""
        return [name for name in programs if not shutil.which(self._path(name))]

    def require(self, programs: Iterable[str]) -> None:
        """Stop unless all of ``programs`` are there."""
        if missing := self.missing(programs):
            raise MissingDependencyError(
                f"The Moses in {self.home} lacks {', '.join(missing)}. {HOW_TO_GET}"
            )

    def program(self, name: str) -> str:
        """The command that starts a program."""
        self.require([name])
        return self._path(name)

    @property
    def build(self) -> str:
        """Tells builds apart, for cache keys. Sizes do, and unlike times they survive copying."""
        files = (self.home / name for name in ALL_PROGRAMS)
        sizes = [file.stat().st_size if file.is_file() else 0 for file in files]
        return hashlib.sha256(repr(sizes).encode()).hexdigest()[:16]

    def _path(self, name: str) -> str:
        return str(self.home / name) if "/" in name else name


def find_moses(programs: Iterable[str] = ALL_PROGRAMS, home: StrPath | None = None) -> Moses:
    """The Moses in ``home``, by default ``MOSES_HOME``. It must have all of ``programs``."""
    if not (home := home or os.environ.get(HOME_VARIABLE)):
        raise MissingDependencyError(
            f"Moses is needed, and {HOME_VARIABLE} is not set. {HOW_TO_GET}"
        )
    moses = Moses(Path(home).expanduser().resolve())
    if not moses.home.is_dir():
        raise MissingDependencyError(f"Moses is needed, and {home} is not a folder. {HOW_TO_GET}")
    moses.require(programs)
    return moses
