"""What ``nmtsmt run`` prints on standard output."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from nmtsmt.core.lines import read_parallel
from nmtsmt.core.output import write_lines
from nmtsmt.pipeline.step import Step

_EXAMPLES = 3
_EXAMPLE_CHARACTERS = range(30, 100)


def print_summary(results: dict[str, Any], work: Path) -> None:
    """The score table, a few translations, and how to go on."""
    systems = results["systems"]
    translate = f"nmtsmt translate --model {shlex.quote(str(work / 'model'))} < input > output"
    if not systems:
        write_lines("-", ["There is no dev or test set to score. To use the model:", translate])
        return
    sets = list(systems[results["best"]])
    rows = [
        [name, *(f"{scores[s]['bleu']:.2f} / {scores[s]['chrf']:.2f}" for s in sets)]
        for name, scores in systems.items()
    ]
    lines = [
        *_table([["BLEU / chrF", *sets], *rows]),
        *_examples(work, sets[-1], [n for n in systems if n in ("smt", "nmt", results["best"])]),
        "",
        f"The best system on dev is {results['best']}. To use it:",
        translate,
    ]
    write_lines("-", lines)


def print_plan(steps: Sequence[tuple[Step, bool]]) -> None:
    """Each step, what it asks for, and whether it is cached."""
    rows = [
        [step.name, "cached" if cached else "to run", str(step.threads), f"{step.memory_gib:.0f}"]
        for step, cached in steps
    ]
    write_lines("-", _table([["step", "state", "threads", "GiB"], *rows]))


def _table(rows: list[list[str]]) -> Iterator[str]:
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "   ".join([name.ljust(first), *map(str.rjust, cells, others)])


def _examples(work: Path, set_name: str, systems: list[str]) -> Iterator[str]:
    """The first few sources that fit a line."""
    folders = {"source": "sets", "reference": "sets"}
    names = [*folders, *systems]
    files = (work / folders.get(name, "outputs") / f"{name}.{set_name}.txt" for name in names)
    rows = read_parallel(*files, encoding="utf-8")
    for row in islice((row for row in rows if len(row[0]) in _EXAMPLE_CHARACTERS), _EXAMPLES):
        yield ""
        yield from (f"{name:>9}  {text}" for name, text in zip(names, row, strict=True))
