"""Steps that train and tune a phrase-based system."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.lines import read_lines, split_tokens
from nmtsmt.core.output import write_lines
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.schema import Recipe
from nmtsmt.recipes.text_steps import Corpus, Pair
from nmtsmt.smt.settings import AlignmentSettings, TrainingSettings
from nmtsmt.smt.tune_settings import TuningSettings


@dataclass(frozen=True)
class PhraseModels:
    """What the phrase-based half offers. A step runs only if its output is used."""

    tuned: Output
    lex: Output
    parallel_lm: Output
    reverse: Output
    """An untuned system from target to source, for back-translation."""


def plan_smt(recipe: Recipe, corpus: Corpus) -> PhraseModels:
    """The steps from clean text to compiled models."""
    source, target = corpus.train
    alignment = Step(
        "smt.align",
        align_words,
        {"source": source, "target": target},
        {"settings": recipe.smt.training.alignment, "seed": recipe.seed},
        threads=2,
        memory_gib=2,
    )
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
    tuned = Step("smt.model", set_weights, {"model": untuned, "weights": tuning / "weights"})
    reverse_lm = _plan_lm("reverse.lm", recipe, [source])
    _, reverse = _plan_model("reverse", recipe, (target, source), alignment / "reverse", reverse_lm)
    return PhraseModels(
        tuned=tuned / ".",
        lex=tables / "lex",
        parallel_lm=_plan_lm("parallel.lm", recipe, [target]),
        reverse=reverse,
    )


def _plan_lm(name: str, recipe: Recipe, texts: list[Output]) -> Output:
    buffer_mib = recipe.smt.training.buffer_mib
    settings = {"order": recipe.smt.lm_order, "buffer_mib": buffer_mib}
    step = Step(name, estimate_lm, {"texts": texts}, settings, memory_gib=1 + buffer_mib / 1024)
    return step / "lm.bin"


def _plan_model(
    name: str, recipe: Recipe, text: Pair, alignment: Output, lm: Output
) -> tuple[Step, Output]:
    tables = Step(
        f"{name}.tables",
        extract_tables,
        {"source": text[0], "target": text[1], "alignment": alignment},
        {"settings": recipe.smt.training},
        threads=max(available_cpus() // 2, 1),
        memory_gib=1 + recipe.smt.training.buffer_mib / 1024,
    )
    inputs = {"tables": tables / ".", "lm": lm}
    settings = {"order": recipe.smt.lm_order, "buffer_mib": recipe.smt.training.buffer_mib}
    compiled = Step(
        f"{name}.compile", compile_tables, inputs, settings, memory_gib=tables.memory_gib
    )
    return tables, compiled / "model"


def align_words(
    out: Path, source: Path, target: Path, settings: AlignmentSettings, seed: int, threads: int
) -> None:
    """Write the symmetrised links, and the same links for the reverse direction."""
    from nmtsmt.smt.align import align

    align(source, target, out / "forward", settings, seed, threads)
    write_lines(out / "reverse", map(_flip, read_lines(out / "forward")))


def _flip(links: str) -> str:
    return " ".join("-".join(reversed(link.split("-"))) for link in split_tokens(links))


def estimate_lm(out: Path, texts: list[Path], order: int, buffer_mib: int, threads: int) -> None:
    """Write a language model as ARPA text, and compiled."""
    from nmtsmt.smt.lm.estimate import train_lm
    from nmtsmt.smt.lm.model import compile_lm

    train_lm(texts, out / "lm.arpa", order, threads, buffer_mib)
    compile_lm(out / "lm.arpa", out / "lm.bin")


def extract_tables(
    out: Path, source: Path, target: Path, alignment: Path, settings: TrainingSettings, threads: int
) -> None:
    """Write Moses' text tables, with the word tables in a folder of their own."""
    from nmtsmt.smt.phrases.tables import write_tables

    write_tables(source, target, alignment, out, settings, threads)
    (out / "lex").mkdir(exist_ok=True)
    for name in ("lex.e2f", "lex.f2e"):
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
) -> None:
    """Run the decode-and-tune loop on dev."""
    from nmtsmt.smt.tune import tune_smt

    tune_smt(model / "moses.ini", source, [reference], out, settings, seed, threads)


def set_weights(out: Path, model: Path, weights: Path) -> None:
    """The same model with the tuned weights in its moses.ini."""
    from nmtsmt.core.weights import read_weights
    from nmtsmt.smt.ini import read_ini, write_ini

    link_files(model, out)
    write_ini(out / "moses.ini", read_ini(out / "moses.ini").with_weights(read_weights(weights)))
