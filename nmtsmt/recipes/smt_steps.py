"""Steps that train and tune a phrase-based system."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.lines import read_lines, split_tokens
from nmtsmt.core.output import write_lines
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.moses_steps import (
    LEX_FILES,
    add_moses_form,
    check_engine,
    on_engine,
    plan_given_model,
)
from nmtsmt.recipes.schema import Recipe
from nmtsmt.recipes.text_steps import Corpus, Pair
from nmtsmt.smt.engine import MOSES_FOLDER, engine_named
from nmtsmt.smt.settings import AlignmentSettings, EngineName, TrainingSettings
from nmtsmt.smt.tune_settings import TuningSettings


@dataclass(frozen=True)
class PhraseModels:
    """What the phrase-based half offers. A step runs only if its output is used."""

    tuned: Output
    lex: Output
    reverse: Output
    """An untuned system from target to source, for back-translation."""


def plan_smt(recipe: Recipe, corpus: Corpus) -> PhraseModels:
    """The steps from clean text to compiled models."""
    check_engine(recipe)
    source, target = corpus.train
    alignment = Step(
        "smt.align",
        align_words,
        {"source": source, "target": target},
        {"settings": recipe.smt.training.alignment, "seed": recipe.seed},
        threads=2 if recipe.smt.engine == "builtin" else available_cpus(),
        memory_gib=2,
    )
    alignment = on_engine(recipe, alignment)
    lm = _plan_lm("smt.lm", recipe, [target, *([corpus.mono] if corpus.mono else [])])
    tables, untuned = _plan_model("smt", recipe, corpus.train, alignment / "forward", lm)
    tuning = Step(
        "smt.tune",
        tune_weights,
        {"model": untuned, "source": corpus.sets["dev"][0], "reference": corpus.sets["dev"][1]},
        {"settings": recipe.smt.tuning, "seed": recipe.seed},
        threads=available_cpus(),
        memory_gib=2,
    )
    weights = on_engine(recipe, tuning) / "weights"
    tuned = Step("smt.model", set_weights, {"model": untuned, "weights": weights}) / "."
    given_lex = None
    if recipe.smt.model:
        tuned, given_lex = plan_given_model(recipe, recipe.smt.model)
    reverse_lm = _plan_lm("reverse.lm", recipe, [source])
    _, reverse = _plan_model("reverse", recipe, (target, source), alignment / "reverse", reverse_lm)
    return PhraseModels(
        tuned=tuned,
        lex=(given_lex or tables) / "lex",
        reverse=reverse,
    )


def _plan_lm(name: str, recipe: Recipe, texts: list[Output]) -> Step:
    buffer_mib = recipe.smt.training.buffer_mib
    settings = {"order": recipe.smt.lm_order, "buffer_mib": buffer_mib}
    step = Step(name, estimate_lm, {"texts": texts}, settings, memory_gib=1 + buffer_mib / 1024)
    return on_engine(recipe, step)


def _plan_model(
    name: str, recipe: Recipe, text: Pair, alignment: Output, lm: Step
) -> tuple[Step, Output]:
    tables = Step(
        f"{name}.tables",
        extract_tables,
        {"source": text[0], "target": text[1], "alignment": alignment},
        {"settings": recipe.smt.training},
        threads=max(available_cpus() // 2, 1),
        memory_gib=1 + recipe.smt.training.buffer_mib / 1024,
    )
    tables = on_engine(recipe, tables)
    inputs = {"tables": tables / ".", "lm": lm / "lm.bin"}
    settings = {"order": recipe.smt.lm_order, "buffer_mib": recipe.smt.training.buffer_mib}
    compiled = Step(
        f"{name}.compile", compile_tables, inputs, settings, memory_gib=tables.memory_gib
    )
    if recipe.smt.engine == "builtin":
        return tables, compiled / "model"
    inputs = {"model": compiled / "model", "tables": tables / ".", "arpa": lm / "lm.arpa"}
    both = Step(
        f"{name}.moses",
        add_moses_form,
        inputs,
        {"order": recipe.smt.lm_order},
        version=tables.version,
    )
    return tables, both / "."


def align_words(
    out: Path,
    source: Path,
    target: Path,
    settings: AlignmentSettings,
    seed: int,
    threads: int,
    engine: EngineName = "builtin",
) -> None:
    """Write the symmetrised links, and the same links for the reverse direction."""
    engine_named(engine).align(source, target, out / "forward", settings, seed, threads)
    write_lines(out / "reverse", map(_flip, read_lines(out / "forward")))


def _flip(links: str) -> str:
    return " ".join("-".join(reversed(link.split("-"))) for link in split_tokens(links))


def estimate_lm(
    out: Path,
    texts: list[Path],
    order: int,
    buffer_mib: int,
    threads: int,
    engine: EngineName = "builtin",
) -> None:
    """Write a language model as ARPA text, and compiled."""
    from nmtsmt.smt.lm.model import compile_lm

    engine_named(engine).train_lm(texts, out / "lm.arpa", order, threads, buffer_mib)
    compile_lm(out / "lm.arpa", out / "lm.bin")


def extract_tables(
    out: Path,
    source: Path,
    target: Path,
    alignment: Path,
    settings: TrainingSettings,
    threads: int,
    engine: EngineName = "builtin",
) -> None:
    """Write Moses' text tables, with the word tables in a folder of their own."""
    engine_named(engine).write_tables(source, target, alignment, out, settings, threads)
    (out / "lex").mkdir(exist_ok=True)
    for name in LEX_FILES:
        (out / name).replace(out / "lex" / name)


def compile_tables(out: Path, tables: Path, lm: Path, order: int, buffer_mib: int) -> None:
    """Write a memory-mapped model with Moses' default weights."""
    from nmtsmt.smt.compile import compile_model
    from nmtsmt.smt.ini import default_ini, write_ini
    from nmtsmt.smt.phrases.tables import PHRASE_TABLE, REORDERING_TABLE

    with TemporaryDirectory(dir=out) as scratch:
        ini = default_ini(tables / PHRASE_TABLE, tables / REORDERING_TABLE, [lm], order)
        write_ini(Path(scratch, "moses.ini"), ini)
        compile_model(Path(scratch, "moses.ini"), out / "model", buffer_mib=buffer_mib)


def tune_weights(
    out: Path,
    model: Path,
    source: Path,
    reference: Path,
    settings: TuningSettings,
    seed: int,
    threads: int,
    engine: EngineName = "builtin",
) -> None:
    """Run the decode-and-tune loop on dev."""
    engine_named(engine).tune(model, source, reference, out, settings, seed, threads)


def set_weights(out: Path, model: Path, weights: Path) -> None:
    """The same model with the tuned weights in its moses.ini."""
    from nmtsmt.core.weights import read_weights
    from nmtsmt.smt.ini import read_ini, write_ini

    link_files(model, out)
    for ini in (out / "moses.ini", out / MOSES_FOLDER / "moses.ini"):
        if ini.exists():
            write_ini(ini, read_ini(ini).with_weights(read_weights(weights)))
