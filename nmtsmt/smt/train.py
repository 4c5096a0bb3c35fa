"""Trains a phrase-based system: from tokenised parallel text to a folder that Moses can read."""

import re
import shutil
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, is_pipe, open_bytes, read_parallel, user_encoding
from nmtsmt.core.output import staging_directory
from nmtsmt.core.ownership import FolderClaim
from nmtsmt.smt.align import align
from nmtsmt.smt.ini import default_ini, write_ini
from nmtsmt.smt.osm import OSM, train_osm
from nmtsmt.smt.phrases.tables import (
    PHRASE_TABLE,
    REORDERING_TABLE,
    check_no_separator,
    write_tables,
)
from nmtsmt.smt.settings import TrainingSettings
from nmtsmt.text.faults.alarms import Alarms
from nmtsmt.text.faults.files import check_parallel

ALIGNMENT = "aligned.grow-diag-final-and"
_FILES = ["moses.ini", PHRASE_TABLE, REORDERING_TABLE, "lex.e2f", "lex.f2e"]


def train_smt(
    source: StrPath,
    target: StrPath,
    lm: StrPath | Sequence[StrPath],
    out_dir: StrPath,
    alignment: StrPath | None = None,
    settings: TrainingSettings | None = None,
    seed: int = 1,
    threads: int | None = None,
    *,
    force: bool = False,
    alarms: Alarms | None = None,
) -> Path:
    """Write the tables and a moses.ini with default weights, and return the path of that file.

    The language models are not copied: moses.ini names them relative to ``out_dir``. Without an
    ``alignment``, one is made and kept there too. With ``alarms``, the text is checked first.
    """
    settings = settings or TrainingSettings()
    threads = threads or available_cpus()
    out = Path(out_dir)
    lms = [lm] if isinstance(lm, str | PathLike) else list(lm)
    osm = [OSM] if settings.osm_order else []
    places = [*_FILES, *osm, *([ALIGNMENT] if alignment is None else [])]
    claim = FolderClaim(out, "smt", places, [source, target, alignment, *lms], force=force)
    ini = default_ini(
        out / PHRASE_TABLE,
        out / REORDERING_TABLE,
        lms,
        _common_order(lms),
        reordering_type=settings.reordering_type,
        osm=out / OSM if osm else None,
    )
    with claim.draft() as draft, staging_directory(out) as scratch:
        write_ini(draft / "moses.ini", ini, folder=out)
        source = _rereadable(source, scratch / "source")
        target = _rereadable(target, scratch / "target")
        if alarms:
            check_parallel((source, target), alarms=alarms)
        if alignment is None:
            for number, pair in enumerate(read_parallel(source, target), 1):
                check_no_separator((source, target), pair, number)
            align(source, target, draft / ALIGNMENT, settings.alignment, seed, threads)
            alignment = _in_user_encoding(draft / ALIGNMENT, scratch / ALIGNMENT)
        elif osm:
            alignment = _rereadable(alignment, scratch / ALIGNMENT)
        write_tables(source, target, alignment, draft, settings, threads)
        if osm:
            train_osm(source, target, alignment, draft / OSM, settings, threads)
    return out / "moses.ini"


def _rereadable(text: StrPath, copy: Path) -> StrPath:
    if not is_pipe(text):
        return text
    with open_bytes(text) as pipe, copy.open("wb") as file:
        shutil.copyfileobj(pipe, file)
    return copy


def _in_user_encoding(alignment: Path, copy: Path) -> Path:
    """The alignment is read in step with the text, and so in the text's encoding."""
    if "0-1 \n".encode(user_encoding()) == b"0-1 \n":
        return alignment
    with (
        alignment.open(encoding="ascii") as links,
        copy.open("w", encoding=user_encoding()) as file,
    ):
        file.writelines(links)
    return copy


def _common_order(lms: Sequence[StrPath]) -> int:
    """The order to state in moses.ini, or 0 to leave it to each model's own file."""
    orders = {_order(lm) for lm in lms}
    return orders.pop() if len(orders) == 1 else 0


def _order(lm: StrPath) -> int:
    with open_bytes(lm) as stream:
        head = stream.read(1 << 16)
    if b"\0" in head:  # A binary model.
        return 0
    orders = re.findall(rb"^ngram +([0-9]{1,2}) *=", head, re.MULTILINE)
    if b"\\data\\" not in head or not orders:
        raise InputError(
            "is not a language model", path=lm, remedy="Make one with nmtsmt lm train."
        )
    return max(map(int, orders))
