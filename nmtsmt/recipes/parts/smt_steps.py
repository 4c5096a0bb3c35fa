"""Steps that train and tune a phrase-based system."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nmtsmt.core.lines import read_lines, split_tokens
from nmtsmt.core.output import write_lines
from nmtsmt.moses_wrappers.installation import find_moses
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.steps import Sides
from nmtsmt.smt import ini as kinds
from nmtsmt.smt.engine import engine_named
from nmtsmt.smt.ini import Feature, MosesIni, default_ini, read_ini, write_ini
from nmtsmt.smt.settings import (
    MOSES_FOLDER,
    AlignmentSettings,
    EngineName,
    TrainingSettings,
)
from nmtsmt.smt.tune_settings import TuningSettings

LEX_FILES = ("lex.e2f", "lex.f2e")
_CLASS_LM_WEIGHT = 0.2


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


def estimate_class_lm(
    out: Path, texts: list[Path], classes: int, buffer_mib: int, threads: int
) -> None:
    """Write a compiled language model of word classes."""
    from nmtsmt.smt.lm.classes import train_class_lm

    train_class_lm(texts, out / "lm.bin", classes, threads, buffer_mib)


def learn_spelling(out: Path, text: Sides, mono: Path | None, lex: Path, seed: int) -> None:
    """Write what translating rare words needs."""
    from nmtsmt.smt.spelling.rare_words import learn_rare_words

    learn_rare_words(text[0], text[1], mono, lex, out, seed)


def extract_tables(
    out: Path,
    aligned: list[Path],
    settings: TrainingSettings,
    threads: int,
    engine: EngineName,
    **more: bool,
) -> None:
    """Write Moses' text tables, with the word tables in a folder of their own."""
    source, target, alignment = aligned
    engine_named(engine).write_tables(source, target, alignment, out, settings, threads, **more)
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


def _untuned_ini(tables: Path, lm: Path, count_scores: bool = False, **shape: Any) -> MosesIni:
    from nmtsmt.smt.phrases.tables import COUNT_WEIGHTS, PHRASE_TABLE, REORDERING_TABLE

    more = [*COUNT_WEIGHTS.values()] if count_scores else []
    files = (tables / PHRASE_TABLE, tables / REORDERING_TABLE)
    ini = default_ini(*files, [lm], scores=4 + len(more), **shape)
    name = ini.of_kind(kinds.PHRASE_TABLE)[0].name
    return ini.with_weights({name: [*ini.weights[name][:4], *more]})


def extend_model(
    out: Path, model: Path, class_lm: Path | None = None, rare_words: Path | None = None
) -> None:
    """Write a compiled model with a class language model, a table for rare words, or both."""
    from nmtsmt.smt.compile import compile_model
    from nmtsmt.smt.spelling.decoder import SPELLING, stub_line
    from nmtsmt.smt.spelling.rare_words import RARE_WORDS, WEIGHTS

    ini = read_ini(model / "moses.ini")
    if class_lm:
        classes = Feature(kinds.LANGUAGE_MODEL, "ClassLM0", path=class_lm)
        ini = ini.with_feature(classes, _CLASS_LM_WEIGHT)
    with TemporaryDirectory(dir=out) as scratch:
        if rare_words:
            write_lines(stub := Path(scratch, "stub"), [stub_line(len(WEIGHTS))])
            table = Feature(kinds.PHRASE_TABLE, SPELLING, len(WEIGHTS), stub)
            ini = ini.with_feature(table, *WEIGHTS.values())
            ini = replace(ini, decoding_paths=(*ini.decoding_paths, (1,)))
        write_ini(Path(scratch, "moses.ini"), ini)
        compile_model(Path(scratch, "moses.ini"), out / "model")
    if rare_words:
        link_files(rare_words, out / "model" / RARE_WORDS)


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
    from nmtsmt.smt.spelling.decoder import respelling_decoder

    prepared = out / "prepared-for-dev"
    if decoder := respelling_decoder(model):
        model = prepared
        if not (prepared / "moses.ini").exists():  # Tuning resumes only on unchanged files.
            shutil.rmtree(prepared, ignore_errors=True)
            decoder.prepare(read_lines(dev[0]), prepared, threads)
    engine_named(engine).tune(model / "moses.ini", dev[0], dev[1], out, settings, seed, threads)
    shutil.rmtree(prepared, ignore_errors=True)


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
