"""``nmtsmt knn``: adapting a neural model with a datastore of parallel text."""

from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli.file_lists import FileListsCommand
from nmtsmt.cli.nmt import check_beam
from nmtsmt.cli.options import (
    Accept,
    Device,
    Encoding,
    Force,
    Threads,
    alarms,
    checked_options,
    given,
)
from nmtsmt.nmt.devices import check_device
from nmtsmt.pipeline.display import show_progress

app = typer.Typer(name="knn", help="Translate with nearest neighbours.", no_args_is_help=True)

Models = Annotated[
    list[Path], typer.Option(metavar="M...", help="The datastore's model, then any others.")
]
Store = Annotated[Path, typer.Option(metavar="DIR", help="The folder that build wrote.")]
Source = Annotated[Path, typer.Option(metavar="FILE", help="Source text.")]
Target = Annotated[Path, typer.Option(metavar="FILE", help="Its translation.")]


@app.command()
def build(
    ctx: typer.Context,
    model: Annotated[Path, typer.Option(metavar="M", help="A model folder or .npz file.")],
    source: Source,
    target: Target,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the datastore.")],
    exact_up_to: Annotated[
        int, typer.Option(metavar="N", help="A store of more tokens is compressed.")
    ] = 100_000,
    centroids: Annotated[int, typer.Option(metavar="N", help="Cells, at most.")] = 4096,
    subvectors: Annotated[int, typer.Option(metavar="N", help="Bytes for each key.")] = 64,
    probes: Annotated[int, typer.Option(metavar="N", help="Cells that a query visits.")] = 32,
    accept: Accept = None,
    force: Force = False,
    device: Device = "auto",
    threads: Threads = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Store each target token under the model's state before it."""
    from nmtsmt.nmt.knn.files import build_from_files
    from nmtsmt.nmt.knn.settings import IndexSettings

    sizes = {"centroids": centroids, "subvectors": subvectors, "probes": probes}
    settings = checked_options(IndexSettings, exact_up_to=exact_up_to, **sizes)
    check_device(device)
    with show_progress():
        pair, typed = (source, target), given(ctx, *sizes)
        build_from_files(
            model,
            pair,
            out,
            settings,
            threads,
            device,
            index_options=typed,
            force=force,
            alarms=alarms(accept),
        )


@app.command(cls=FileListsCommand)
def tune(
    model: Models,
    store: Store,
    source: Source,
    target: Target,
    accept: Accept = None,
    device: Device = "auto",
    threads: Threads = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Print the options of generate that do best on development text."""
    from nmtsmt.core.output import write_lines
    from nmtsmt.nmt.knn.files import tune_on_files

    check_device(device)
    with show_progress():
        vote = tune_on_files(model, store, (source, target), threads, device, alarms(accept))
    write_lines("-", [" ".join(f"--{name} {value:g}" for name, value in vote)])


@app.command(cls=FileListsCommand)
def generate(
    ctx: typer.Context,
    model: Models,
    store: Store,
    neighbours: Annotated[int, typer.Option(metavar="K", help="Keys that vote.")] = 64,
    temperature: Annotated[
        float, typer.Option(metavar="X", help="Divides the squared distances.")
    ] = 100,
    weight: Annotated[float, typer.Option(metavar="X", help="The neighbours' share.")] = 0.1,
    nbest: Annotated[int, typer.Option(min=1, metavar="N", help="Translations per line.")] = 1,
    beam: Annotated[
        int, typer.Option(min=1, metavar="N", help="Beam size. The default grows to --nbest.")
    ] = 12,
    device: Device = "auto",
    threads: Threads = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Translate standard input into an n-best list on standard output."""
    from nmtsmt.core.nbest_io import write_nbest
    from nmtsmt.core.spool import checked_lines
    from nmtsmt.nmt.knn.files import generate_lists
    from nmtsmt.nmt.knn.settings import Vote

    vote = checked_options(Vote, neighbours=neighbours, temperature=temperature, weight=weight)
    if given(ctx, "beam"):
        check_beam(beam, nbest)
    check_device(device)
    with checked_lines("-") as (lines, _):
        write_nbest("-", generate_lists(model, store, vote, lines, beam, nbest, threads, device))
