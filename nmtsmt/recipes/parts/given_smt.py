"""Steps that take a user's Moses model in place of training one."""

from collections.abc import Collection
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.moses_wrappers.installation import BUILD_BINARY, DECODER, find_moses
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.parts.smt_plans import Smt, on_engine
from nmtsmt.recipes.parts.smt_steps import LEX_FILES
from nmtsmt.smt.ini import LANGUAGE_MODEL, PHRASE_TABLE, MosesIni, read_ini, write_ini
from nmtsmt.smt.model_files import check_text_model, refuse_compact_tables, stored_file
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
    if "LM" in features and not ini.of_kind(LANGUAGE_MODEL):
        raise InputError(
            "the model has no language model", path=path, remedy="Take LM out of rerank.features."
        )


def copy_model(
    out: Path, ini: Path, files: list[Path], buffer_mib: int, engine: EngineName
) -> None:
    """Write a self-contained form of a user's model, with its own weights."""
    from nmtsmt.smt.compile import compile_model
    from nmtsmt.smt.moses_engine import MosesEngine
    from nmtsmt.smt.settings import MOSES_FOLDER

    model, given = out / "model", read_ini(ini)
    compilable = not any(feature.compact for feature in given.features)
    if compilable:
        compile_model(ini, model, buffer_mib=buffer_mib)
    if engine == "moses":
        MosesEngine(find_moses([])).export(given, model)
    if not compilable:  # The LM feature finds its file through this moses.ini.
        write_ini(model / "moses.ini", read_ini(model / MOSES_FOLDER / "moses.ini"))


def copy_word_tables(out: Path, files: list[Path]) -> None:
    """Gather a user's lex files."""
    for file in files:
        link_files(file, out / "lex" / file.name, link=False)
