"""``nmtsmt knn``: adapting a neural model with a datastore of parallel text."""

from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli import options as opt
from nmtsmt.cli.nmt import check_beam
from nmtsmt.core.output import write_lines
from nmtsmt.core.shard import shard_lines
from nmtsmt.nmt.devices import check_device
from nmtsmt.pipeline.display import show_progress

app = typer.Typer(name="knn", help="Translate with nearest neighbours.", no_args_is_help=True)

Models = Annotated[list[Path], opt.value("M...", "The datastore's model, then any others.")]
Store = Annotated[Path, opt.folder("The folder that build wrote.")]
Source = Annotated[Path, opt.file("Source text.")]
Target = Annotated[Path, opt.file("Its translation.")]


@app.command()
def build(
    ctx: typer.Context,
    model: Annotated[Path, opt.value("M", "A model folder or .npz file.")],
    source: Source,
    target: Target,
    out: Annotated[Path, opt.folder("Where to write the datastore.")],
    exact_up_to: Annotated[int, opt.integer("A store of more tokens is compressed.")] = 100_000,
    centroids: Annotated[int, opt.integer("Cells, at most.")] = 4096,
    subvectors: Annotated[int, opt.integer("Bytes for each key.")] = 64,
    bits: Annotated[int, opt.integer("Of a code: 8, or 4 for far quicker look-ups.")] = 8,
    probes: Annotated[int, opt.integer("Cells that a query visits.")] = 32,
    lang: opt.ModelLang = None,
    accept: opt.Accept = None,
    force: opt.Force = False,
    device: opt.Device = "auto",
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Store each target token under the model's state before it."""
    from nmtsmt.nmt.knn.files import build_from_files
    from nmtsmt.nmt.knn.settings import IndexSettings

    settings = opt.settings_from(ctx, IndexSettings)
    check_device(device)
    pair, typed = (source, target), opt.given(ctx, "centroids", "subvectors", "bits", "probes")
    with show_progress():
        build_from_files(
            model,
            pair,
            out,
            settings,
            threads,
            device,
            index_options=typed,
            languages=lang,
            force=force,
            alarms=opt.alarms(accept),
        )


@app.command(cls=opt.FileListsCommand)
def tune(
    model: Models,
    store: Store,
    source: Source,
    target: Target,
    lang: opt.ModelLang = None,
    accept: opt.Accept = None,
    device: opt.Device = "auto",
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Print the options of generate that do best on development text."""
    from nmtsmt.nmt.knn.files import KnnModel

    check_device(device)
    with show_progress():
        vote = KnnModel(model, store, threads, device, lang).tune(
            (source, target), opt.alarms(accept)
        )
    write_lines("-", [" ".join(f"--{name} {value:g}" for name, value in vote)])


@app.command(cls=opt.FileListsCommand)
def generate(
    ctx: typer.Context,
    model: Models,
    store: Store,
    neighbours: Annotated[int, opt.value("K", "Nearest neighbours to retrieve.")] = 64,
    temperature: Annotated[float, opt.real("Divides the squared distances.")] = 100,
    weight: Annotated[float, opt.real("The neighbours' share.")] = 0.1,
    nbest: Annotated[int, opt.count("Translations per line.")] = 1,
    beam: Annotated[int, opt.count("Beam size. The default grows to --nbest.")] = 12,
    lang: opt.ModelLang = None,
    device: opt.Device = "auto",
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Translate standard input into an n-best list on standard output."""
    from nmtsmt.core.nbest_io import write_nbest
    from nmtsmt.nmt.knn.files import KnnModel
    from nmtsmt.nmt.knn.settings import Vote

    vote = opt.settings_from(ctx, Vote)
    if opt.given(ctx, "beam"):
        check_beam(beam, nbest)
    check_device(device)
    with shard_lines("-") as (lines, *_):
        write_nbest(
            "-", KnnModel(model, store, threads, device, lang).generate(lines, vote, beam, nbest)
        )
