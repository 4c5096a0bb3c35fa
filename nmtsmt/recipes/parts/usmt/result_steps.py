"""Steps that score each round and the baselines, and gather the finished model."""

import json
import logging
from pathlib import Path
from typing import Any

from nmtsmt.core.lines import read_lines, split_tokens
from nmtsmt.core.output import write_lines, write_text
from nmtsmt.metrics.report import corpus_scores
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.parts.component_steps import line_blocks, load_component
from nmtsmt.system.description import TEXT_FOLDER, Description
from nmtsmt.text.processor import TextPair

logger = logging.getLogger(__name__)

_SCORES = "scores.json"


def _scores(folder: Path) -> dict[str, float]:
    return json.loads((folder / _SCORES).read_bytes())


def translate_words(out: Path, dictionary: Path, source: Path, text: Path) -> None:
    """Translate word by word, copying the words that the dictionary lacks."""
    words = dict(line.split("\t") for line in read_lines(dictionary))
    tokens = (" ".join(words.get(w, w) for w in split_tokens(line)) for line in read_lines(source))
    write_lines(out / "output", TextPair.load(text).target.decode(tokens))


def score_model(out: Path, source: Path, reference: Path, threads: int, **component: Any) -> None:
    """Translate with one round's model, in either direction, as ``translate`` does."""
    components, spec = load_component(threads, **component)
    lists = (components.generate(spec, b, only_best=True) for b in line_blocks(components, source))
    write_lines(out / "output", output := [text for nbest in lists for text in nbest.texts])
    language = components.context["target_language"]
    scores = corpus_scores(output, [list(read_lines(reference))], language)
    write_text(out / _SCORES, json.dumps(scores))
    logger.info("BLEU %.2f, chrF %.2f", scores["bleu"], scores["chrf"], extra={"news": True})


def list_rounds(out: Path, dev: dict[str, list[Path]]) -> None:
    """Write each direction's dev scores, round by round."""
    scores = {direction: list(map(_scores, folders)) for direction, folders in dev.items()}
    write_text(out / "rounds.json", json.dumps(scores))


def assemble_model(
    out: Path,
    rounds: list[Path],
    dev: list[Path] | None,
    text: Path,
    description: Description,
    metric: str,
) -> None:
    """A model folder of the round that is best on dev, or of the last where dev may not decide."""
    best = max(range(len(dev)), key=lambda number: _scores(dev[number])[metric]) if dev else -1
    link_files(rounds[best], out / description.best)
    link_files(text, out / TEXT_FOLDER)
    description.save(out)
