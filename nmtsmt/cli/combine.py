"""``nmtsmt combine``: learn to make one better translation from several systems' outputs."""

import json
import logging
from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli.file_lists import FileListsCommand
from nmtsmt.cli.options import Encoding, Force, Seed, Threads
from nmtsmt.core.languages import split_pair

logger = logging.getLogger(__name__)

app = typer.Typer(
    name="combine", help="Make one better translation from several outputs.", no_args_is_help=True
)

Systems = Annotated[
    list[str],
    typer.Option(metavar="[NAME=]FILE...", help="Each system's output: text or JSON Lines."),
]
Source = Annotated[Path, typer.Option(metavar="FILE", help="The text that they translated.")]
ScoreTables = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[NAME=]FILE...",
        help="Your own scores: tab-separated, system names on top, a row for each segment.",
    ),
]


@app.command(cls=FileListsCommand)
def fit(
    systems: Systems,
    source: Source,
    ref: Annotated[list[Path], typer.Option(metavar="FILE...", help="Reference translations.")],
    lang: Annotated[str, typer.Option(metavar="SRC-TGT", help="The languages, such as en-ja.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the model.")],
    fuse: Annotated[
        bool, typer.Option("--fuse", help="Also build new sentences from several outputs.")
    ] = False,
    remember: Annotated[
        bool,
        typer.Option(
            "--remember",
            help="Gain more by storing hashes of the references, from which they can be guessed.",
        ),
    ] = False,
    scores: ScoreTables = None,
    report: Annotated[
        bool, typer.Option(help="Write DIR.report.html, which holds your text, and DIR.plots/.")
    ] = True,
    force: Force = False,
    seed: Seed = 0,
    threads: Threads = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Learn whom to trust, and print the held-out gain over the best system."""
    from nmtsmt.analysis.report.files import ReportFiles
    from nmtsmt.core.output import write_text
    from nmtsmt.core.systems import name_systems
    from nmtsmt.selection.combine.fitting import fit_segments
    from nmtsmt.selection.combine.inputs import segments_from_files
    from nmtsmt.selection.combine.model import claim_combiner

    source_language, target = split_pair(lang)
    files = dict(sorted(name_systems(systems).items()))
    tables = name_systems(scores or ())
    segments = segments_from_files(files, source, ref, tables)
    inputs = [*files.values(), source, *ref, *tables.values()]
    claim, report_files = (
        claim_combiner(out, inputs, force),
        ReportFiles(out, inputs, force, beside=True),
    )
    if report:
        report_files.claim()
    combiner, held_out = fit_segments(
        list(files), segments, target, fuse, remember, seed, threads, source_language, tables
    )
    with claim.draft() as draft:
        combiner.write(draft)
    if report:
        from nmtsmt.analysis.report.combination import combination_page
        from nmtsmt.analysis.report.page import write_report

        write_report(report_files, combination_page(combiner.report, held_out, lang))
        logger.info("The report is %s. It holds your own text.", report_files.page)
    else:
        report_files.remove()
    write_text("-", f"{combiner.report}\n")
    if remember:
        logger.info("The references can be guessed from %s: share it as you would them.", out)


@app.command(cls=FileListsCommand)
def apply(
    systems: Systems,
    source: Source,
    model: Annotated[Path, typer.Option(metavar="DIR", help="The folder that fit wrote.")],
    explain: Annotated[
        bool, typer.Option("--explain", help="Print JSON Lines that say where each text came from.")
    ] = False,
    scores: ScoreTables = None,
    threads: Threads = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Print one translation for each source segment; as JSON Lines if any input is."""
    from nmtsmt.core.spool import write_whole
    from nmtsmt.core.systems import format_output, is_jsonl, name_systems
    from nmtsmt.selection.combine.inputs import segments_from_files
    from nmtsmt.selection.combine.model import Combiner

    combiner = Combiner.load(model)
    files = name_systems(systems)
    combiner.check_systems(files)
    combiner.check_scores(tables := name_systems(scores or ()))
    ordered = {name: files[name] for name in combiner.systems}
    segments = segments_from_files(ordered, source, (), tables)
    jsonl = any(map(is_jsonl, [source, *files.values()]))
    # Files of unequal length show only at their end, so nothing is printed before that.
    lines = (
        json.dumps({"id": segment.id, **result.as_json()}, ensure_ascii=False)
        if explain
        else format_output(segment, result.text, jsonl=jsonl)
        for segment, result in combiner.combine(segments, threads)
    )
    write_whole("-", (f"{line}\n".encode() for line in lines))
