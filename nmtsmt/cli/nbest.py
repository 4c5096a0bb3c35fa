"""``nmtsmt merge``, ``tune`` and ``rerank``: from n-best lists to one translation."""

from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli import options as opt
from nmtsmt.cli.file_lists import FileListsCommand
from nmtsmt.pipeline.display import show_progress

app = typer.Typer()


@app.command(cls=FileListsCommand)
def merge(
    nbest: opt.Lists = None,
    systems: opt.Systems = None,
    shard: opt.Part = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Print several n-best lists and outputs as one list."""
    from nmtsmt.selection.inputs import CandidateFiles
    from nmtsmt.selection.list_files import merge_to

    merge_to("-", CandidateFiles(nbest, systems), shard)


@app.command(cls=FileListsCommand)
def tune(
    ctx: typer.Context,
    ref: opt.Refs,
    out: Annotated[Path, opt.file("The weights file to write.")],
    nbest: opt.Lists = None,
    systems: opt.Systems = None,
    optimizer: Annotated[str, opt.name("kbmira, mert or pro.")] = "kbmira",
    metric: Annotated[str, opt.name("bleu or chrf.")] = "bleu",
    tokenize: opt.Tokenize = "13a",
    start: Annotated[
        Path | None, opt.file("Weights to start from; also a moses.ini or init.opt.")
    ] = None,
    seed: opt.Seed = 0,
    force: opt.Force = False,
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Fit reranking weights on development lists and outputs."""
    from nmtsmt.selection.inputs import CandidateFiles
    from nmtsmt.selection.list_files import tune_to

    if metric == "chrf":
        opt.refuse_given(ctx, "tokenize", reason="with --metric chrf, which reads characters")
    with show_progress():
        tune_to(
            out,
            CandidateFiles(nbest, systems, references=ref),
            optimizer=optimizer,
            metric=metric,
            tokenize=tokenize,
            start=start,
            seed=seed,
            threads=threads,
            force=force,
        )


@app.command(cls=FileListsCommand)
def rerank(
    weights: Annotated[Path, opt.file("Weights from tune.")],
    nbest: opt.Lists = None,
    systems: opt.Systems = None,
    shard: opt.Part = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Print the best candidate of each segment."""
    from nmtsmt.selection.inputs import CandidateFiles
    from nmtsmt.selection.list_files import rerank_to

    rerank_to("-", CandidateFiles(nbest, systems), weights, shard)
