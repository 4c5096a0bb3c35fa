"""The step that finds, on the tuning set, what a run's linear selectors can do without."""

import json
from pathlib import Path
from typing import Any

from nmtsmt.analysis.ablation import Options
from nmtsmt.analysis.candidates import Candidates
from nmtsmt.analysis.trimming import trim
from nmtsmt.core.lines import read_lines
from nmtsmt.core.nbest import NBest
from nmtsmt.core.output import write_text
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.recipes.parts.component_steps import fidelity_of, line_lists
from nmtsmt.recipes.parts.selection import TRIMMING_SEEDS
from nmtsmt.recipes.parts.stored_lists import scored_blocks
from nmtsmt.selection.omissions import charged
from nmtsmt.system.description import SPLICE


def choose_parts(
    out: Path,
    source: Path,
    lists: list[Path],
    references: list[Path],
    parts: dict[str, list[str]],
    tolerance: float,
    tuning: dict[str, Any],
    context: dict[str, Any],
    threads: int,
    **splitting: Any,
) -> None:
    """Write ``trimming.json``, with a record for each of the ``parts`` that was tried."""
    fidelity = fidelity_of(context, **splitting)
    nbest = NBest.concatenate(line_lists(fidelity, source, scored_blocks(lists)))
    lines = [list(read_lines(path)) for path in references]
    tokenize = tokenizer_for(context["target_language"])
    dev = Candidates(charged(nbest, fidelity.checks), lines, tokenize, SPLICE, threads)
    indicators = tuning.pop("indicators")
    options = Options(**tuning, seeds=TRIMMING_SEEDS, seed=context["seed"], threads=threads)
    trials = trim(dev, parts["generators"], parts["features"], tolerance, options, indicators)
    write_text(out / "trimming.json", json.dumps([trial._asdict() for trial in trials]))
