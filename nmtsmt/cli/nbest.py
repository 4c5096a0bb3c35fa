"""``nmtsmt merge``, ``tune`` and ``rerank``: from n-best lists to one translation."""

from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli import options as opt
from nmtsmt.cli.submission import Name, Plain, printer_for
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.output import write_whole
from nmtsmt.pipeline.display import show_progress

app = typer.Typer()


@app.command(cls=opt.FileListsCommand)
def merge(
    nbest: opt.Lists = None,
    systems: opt.Systems = None,
    source: opt.Source = None,
    lang: opt.OptionalLang = None,
    form: opt.Forms = None,
    shard: opt.Part = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Print several n-best lists and outputs as one list.

    With --source or --lang it also counts the rows that fail the checks, and keeps them.
    Rows are raw text, unless all lists hold tokens and there is no --lang.
    """
    from nmtsmt.core.nbest_io import format_nbest
    from nmtsmt.selection.inputs import CandidateFiles

    checks = opt.checks(lang, no_checks=False) if source or lang else None
    files = CandidateFiles(nbest, systems, source, forms=form, languages=lang, keep_tokens=not lang)
    batches = files.shard(shard, "Merging", checks)
    write_whole("-", format_nbest(batch.nbest for batch in batches))


@app.command(cls=opt.FileListsCommand)
def tune(
    ctx: typer.Context,
    ref: opt.Refs,
    out: Annotated[Path, opt.file("The weights file to write.")],
    nbest: opt.Lists = None,
    systems: opt.Systems = None,
    source: opt.Source = None,
    lang: opt.OptionalLang = None,
    form: opt.Forms = None,
    no_checks: opt.NoChecks = False,
    optimizer: Annotated[str, opt.name("kbmira, mert, pro or risk.")] = "kbmira",
    metric: Annotated[str, opt.name("bleu or chrf.")] = "bleu",
    tokenize: opt.Tokenize = None,
    start: Annotated[
        Path | None, opt.file("Weights to start from; also a moses.ini or init.opt.")
    ] = None,
    seed: opt.Seed = 0,
    force: opt.Force = False,
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Fit reranking weights on development lists and outputs."""
    from nmtsmt.core.weights import claim_weights, read_weights, write_weights
    from nmtsmt.metrics import metric_named
    from nmtsmt.metrics.tokenizers import tokenizer_for
    from nmtsmt.selection.inputs import CandidateFiles
    from nmtsmt.selection.rerank import tune
    from nmtsmt.tuning import OPTIMIZERS

    if metric == "chrf":
        opt.refuse_given(ctx, "tokenize", reason="with --metric chrf, which reads characters")
    checks = opt.checks(lang, no_checks, threads, lang_used=metric != "chrf")
    files = CandidateFiles(
        nbest, systems, source, ref, forms=form, languages=lang, keep_tokens=tokenize == "none"
    )
    # A wrong name or a missing tokeniser should stop this before the long read.
    OPTIMIZERS.get(optimizer)
    metric_named(metric, tokenize or tokenizer_for(files.languages[1] or ""))
    claim_weights(out, [*files.paths, start], force=force)
    with show_progress():
        merged, references = files.for_tuning(checks)
        weights = tune(
            merged,
            references,
            optimizer=optimizer,
            metric=metric,
            tokenize=tokenize,
            languages=lang,
            start=None if start is None else read_weights(start, merged.features),
            seed=seed,
            threads=threads or available_cpus(),
            checks=not no_checks,
        )
    write_weights(out, weights, force=force)


@app.command(cls=opt.FileListsCommand)
def rerank(
    weights: Annotated[Path, opt.file("Weights from tune.")],
    nbest: opt.Lists = None,
    systems: opt.Systems = None,
    source: opt.Source = None,
    lang: opt.OptionalLang = None,
    form: opt.Forms = None,
    no_checks: opt.NoChecks = False,
    name: Name = None,
    plain: Plain = False,
    shard: opt.Part = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Print the best candidate of each segment."""
    from nmtsmt.core.segments import format_output
    from nmtsmt.core.weights import read_weights
    from nmtsmt.selection.inputs import CandidateFiles
    from nmtsmt.selection.rerank import rerank_blocks

    files = CandidateFiles(nbest, systems, source, forms=form, languages=lang)
    printer = printer_for(files, name, plain)
    batches = files.shard(shard, "Reranking", opt.checks(lang, no_checks))
    chosen = rerank_blocks((batch.passing() for batch in batches), read_weights(weights))
    lines = (format_output(segment, text, jsonl=files.jsonl) for segment, text in chosen)
    write_whole("-", (f"{line}\n".encode() for line in printer.lines(lines, shard)))
