"""Steps that score each round and the baselines, and gather the finished model."""

import json
import logging
from collections.abc import Iterable
from pathlib import Path

from nmtsmt.core.lines import read_lines, split_tokens
from nmtsmt.core.output import write_lines, write_text
from nmtsmt.metrics.report import corpus_scores
from nmtsmt.recipes.blocks import tracked_blocks
from nmtsmt.recipes.files import link_files
from nmtsmt.system.description import TEXT_FOLDER, Description, UsmtSpec
from nmtsmt.system.generators import load_generator
from nmtsmt.text.processor import TextPair

logger = logging.getLogger(__name__)

_OUTPUT, _SCORES = "output.txt", "scores.json"


def _write_scored(out: Path, lines: Iterable[str], reference: Path, language: str) -> None:
    output = list(lines)
    write_lines(out / _OUTPUT, output)
    scores = corpus_scores(output, [list(read_lines(reference))], language)
    write_text(out / _SCORES, json.dumps(scores))
    logger.info("BLEU %.2f, chrF %.2f", scores["bleu"], scores["chrf"], extra={"news": True})


def _scores(folder: Path) -> dict[str, float]:
    return json.loads((folder / _SCORES).read_bytes())


def score_copy(out: Path, source: Path, reference: Path, language: str) -> None:
    """Score the source as its own translation."""
    _write_scored(out, read_lines(source), reference, language)


def score_words(out: Path, dictionary: Path, source: Path, reference: Path, text: Path) -> None:
    """Score word-by-word translation, which copies the words that it does not know."""
    words = dict(line.split("\t") for line in read_lines(dictionary))
    tokens = (" ".join(words.get(w, w) for w in split_tokens(line)) for line in read_lines(source))
    target = TextPair.load(text).target
    _write_scored(out, target.decode(tokens), reference, target.language)


def score_model(
    out: Path, model: Path, source: Path, reference: Path, text: Path, spec: UsmtSpec, threads: int
) -> None:
    """Score one round's model, in the way that ``translate`` uses it."""
    generator = load_generator(spec, [model], threads)
    blocks = tracked_blocks(source, "Translating")
    tokens = [line for block in blocks for line in generator.best(*block)]
    target = TextPair.load(text).target
    _write_scored(out, target.decode(tokens), reference, target.language)


def _chosen_round(dev: list[Path] | None, metric: str) -> int:
    """The best on dev, or the last where dev may not decide."""
    return max(range(len(dev)), key=lambda number: _scores(dev[number])[metric]) if dev else -1


def gather_scores(
    out: Path, baselines: dict[str, Path], rounds: list[Path], dev: list[Path] | None, metric: str
) -> None:
    """Write every system's output and scores for one set."""
    systems = {**baselines, **{f"round{number}": path for number, path in enumerate(rounds)}}
    systems["usmt"] = rounds[_chosen_round(dev, metric)]
    for name, folder in systems.items():
        link_files(folder / _OUTPUT, out / f"{name}.txt")
    write_text(out / _SCORES, json.dumps({name: _scores(path) for name, path in systems.items()}))


def list_rounds(out: Path, dev: dict[str, list[Path]]) -> None:
    """Write each direction's dev scores, round by round."""
    scores = {direction: list(map(_scores, folders)) for direction, folders in dev.items()}
    write_text(out / "rounds.json", json.dumps(scores))


def assemble_model(
    out: Path, rounds: list[Path], dev: list[Path] | None, text: Path, metric: str, spec: UsmtSpec
) -> None:
    """Gather all that ``translate`` needs."""
    link_files(rounds[_chosen_round(dev, metric)], out / spec.models[0])
    link_files(text, out / TEXT_FOLDER)
    Description(generators=(spec,), features=(), best=spec.name).save(out)
