"""Steps that hand a model to Moses, and that take a user's Moses model in place of training."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from nmtsmt.core.errors import InputError, require
from nmtsmt.moses_wrappers.installation import find_moses
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.schema import Recipe
from nmtsmt.smt.ini import LANGUAGE_MODEL, PHRASE_TABLE, MosesIni, default_ini, read_ini, write_ini
from nmtsmt.smt.model_files import check_text_model, is_kenlm_binary, stored_file
from nmtsmt.smt.settings import EngineName

if TYPE_CHECKING:
    from nmtsmt.recipes.usmt.schema import Recipe as UsmtRecipe

logger = logging.getLogger(__name__)

LEX_FILES = ("lex.e2f", "lex.f2e")
_LOWEST_LM_ORDER = 2


def check_engine(recipe: Recipe) -> None:
    """Stop now if the engine is missing or cannot run this recipe."""
    if recipe.smt.engine == "builtin":
        return
    find_moses()
    if recipe.smt.lm_order < _LOWEST_LM_ORDER:
        raise InputError(
            "Moses cannot use a unigram language model",
            remedy="Raise smt.lm_order, or use smt.engine=builtin.",
        )
    if recipe.smt.training.alignment.model not in ("eflomal", "ibm4"):
        logger.warning("smt.training.alignment.model is ignored: mgiza trains IBM Model 4")


def on_engine(recipe: "Recipe | UsmtRecipe", step: Step) -> Step:
    """The same step on the recipe's engine. Its function's ``engine`` is built-in by default."""
    if recipe.smt.engine == "builtin":
        return step
    settings = {**step.settings, "engine": recipe.smt.engine}
    return replace(step, settings=settings, version=f"{step.version}-{find_moses().build}")


def add_moses_form(out: Path, model: Path, tables: Path, arpa: Path, order: int) -> None:
    """The compiled model, which the features use, and inside it the one that Moses decodes."""
    from nmtsmt.smt.moses_engine import MosesEngine
    from nmtsmt.smt.phrases.tables import PHRASE_TABLE, REORDERING_TABLE

    link_files(model, out)
    ini = default_ini(tables / PHRASE_TABLE, tables / REORDERING_TABLE, [arpa], order)
    MosesEngine(find_moses()).export(ini, out)


def plan_given_model(recipe: Recipe, path: Path) -> tuple[Output, Step | None]:
    """The model that ``smt.model`` names, and its word tables if they lie beside it."""
    path = path.expanduser()
    path = path / "moses.ini" if path.is_dir() else path
    ini = read_ini(path)
    _check_usable(recipe, ini, path)
    model = Step(
        "smt.model",
        copy_model,
        # The files are named so that a change to any of them is noticed.
        {"ini": path, "files": [stored_file(f) for f in ini.features if f.path]},
        {"buffer_mib": recipe.smt.training.buffer_mib},
        memory_gib=1 + recipe.smt.training.buffer_mib / 1024,
    )
    model = on_engine(recipe, model)
    for folder in (ini.of_kind(PHRASE_TABLE)[0].file.parent, path.parent):
        files = [folder / name for name in LEX_FILES]
        if all(file.is_file() for file in files):
            return model / "model", Step("smt.lex", copy_word_tables, {"files": files})
    return model / "model", None


def _check_usable(recipe: Recipe, ini: MosesIni, path: Path) -> None:
    features, lms = recipe.rerank.features, ini.of_kind(LANGUAGE_MODEL)
    if recipe.smt.engine == "moses":
        check_text_model(ini)
    if "LM" in features and not lms:
        raise InputError(
            "the model has no language model", path=path, remedy="Take LM out of rerank.features."
        )
    for lm in filter(is_kenlm_binary, lms):
        if recipe.smt.engine == "builtin" or "SMT" in features:
            raise InputError(
                "is a KenLM binary file, which the built-in decoder cannot read",
                path=lm.file,
                remedy="Name its ARPA file in moses.ini, "
                "or use smt.engine=moses and take SMT out of rerank.features.",
            )
        if "LM" in features and lm is lms[0]:
            require("kenlm", extra="kenlm", purpose=f"Reading the KenLM binary file {lm.file}")


def copy_model(
    out: Path, ini: Path, files: list[Path], buffer_mib: int, engine: EngineName = "builtin"
) -> None:
    """Write a self-contained form of a user's model, with its own weights."""
    from nmtsmt.smt.compile import compile_model
    from nmtsmt.smt.engine import MOSES_FOLDER
    from nmtsmt.smt.moses_engine import MosesEngine

    model, given = out / "model", read_ini(ini)
    compilable = not any(map(is_kenlm_binary, given.features))
    if compilable:
        compile_model(ini, model, buffer_mib=buffer_mib)
    if engine == "moses":
        MosesEngine(find_moses()).export(given, model)
    if not compilable:  # The LM feature finds its file through this.
        write_ini(model / "moses.ini", read_ini(model / MOSES_FOLDER / "moses.ini"))


def copy_word_tables(out: Path, files: list[Path]) -> None:
    """Gather a user's lex files."""
    for file in files:
        link_files(file, out / "lex" / file.name)
