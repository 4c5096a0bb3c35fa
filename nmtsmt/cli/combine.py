"""``nmtsmt combine``: learn to make one better translation from several systems' outputs."""

import json
import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

from nmtsmt.cli import llm_options as llm
from nmtsmt.cli import options as opt
from nmtsmt.cli.submission import Name, Plain, printer_for
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError, UnusedOptionError
from nmtsmt.core.languages import split_pair
from nmtsmt.core.output import write_lines, write_text
from nmtsmt.core.wmt.labels import expect_languages

logger = logging.getLogger(__name__)

app = typer.Typer(
    name="combine", help="Make one better translation from several outputs.", no_args_is_help=True
)

ScoreTables = Annotated[
    list[str] | None,
    opt.named_files("Your own scores: tab-separated, system names on top, a row for each segment."),
]


@app.command(cls=opt.FileListsCommand)
def fit(
    source: Annotated[Path, opt.file("The text that they translated.")],
    lang: opt.Lang,
    out: Annotated[Path, opt.folder("Where to write the model.")],
    ref: Annotated[
        list[Path] | None, opt.files("Reference translations: text, or WMT's XML or SGML.")
    ] = None,
    ratings: Annotated[
        Path | None,
        opt.file("People's ratings, laid out as --scores: higher is better, blank where unrated."),
    ] = None,
    objective: Annotated[
        Literal["quality", "bleu", "chrf"] | None,
        typer.Option(
            help="What to choose by. Default: quality, as people judge; bleu with --fuse."
        ),
    ] = None,
    systems: opt.Systems = None,
    nbest: opt.Lists = None,
    feature: Annotated[
        list[str] | None,
        opt.value(
            "NAME[,KEY=VALUE...]", "A feature to compute and store, by its name or as module:Class."
        ),
    ] = None,
    fuse: Annotated[
        bool, opt.flag("--fuse", "Also build new sentences from several outputs.")
    ] = False,
    remember: Annotated[
        bool,
        opt.flag(
            "--remember",
            "Gain more BLEU by storing hashes of the references, from which they can be guessed.",
        ),
    ] = False,
    scores: ScoreTables = None,
    form: opt.Forms = None,
    endpoint: llm.Endpoint = None,
    dry_run: llm.DryRun = False,
    no_checks: opt.NoChecks = False,
    report: Annotated[
        bool, typer.Option(help="Write DIR.report.html, which holds your text, and DIR.plots/.")
    ] = True,
    force: opt.Force = False,
    seed: opt.Seed = 0,
    device: opt.Device = "auto",
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Learn whom to trust from references or ratings, and print the held-out gain."""
    from nmtsmt.analysis.report.files import ReportFiles
    from nmtsmt.core.system_names import name_systems
    from nmtsmt.selection.combine.score_tables import RATINGS, with_table
    from nmtsmt.selection.inputs import CandidateFiles
    from nmtsmt.system.combiner import claim_combiner, fit_batch
    from nmtsmt.system.combiner_features import CombinerFeatures
    from nmtsmt.system.combiner_fitting import FitOptions, choose_objective

    source_language, target = split_pair(lang)
    chosen = choose_objective(
        objective, fuse=fuse, remember=remember, references=bool(ref), ratings=ratings is not None
    )
    options = FitOptions(chosen, fuse, remember, not no_checks, seed, threads or available_cpus())
    files = CandidateFiles(
        nbest,
        systems,
        source,
        ref or (),
        blank_if_absent=True,
        skip_empty=True,
        forms=form,
        languages=lang,
    )
    tables = name_systems(scores or ()) | ({RATINGS: ratings} if ratings else {})
    endpoints = llm.endpoints(endpoint, dry_run)
    features = CombinerFeatures.named(
        feature or (), source_language, target, threads, endpoints, device
    )
    inputs = [*files.paths, *tables.values(), *features.files.values()]
    claim = claim_combiner(out, features, inputs, force)
    report_files = ReportFiles(out, inputs, force, beside=True)
    if report:
        report_files.claim()
    batch = files.whole()
    if dry_run:
        checks = opt.checks(lang, no_checks, threads, lang_used=True)
        write_lines("-", features.count_calls([batch], checks))
        return
    for name, path in tables.items():
        (batch,) = with_table(iter([batch]), name, path, files.given_systems)
    with claim.draft() as draft:
        features.copy_to(draft)
        combiner, held_out = fit_batch(batch, features, tables, options)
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


@app.command(cls=opt.FileListsCommand)
def apply(
    model: Annotated[
        Path | None, opt.folder("The folder that fit wrote. Without it, built-in weights choose.")
    ] = None,
    systems: opt.Systems = None,
    nbest: opt.Lists = None,
    source: opt.Source = None,
    lang: Annotated[
        str | None, opt.value("SRC-TGT", "The languages, if no model has them.")
    ] = None,
    form: opt.Forms = None,
    no_checks: opt.NoChecks = False,
    explain: Annotated[
        bool,
        opt.flag("--explain", "Print JSON Lines with each text's origin, flags and confidence."),
    ] = False,
    scores: ScoreTables = None,
    feature: Annotated[
        list[str] | None,
        opt.value("NAME[,KEY=VALUE...]", "Without a model: a feature to compute, such as QE."),
    ] = None,
    name: Name = None,
    plain: Plain = False,
    endpoint: llm.Endpoint = None,
    dry_run: llm.DryRun = False,
    threads: opt.Threads = None,
    device: opt.Device = "auto",
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Print one translation for each source segment.

    It prints a submission if the source is a test set, and else JSON Lines if any input is.
    """
    from nmtsmt.core.output import write_whole
    from nmtsmt.core.segments import format_output
    from nmtsmt.core.system_names import name_systems
    from nmtsmt.selection.combine.blockwise import BLOCK_SEGMENTS
    from nmtsmt.selection.combine.score_tables import with_table
    from nmtsmt.selection.inputs import CandidateFiles
    from nmtsmt.selection.screening import checks_for
    from nmtsmt.system.combiner import Combiner
    from nmtsmt.system.combiner_features import CombinerFeatures

    endpoints = llm.endpoints(endpoint, dry_run)
    if model is not None:
        if feature:
            raise UnusedOptionError(
                "--feature", "with --model, which has its own", "Give it to fit."
            )
        combiner = Combiner.load(model, endpoints=endpoints, device=device)
    elif lang is not None:
        pair = split_pair(lang)
        combiner = Combiner(
            None, CombinerFeatures.named(feature or (), *pair, threads, endpoints, device)
        )
    else:
        remedy = "Give --model for a fitted combiner, or --lang SRC-TGT to combine without one."
        raise InputError("there is neither a model nor a pair of languages", remedy=remedy)
    expect_languages(languages := combiner.languages(lang))
    files = CandidateFiles(
        nbest,
        systems,
        source,
        blank_if_absent=True,
        skip_empty=True,
        known=combiner.systems or None,
        forms=form,
        languages=languages,
    )
    # Which systems a list has shows only as it is read.
    listed = (combiner.systems or list(files.lists)) if files.lists else []
    files.leave_out(combiner.unknown_systems([*files.systems, *listed]))
    combiner.check_source(source is not None)
    checks = checks_for(languages, not no_checks, threads or available_cpus())
    combiner.check_scores(tables := name_systems(scores or ()))
    printer = printer_for(files, name, plain, "--explain" if explain else None)
    batches, jsonl = files.batches(BLOCK_SEGMENTS), files.jsonl
    if dry_run:
        write_lines("-", combiner.features.count_calls(batches, checks))
        return
    for score, path in tables.items():
        batches = with_table(batches, score, path, [*files.given_systems, *combiner.systems])
    # Files of unequal length show only at their end, so nothing is printed before that.
    lines = (
        json.dumps({"id": segment.id, **result.as_json()}, ensure_ascii=False)
        if explain
        else format_output(segment, result.text, jsonl=jsonl)
        for segment, result in combiner.combine(batches, checks, threads, explain)
    )
    write_whole("-", (f"{line}\n".encode() for line in printer.lines(lines)))
