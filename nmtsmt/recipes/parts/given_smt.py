"""Steps that take a user's Moses model in place of training one."""

from collections.abc import Collection
from pathlib import Path

from nmtsmt.core.errors import InputError, require
from nmtsmt.moses_wrappers.installation import BUILD_BINARY, DECODER, find_moses
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.parts.smt_plans import Smt, on_engine
from nmtsmt.recipes.parts.smt_steps import LEX_FILES
from nmtsmt.smt.ini import LANGUAGE_MODEL, PHRASE_TABLE, Feature, MosesIni, read_ini, write_ini
from nmtsmt.smt.model_files import (
    check_text_model,
    is_kenlm_binary,
    refuse_compact_tables,
    stored_file,
)
from nmtsmt.smt.settings import EngineName


def plan_given_model(
    settings: Smt, path: Path, features: Collection[str]
) -> tuple[Output, Step | None]:
    """The model that ``smt.model`` names, and its word tables if they lie beside it."""
    path = path / "moses.ini" if path.is_dir() else path
    ini = read_ini(path)
    _check_usable(settings, ini, path, features)
    # The files are named so that a change to any of them is noticed.
    files, buffer_mib = (
        [stored_file(f) for f in ini.features if f.path],
        settings.training.buffer_mib,
    )
    model = on_engine(settings)(
        "smt.model", copy_model, ini=path, files=files, buffer_mib=buffer_mib
    )
    for folder in (ini.of_kind(PHRASE_TABLE)[0].file.parent, path.parent):
        files = [folder / name for name in LEX_FILES]
        if all(file.is_file() for file in files):
            return model / "model", Step("smt.lex", copy_word_tables, {"files": files})
    return model / "model", None


def _check_usable(settings: Smt, ini: MosesIni, path: Path, features: Collection[str]) -> None:
    lms = ini.of_kind(LANGUAGE_MODEL)
    if settings.engine == "moses":
        find_moses([DECODER, BUILD_BINARY])
        check_text_model(ini)
    else:
        refuse_compact_tables(ini)
    if "SMT" in features and (compact := next((f for f in ini.features if f.compact), None)):
        raise InputError(
            "is one of Moses' compact tables, which the feature SMT cannot read",
            path=compact.file,
            remedy="Take SMT out of rerank.features, or name the text table in moses.ini.",
        )
    if "LM" in features and not lms:
        raise InputError(
            "the model has no language model", path=path, remedy="Take LM out of rerank.features."
        )
    for lm in filter(is_kenlm_binary, lms):
        if settings.engine == "builtin" or "SMT" in features:
            raise InputError(
                "is a KenLM binary file, which the built-in decoder cannot read",
                path=lm.file,
                remedy="Name its ARPA file in moses.ini, "
                "or use smt.engine=moses and take SMT out of rerank.features.",
            )
        if "LM" in features and lm is lms[0]:
            require("kenlm", extra="kenlm", purpose=f"Reading the KenLM binary file {lm.file}")


def copy_model(
    out: Path, ini: Path, files: list[Path], buffer_mib: int, engine: EngineName
) -> None:
    """Write a self-contained form of a user's model, with its own weights."""
    from nmtsmt.smt.compile import compile_model
    from nmtsmt.smt.lm.model import compile_lm
    from nmtsmt.smt.moses_engine import MosesEngine
    from nmtsmt.smt.settings import MOSES_FOLDER

    model, given = out / "model", read_ini(ini)
    compilable = not any(f.compact or is_kenlm_binary(f) for f in given.features)
    if compilable:
        compile_model(ini, model, buffer_mib=buffer_mib)
    if engine == "moses":
        MosesEngine(find_moses([])).export(given, model)
    if not compilable:  # The LM feature finds its file through this moses.ini.
        exported, lms = read_ini(model / MOSES_FOLDER / "moses.ini"), given.of_kind(LANGUAGE_MODEL)

        def readable(feature: Feature, number: int) -> Path:
            if [given.features[number]] != lms[:1] or is_kenlm_binary(lms[0]):
                return feature.file
            compile_lm(lms[0].file, model / "lm0.bin")
            return model / "lm0.bin"

        write_ini(model / "moses.ini", exported.with_files(readable))


def copy_word_tables(out: Path, files: list[Path]) -> None:
    """Gather a user's lex files."""
    for file in files:
        link_files(file, out / "lex" / file.name, link=False)
