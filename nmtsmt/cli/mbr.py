"""``nmtsmt mbr``: minimum Bayes risk selection."""

from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli.file_lists import FileListsCommand
from nmtsmt.cli.nbest import Lists, Systems
from nmtsmt.cli.options import Device, Encoding, Part, Threads, given
from nmtsmt.core.lines import MAX_CANDIDATES
from nmtsmt.core.shard import Shard

app = typer.Typer()


@app.command(cls=FileListsCommand)
def mbr(
    ctx: typer.Context,
    systems: Systems = None,
    nbest: Lists = None,
    candidates: Annotated[
        Path | None, typer.Option(metavar="FILE", help="All candidates, one on each line.")
    ] = None,
    per_source: Annotated[
        int | None,
        typer.Option(
            min=1, max=MAX_CANDIDATES, metavar="N", help="Lines of --candidates for each segment."
        ),
    ] = None,
    source: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The source text: checked against, and for COMET."),
    ] = None,
    utility: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[:MODEL][=WEIGHT]",
            help="chrf (the default), bleu, comet or embedding. Several give a weighted mean.",
        ),
    ] = None,
    exclude_self: Annotated[
        bool, typer.Option("--exclude-self", help="A candidate is not its own reference.")
    ] = False,
    aggregate: Annotated[
        bool, typer.Option("--aggregate", help="Approximate: score against one mean reference.")
    ] = False,
    centroids: Annotated[
        int | None,
        typer.Option(min=1, metavar="K", help="Approximate COMET: score against K cluster means."),
    ] = None,
    tokenize: Annotated[
        str, typer.Option(metavar="NAME", help="BLEU's tokeniser: 13a, none, ja-mecab, zh...")
    ] = "13a",
    scores: Annotated[
        bool, typer.Option("--scores", help="Print JSON Lines with every candidate's score.")
    ] = False,
    device: Device = "auto",
    shard: Part = None,
    threads: Threads = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Print, for each segment, the candidate that agrees most with the others."""
    from nmtsmt.core.output import write_lines
    from nmtsmt.selection.inputs import CandidateFiles
    from nmtsmt.selection.mbr.decision import Mbr, check_settings, require_source
    from nmtsmt.selection.mbr.stream import output_lines, plan_segments

    utility = utility or ["chrf"]
    check_settings(utility, bool(given(ctx, "tokenize")), device)
    files = CandidateFiles(
        nbest, systems, source, flat=candidates, per_source=per_source, texts_only=True
    )
    if source is None:
        require_source(utility)
    planned = plan_segments(files, Shard.parse(shard))
    rule = Mbr(
        utility,
        include_self=not exclude_self,
        aggregate=aggregate,
        centroids=centroids,
        tokenize=tokenize,
        threads=threads,
        device=device,
    )
    write_lines("-", output_lines(rule, files, planned, with_scores=scores))
