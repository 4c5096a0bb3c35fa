"""Steps that score every system, and gather the model folder."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_text
from nmtsmt.metrics.report import corpus_scores
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.parts.stored_lists import left_out
from nmtsmt.system.description import COMBINED, TEXT_FOLDER, Description

SCORES = "scores.json"


def _best(scores: Mapping[str, Mapping[str, float]], systems: Sequence[str], metric: str) -> str:
    """On a tie the earlier system wins: it is the faster one."""
    return max(systems, key=lambda name: scores[name][metric])


def evaluate_set(
    out: Path,
    outputs: dict[str, Path],
    flags: dict[str, Path],
    references: list[Path],
    dev: Path | None,
    order: list[str],
    language: str,
    rivals: list[str],
    metric: str,
) -> None:
    """Write each system's output, flags and scores. The best rival on dev is ``combined``."""
    lines = [list(read_lines(path)) for path in references]
    scores = {
        name: corpus_scores(list(read_lines(outputs[name])), lines, language) for name in order
    }
    if rivals:
        winner = _best(json.loads(dev.read_bytes()) if dev else scores, rivals, metric)
        outputs[COMBINED], scores[COMBINED] = outputs[winner], scores[winner]
        flags[COMBINED] = flags[winner]
    for name, path in flags.items():
        link_files(path, out / f"{name}.flags")
    for name, path in outputs.items():
        link_files(path, out / f"{name}.txt")
    write_text(out / SCORES, json.dumps(scores))


def assemble_model(
    out: Path,
    files: dict[str, Path],
    texts: list[Path],
    tuned: dict[str, Path],
    trimmed: dict[str, Path],
    symbols: Path | None,
    dev: Path | None,
    description: Description,
    metric: str,
) -> None:
    """Gather all that ``translate`` needs, and name the system that was best on dev."""
    for place, path in (*files.items(), *((TEXT_FOLDER, text) for text in texts)):
        link_files(path, out / place)
    content = description.model_dump(mode="json")
    content["symbols"] = json.loads(symbols.read_bytes()) if symbols else {}
    for spec in (*content["generators"], *content["features"], *content["selectors"]):
        if spec["name"] in tuned:
            spec["settings"] |= json.loads(tuned[spec["name"]].read_bytes())
    for spec in content["selectors"]:
        for key, role in (("lists", "generator"), ("features", "feature")):
            gone = left_out(trimmed.get(spec["name"]), role)
            spec[key] = [name for name in spec[key] if name not in gone]
    if dev:
        choice = "combined" if description.combined else "best"
        systems = [name for name in description.systems if name != COMBINED or choice == "best"]
        content[choice] = _best(json.loads(dev.read_bytes()), systems, metric)
    Description.model_validate(content).save(out)
