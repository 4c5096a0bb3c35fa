"""Compiles a phrase-based model's text files into memory-mapped ones."""

import logging
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, open_bytes
from nmtsmt.core.manifest import write_manifest
from nmtsmt.core.output import write_bytes
from nmtsmt.core.ownership import FolderClaim
from nmtsmt.smt.decoding import _table_compiler
from nmtsmt.smt.ini import (
    LANGUAGE_MODEL,
    NGRAM_MODELS,
    OPERATION_SEQUENCE,
    PHRASE_TABLE,
    REORDERING,
    Feature,
    MosesIni,
    read_ini,
    write_ini,
)
from nmtsmt.smt.lm.model import compile_lm, compiled_lm
from nmtsmt.smt.model_files import (
    cached,
    link_or_copy,
    read_blocks,
    refuse_compact_tables,
    starts_with,
    stored_file,
)
from nmtsmt.smt.settings import DEFAULT_BUFFER_MIB

logger = logging.getLogger(__name__)

_MANIFEST = "compiled.json"
_FILE_STEMS = {
    PHRASE_TABLE: "phrases",
    REORDERING: "reordering",
    LANGUAGE_MODEL: "lm",
    OPERATION_SEQUENCE: "operations",
}


def compile_model(
    ini_path: StrPath, out_dir: StrPath, *, threads: int = 1, buffer_mib: int = DEFAULT_BUFFER_MIB
) -> Path:
    """Write a self-contained folder that loads at once, and return the path of its moses.ini.

    Files that are compiled already are linked, or copied if they cannot be.
    """
    ini = read_ini(ini_path)
    refuse_compact_tables(ini)
    check_files(ini)
    with FolderClaim(out_dir, "model", ["moses.ini"], [ini_path]).draft() as folder:

        def compile_file(feature: Feature, _: int) -> Path:
            number = ini.of_kind(feature.kind).index(feature)
            out = folder / f"{_FILE_STEMS[feature.kind]}{number}.bin"
            if feature.kind in NGRAM_MODELS:
                compile_lm(feature.file, out)
            else:
                aligned = ini.needs_alignments(feature)
                compile_table(feature, out, aligned=aligned, threads=threads, buffer_mib=buffer_mib)
            return out

        write_ini(folder / "moses.ini", ini.with_files(compile_file))
        write_manifest(folder / _MANIFEST, "nmtsmt-compiled", 1, {})
    return Path(out_dir) / "moses.ini"


def compile_table(
    feature: Feature,
    out: StrPath,
    *,
    aligned: bool = False,
    threads: int = 1,
    buffer_mib: int = DEFAULT_BUFFER_MIB,
) -> None:
    """Compile a phrase or reordering table. What overflows the buffer is sorted beside ``out``.

    With ``aligned``, a phrase table keeps its word alignments.
    """
    source = stored_file(feature)
    if starts_with(source, _table_compiler.MAGIC):
        link_or_copy(source, out)
        return
    compiler = _table_compiler.TableCompiler(
        str(source),
        feature.name,
        feature.kind == PHRASE_TABLE,
        aligned,
        feature.width,
        buffer_mib << 20,
        threads,
        Path(out).parent,
    )
    with write_bytes(out) as stream:
        stream.writelines(map(compiler.feed, read_blocks(source)))
        stream.writelines(iter(compiler.drain, b""))
    if aligned and not compiler.found_links:
        logger.warning(
            "%s has no word alignments, so OpSequenceModel takes all its words as unaligned.",
            source,
        )


def compiled_file(feature: Feature, *, aligned: bool = False) -> Path:
    """A feature's file if it is compiled, or else its compiled form in the cache."""
    source = stored_file(feature)
    if feature.kind in NGRAM_MODELS:
        return compiled_lm(source)
    if starts_with(source, _table_compiler.MAGIC):
        return source
    variant = f"{feature.kind}{_table_compiler.VERSION}-{feature.width}" + "-aligned" * aligned
    return cached(source, variant, lambda out: compile_table(feature, out, aligned=aligned))


def check_files(ini: MosesIni) -> None:
    """Stop if a file of the model cannot be read, before time is spent on the others."""
    for feature in ini.features:
        if feature.path is not None:
            if not stored_file(feature).is_file():
                raise InputError(
                    f"{feature.name} needs this file, and there is none",
                    path=feature.file,
                    remedy="Check the path in moses.ini; a relative one starts from its folder.",
                )
            with open_bytes(stored_file(feature)):
                pass
