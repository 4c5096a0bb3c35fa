"""Steps from raw text to clean, truecased tokens."""

import logging
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import count_lines, read_lines, read_parallel
from nmtsmt.core.output import write_bytes, write_lines
from nmtsmt.core.progress import track
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.data import RawFiles
from nmtsmt.recipes.schema import Recipe
from nmtsmt.text.clean import clean_pairs
from nmtsmt.text.processor import TextPair, TextProcessor
from nmtsmt.text.tokenize import tokenize
from nmtsmt.text.truecase import Truecaser, train_truecaser

logger = logging.getLogger(__name__)

Pair = tuple[Output, Output]


@dataclass(frozen=True)
class Corpus:
    """Tokenised, truecased text. Pairs are source, then target."""

    text: Output
    train: Pair
    mono: Output | None
    sets: dict[str, Pair]
    raw_sets: dict[str, Pair]


def plan_corpus(recipe: Recipe, raw: RawFiles) -> Corpus:
    """The steps that prepare every file."""
    languages = (recipe.source, recipe.target)
    tokens = {
        (name, language): Step(
            f"tokenize.{name}.{language}",
            tokenize_file,
            {"text": file},
            {"language": language},
            threads=max(available_cpus() // 2, 1),
        )
        / "tokens"
        for (name, language), file in raw.items()
        if name == "train" or (name, language) == ("mono", recipe.target)
    }
    given = {language: path.expanduser() for language, path in recipe.text.truecasers.items()}
    truecasers = [
        Step(f"truecaser.{language}", copy_truecaser, {"model": given[language]}) / "model"
        if language in given
        else Step(
            f"truecaser.{language}",
            learn_casing,
            {"parallel": tokens["train", language], "mono": raw.get(("mono", language))},
            {"language": language, "lines": recipe.text.truecase_lines, "seed": recipe.seed},
        )
        / "model"
        for language in languages
    ]
    text = Step("text", save_text_pair, {"truecasers": truecasers}, {"languages": languages}) / "."
    train = Step(
        "clean",
        clean_corpus,
        {"sides": [tokens["train", language] for language in languages], "truecasers": truecasers},
        {"max_length": recipe.text.max_length, "max_ratio": recipe.text.max_ratio},
    )
    mono = None
    if ("mono", recipe.target) in tokens:
        inputs = {"tokens": tokens["mono", recipe.target], "truecaser": truecasers[1]}
        mono = Step("truecase.mono", truecase_file, inputs, {}) / "tokens"
    sets = {}
    for name in recipe.scored_sets:
        sides = [raw[name, language] for language in languages]
        step = Step(f"encode.{name}", encode_set, {"sides": sides, "text": text}, {})
        sets[name] = (step / "source", step / "target")
    raw_sets = {name: (raw[name, recipe.source], raw[name, recipe.target]) for name in sets}
    return Corpus(text, (train / "source", train / "target"), mono, sets, raw_sets)


def tokenize_file(out: Path, text: Path, language: str, threads: int) -> None:
    """Tokenise and escape one file."""
    tokens = tokenize(read_lines(text), language, threads)
    write_lines(out / "tokens", track(tokens, "Tokenising", count_lines(text)))


def learn_casing(
    out: Path, parallel: Path, mono: Path | None, language: str, lines: int, seed: int
) -> None:
    """Train a truecaser on tokenised parallel text and a sample of raw monolingual text."""
    sample = _sample(mono, lines, random.Random(seed)) if mono else ()
    train_truecaser(chain(read_lines(parallel), tokenize(sample, language, 1)), out / "model")


def copy_truecaser(out: Path, model: Path) -> None:
    """Check a user's truecasing model, and take it in place of a trained one."""
    Truecaser(model)
    write_lines(out / "model", read_lines(model, "utf-8"))


def _sample(path: Path, wanted: int, generator: random.Random) -> Iterator[str]:
    """Knuth's selection sampling: exactly ``wanted`` lines, with none held in memory."""
    total = count_lines(path)
    for seen, line in enumerate(read_lines(path)):
        if generator.random() * (total - seen) < wanted:
            wanted -= 1
            yield line


def save_text_pair(out: Path, truecasers: list[Path], languages: list[str]) -> None:
    """Gather both sides' text processing in one folder."""
    TextPair(*map(TextProcessor, languages, truecasers)).save(out)


def truecase_file(out: Path, tokens: Path, truecaser: Path) -> None:
    """Truecase monolingual text, dropping its blank lines."""
    write_lines(out / "tokens", map(Truecaser(truecaser).apply, filter(None, read_lines(tokens))))


def clean_corpus(
    out: Path, sides: list[Path], truecasers: list[Path], max_length: int, max_ratio: float
) -> None:
    """Truecase the parallel text and drop its empty, long and lopsided pairs."""
    source_casing, target_casing = map(Truecaser, truecasers)
    kept = 0
    with write_bytes(out / "source") as sources, write_bytes(out / "target") as targets:
        for source, target in clean_pairs(read_parallel(*sides), max_length, max_ratio):
            sources.write(f"{source_casing.apply(source)}\n".encode())
            targets.write(f"{target_casing.apply(target)}\n".encode())
            kept += 1
    total = count_lines(sides[0])
    logger.log(
        logging.WARNING if 0 < kept < total / 2 else logging.INFO,
        "cleaning kept %d of %d training pairs",
        kept,
        total,
    )
    if not kept:
        raise InputError(
            f"no training pair has 1 to {max_length} tokens a side and a ratio within {max_ratio}",
            remedy="Put one sentence on each line, or raise text.max_length and text.max_ratio.",
        )


def encode_set(out: Path, sides: list[Path], text: Path) -> None:
    """Prepare a dev or test set exactly as ``translate`` prepares its input."""
    pair = TextPair.load(text)
    write_lines(out / "source", pair.source.encode(read_lines(sides[0])))
    write_lines(out / "target", pair.target.encode(read_lines(sides[1])))
