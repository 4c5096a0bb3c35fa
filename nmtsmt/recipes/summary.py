"""What ``nmtsmt run`` prints on standard output."""

import shlex
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from rich.cells import cell_len

from nmtsmt.analysis.report import REPORT_FILE
from nmtsmt.core.component import SUPPLIED
from nmtsmt.core.json_text import read_json
from nmtsmt.core.lines import read_parallel
from nmtsmt.core.output import write_lines
from nmtsmt.llm.settings import JUDGE
from nmtsmt.recipes.forecast import Forecast
from nmtsmt.system.description import MANIFEST, Description

_EXAMPLES = 3
_EXAMPLE_COLUMNS = range(30, 100)
_UNITS = {"days": 86_400, "h": 3600, "min": 60, "s": 1}
_STATES = {True: "cached", False: "will run", None: "only if its input changes"}
_TOO_LONG = 2 * _UNITS["days"]


def print_summary(results: dict[str, Any], work: Path) -> None:
    """The score table, a few translations, and how to go on."""
    systems = results["systems"]
    content = read_json(work / "model" / MANIFEST, remedy="Run again.")
    description = Description.model_validate(
        {key: content[key] for key in Description.model_fields}
    )
    generators, features = description.needs(description.best)
    outside = (spec.name for spec in generators if spec.view == SUPPLIED)
    llms = [spec.name for spec in generators if spec.name in results["recipe"]["llm"]]
    llms += [spec.name for spec in features if spec.kind == JUDGE]
    options = [shlex.quote(str(work / "model")), *(f"--outputs {name}=FILE" for name in outside)]
    options += [f"--endpoint {name}=URL" for name in llms]
    translate = f"nmtsmt translate --model {' '.join(options)} < input > output"
    if not systems:
        write_lines("-", ["There is no dev or test set to score. To use the model:", translate])
        return
    sets = list(systems[results["best"]])
    lines = [
        *_scores("BLEU / chrF", systems, "{bleu:.2f} / {chrf:.2f}"),
        *(_over_seeds(results["seeds"]) if "seeds" in results else ()),
        *_examples(work, sets[-1], [n for n in systems if n in ("smt", "nmt", results["best"])]),
        "",
        *([f"The report is {work / REPORT_FILE}"] if results["recipe"]["report"] else []),
        f"The best system on dev is {results.get('combined', results['best'])}. To use it:",
        translate,
    ]
    write_lines("-", lines)


def _scores(heading: str, systems: dict[str, Any], cell: str) -> Iterator[str]:
    sets = next(iter(systems.values()))
    rows = [[name, *(cell.format(**scores[s]) for s in sets)] for name, scores in systems.items()]
    return _table([[heading, *sets], *rows])


def _over_seeds(seeds: dict[str, Any]) -> list[str]:
    cell = "{bleu:.2f} ± {bleu_sd:.2f} / {chrf:.2f} ± {chrf_sd:.2f}"
    return ["", *_scores(f"Mean of {len(seeds['values'])} seeds", seeds["systems"], cell)]


def print_forecast(forecast: Forecast, work: Path) -> None:
    """Each step, what it asks for and may cost, and whether this machine is enough."""
    rows = [
        [
            estimate.step.name,
            _STATES[estimate.cached],
            str(estimate.share.threads),
            str(len(estimate.share.gpus)),
            f"{estimate.memory_gib:.0f} GiB",
            "?" if estimate.seconds is None else _duration(estimate.seconds),
            "?" if estimate.disk is None else _bytes(estimate.disk),
        ]
        for estimate in forecast.steps
    ]
    heading = ["step", "state", "threads", "GPUs", "memory", "time", "disk"]
    write_lines("-", [*_table([heading, *rows]), "", *_totals(forecast, work), *forecast.calls])


def _totals(forecast: Forecast, work: Path) -> Iterator[str]:
    pending, machine = forecast.pending, forecast.machine
    if not pending:
        yield "Every step is cached."
        return
    memory = max(estimate.memory_gib for estimate in pending)
    disk = sum(estimate.disk or 0 for estimate in pending)
    free = shutil.disk_usage(next(p for p in (work, *work.absolute().parents) if p.exists())).free
    gpus = f"{len(machine.gpus)} GPUs" if machine.gpus else "no GPU"
    certain = forecast.certain
    unsure = len(pending) - len(certain.pending)
    more = f", and {unsure} more only if their input changes" if unsure else ""
    yield f"{len(certain.pending)} of {len(forecast.steps)} steps to run{more}. Very roughly:"
    most = f", or {_duration(forecast.seconds)} if all of those run" if unsure else ""
    yield f"  time    {_duration(certain.seconds)} on {machine.threads} cores and {gpus}{most}"
    yield f"  memory  {memory:.0f} GiB for the largest step, of {machine.memory_gib:.0f} GiB"
    yield f"  disk    {_bytes(disk)}, of {_bytes(free)} free"
    if any(estimate.seconds is None for estimate in pending):
        yield "Steps marked ? run models or programs of yours, and are not counted."
    if memory > machine.memory_gib or disk > free or forecast.seconds > _TOO_LONG:
        yield "That may be too much for this machine. Try a -small recipe, GPUs or a cluster."


def _duration(seconds: float) -> str:
    unit, length = next((u, n) for u, n in _UNITS.items() if seconds >= 2 * n or n == 1)
    return f"{seconds / length:.0f} {unit}"


def _bytes(count: float) -> str:
    return f"{count / 1e9:.0f} GB" if count >= 2e9 else f"{count / 1e6:.0f} MB"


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
    fitting = (row for row in rows if cell_len(row[0]) in _EXAMPLE_COLUMNS)
    for row in islice(fitting, _EXAMPLES):
        yield ""
        yield from (f"{name:>9}  {text}" for name, text in zip(names, row, strict=True))
