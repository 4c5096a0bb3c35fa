"""Steps that train and tune a phrase-based system."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nmtsmt.core.lines import read_lines, split_tokens
from nmtsmt.core.output import write_lines
from nmtsmt.moses_wrappers.installation import find_moses
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.steps import Sides
from nmtsmt.smt.engine import engine_named
from nmtsmt.smt.ini import MosesIni, default_ini, read_ini, write_ini
from nmtsmt.smt.settings import MOSES_FOLDER, AlignmentSettings, EngineName, TrainingSettings
from nmtsmt.smt.tune_settings import TuningSettings

LEX_FILES = ("lex.e2f", "lex.f2e")


def align_words(
    out: Path, text: Sides, settings: AlignmentSettings, seed: int, threads: int, engine: EngineName
) -> None:
    """Write the symmetrised links, and the same links for the reverse direction."""
    engine_named(engine).align(text[0], text[1], out / "forward", settings, seed, threads)
    write_lines(out / "reverse", map(_flip, read_lines(out / "forward")))


def _flip(links: str) -> str:
    return " ".join("-".join(reversed(link.split("-"))) for link in split_tokens(links))


def estimate_lm(
    out: Path, texts: list[Path], order: int, buffer_mib: int, threads: int, engine: EngineName
) -> None:
    """Write a language model as ARPA text, and compiled."""
    from nmtsmt.smt.lm.model import compile_lm

    engine_named(engine).train_lm(texts, out / "lm.arpa", order, threads, buffer_mib)
    compile_lm(out / "lm.arpa", out / "lm.bin")


def extract_tables(
    out: Path, aligned: list[Path], settings: TrainingSettings, threads: int, engine: EngineName
) -> None:
    """Write Moses' text tables, with the word tables in a folder of their own."""
    source, target, alignment = aligned
    engine_named(engine).write_tables(source, target, alignment, out, settings, threads)
    (out / "lex").mkdir(exist_ok=True)
    for name in LEX_FILES:
        (out / name).replace(out / "lex" / name)


def estimate_osm(
    out: Path, aligned: list[Path], settings: TrainingSettings, threads: int, engine: EngineName
) -> None:
    """Write an operation sequence model as ARPA text."""
    source, target, alignment = aligned
    engine_named(engine).train_osm(source, target, alignment, out / "osm.arpa", settings, threads)


def compile_tables(out: Path, tables: Path, lm: Path, buffer_mib: int, **shape: Any) -> None:
    """Write a memory-mapped model with Moses' default weights."""
    from nmtsmt.smt.compile import compile_model

    with TemporaryDirectory(dir=out) as scratch:
        write_ini(Path(scratch, "moses.ini"), _untuned_ini(tables, lm, **shape))
        compile_model(Path(scratch, "moses.ini"), out / "model", buffer_mib=buffer_mib)


def _untuned_ini(tables: Path, lm: Path, **shape: Any) -> MosesIni:
    from nmtsmt.smt.phrases.tables import PHRASE_TABLE, REORDERING_TABLE

    return default_ini(tables / PHRASE_TABLE, tables / REORDERING_TABLE, [lm], **shape)


def tune_weights(
    out: Path,
    model: Path,
    dev: Sides,
    settings: TuningSettings,
    seed: int,
    threads: int,
    engine: EngineName,
) -> None:
    """Run the decode-and-tune loop on dev."""
    engine_named(engine).tune(model / "moses.ini", dev[0], dev[1], out, settings, seed, threads)


def set_weights(out: Path, model: Path, weights: Path) -> None:
    """The same model with the tuned weights in its moses.ini."""
    from nmtsmt.core.weights import read_weights

    link_files(model, out)
    for ini in (out / "moses.ini", out / MOSES_FOLDER / "moses.ini"):
        if ini.exists():
            write_ini(ini, read_ini(ini).with_weights(read_weights(weights)))


def add_moses_form(out: Path, model: Path, tables: Path, arpa: Path, **shape: Any) -> None:
    """The compiled model, which the features use, and inside it the one that Moses decodes."""
    from nmtsmt.smt.moses_engine import MosesEngine

    link_files(model, out)
    MosesEngine(find_moses([])).export(_untuned_ini(tables, arpa, **shape), out)
