"""``nmtsmt merge``, ``tune`` and ``rerank``: from n-best lists to one translation."""

from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli.file_lists import FileListsCommand
from nmtsmt.cli.options import Encoding, Force, Part, Seed, Threads, refuse_given
from nmtsmt.core.shard import Shard
from nmtsmt.pipeline.display import show_progress

app = typer.Typer()

Lists = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[NAME=]FILE...", help="N-best lists from Moses, Marian, fairseq or nmtsmt."
    ),
]
Systems = Annotated[
    list[str] | None,
    typer.Option(metavar="[NAME=]FILE...", help="Each system's output: text or JSON Lines."),
]


@app.command(cls=FileListsCommand)
def merge(
    nbest: Lists = None, systems: Systems = None, shard: Part = None, encoding: Encoding = "utf-8"
) -> None:
    """Print several n-best lists and outputs as one list."""
    from nmtsmt.selection.inputs import CandidateFiles
    from nmtsmt.selection.list_files import merge_to

    merge_to("-", CandidateFiles(nbest, systems), Shard.parse(shard))


@app.command(cls=FileListsCommand)
def tune(
    ctx: typer.Context,
    ref: Annotated[list[Path], typer.Option(metavar="FILE...", help="Reference translations.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The weights file to write.")],
    nbest: Lists = None,
    systems: Systems = None,
    optimizer: Annotated[str, typer.Option(metavar="NAME", help="kbmira, mert or pro.")] = "kbmira",
    metric: Annotated[str, typer.Option(metavar="NAME", help="bleu or chrf.")] = "bleu",
    tokenize: Annotated[
        str, typer.Option(metavar="NAME", help="BLEU's tokeniser: 13a, none, ja-mecab, zh...")
    ] = "13a",
    start: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Weights to start from; also a moses.ini or init.opt."),
    ] = None,
    seed: Seed = 0,
    force: Force = False,
    threads: Threads = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Fit reranking weights on development lists and outputs."""
    from nmtsmt.selection.inputs import CandidateFiles
    from nmtsmt.selection.list_files import tune_to

    if metric == "chrf":
        refuse_given(ctx, "tokenize", reason="with --metric chrf, which reads characters")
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
    weights: Annotated[Path, typer.Option(metavar="FILE", help="Weights from tune.")],
    nbest: Lists = None,
    systems: Systems = None,
    shard: Part = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Print the best candidate of each segment."""
    from nmtsmt.selection.inputs import CandidateFiles
    from nmtsmt.selection.list_files import rerank_to

    rerank_to("-", CandidateFiles(nbest, systems), weights, Shard.parse(shard))
