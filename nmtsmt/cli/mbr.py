"""``nmtsmt mbr``: minimum Bayes risk selection."""

from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli import options as opt
from nmtsmt.cli.submission import Name, Plain, printer_for
from nmtsmt.core.lines import MAX_CANDIDATES
from nmtsmt.core.output import write_lines

app = typer.Typer()


@app.command(cls=opt.FileListsCommand)
def mbr(
    systems: opt.Systems = None,
    nbest: opt.Lists = None,
    candidates: Annotated[Path | None, opt.file("All candidates, one on each line.")] = None,
    per_source: Annotated[
        int | None, opt.count("Lines of --candidates for each segment.", max=MAX_CANDIDATES)
    ] = None,
    source: opt.CheckedSource = None,
    lang: opt.OptionalLang = None,
    form: opt.Forms = None,
    no_checks: opt.NoChecks = False,
    utility: Annotated[
        list[str] | None,
        opt.value(
            "NAME[:MODEL][=WEIGHT]",
            "chrf (the default), bleu, comet or embedding. Several give a weighted mean.",
        ),
    ] = None,
    exclude_self: Annotated[
        bool, opt.flag("--exclude-self", "A candidate is not its own reference.")
    ] = False,
    aggregate: Annotated[
        bool, opt.flag("--aggregate", "Approximate: score against one mean reference.")
    ] = False,
    centroids: Annotated[
        int | None, opt.value("K", "Approximate COMET: score against K cluster means.", min=1)
    ] = None,
    tokenize: opt.Tokenize = None,
    scores: Annotated[
        bool, opt.flag("--scores", "Print JSON Lines with every candidate's score.")
    ] = False,
    name: Name = None,
    plain: Plain = False,
    device: opt.Device = "auto",
    shard: opt.Part = None,
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Print, for each segment, the candidate that agrees most with the others."""
    from nmtsmt.selection.inputs import CandidateFiles
    from nmtsmt.selection.mbr.decision import Mbr, check_settings, reads, require_source
    from nmtsmt.selection.mbr.stream import output_lines, plan_segments

    utility = utility or ["chrf"]
    check_settings(utility, tokenize is not None, device)
    checks = opt.checks(lang, no_checks, threads, lang_used=reads(utility, "tokenize"))
    files = CandidateFiles(
        nbest,
        systems,
        source,
        flat=candidates,
        per_source=per_source,
        texts_only=True,
        skip_empty=True,
        forms=form,
        languages=lang,
        keep_tokens=tokenize == "none",
    )
    if source is None:
        require_source(utility)
    printer = printer_for(files, name, plain, "--scores" if scores else None)
    planned = plan_segments(files, shard)
    rule = Mbr(
        utility,
        include_self=not exclude_self,
        aggregate=aggregate,
        centroids=centroids,
        tokenize=tokenize,
        threads=threads,
        device=device,
        languages=lang,
        checks=False,
    )
    lines = output_lines(rule, files, planned, checks, with_scores=scores)
    write_lines("-", printer.lines(lines, shard))
