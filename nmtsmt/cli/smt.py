"""``nmtsmt smt``: phrase-based models in Moses' formats."""

from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli.options import Accept, Encoding, Force, Part, Seed, Threads, alarms, refuse_given
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.shard import Shard, shard_lines
from nmtsmt.pipeline.display import show_progress

app = typer.Typer(name="smt", help="Phrase-based models in Moses' formats.", no_args_is_help=True)


@app.command()
def train(
    ctx: typer.Context,
    source: Annotated[Path, typer.Option(metavar="FILE", help="Tokenised source text.")],
    target: Annotated[Path, typer.Option(metavar="FILE", help="Its tokenised translation.")],
    lm: Annotated[
        list[Path], typer.Option(metavar="FILE", help="An ARPA language model. Repeat for more.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    alignment: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Word links as i-j pairs. Default: align the text."),
    ] = None,
    seed: Seed = 1,
    accept: Accept = None,
    force: Force = False,
    threads: Threads = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Train phrase and reordering tables, and write a moses.ini with default weights."""
    from nmtsmt.smt.train import train_smt

    if alignment:
        refuse_given(ctx, "seed", reason="with --alignment, since only aligning is random")
    with show_progress():
        train_smt(
            source,
            target,
            lm,
            out,
            alignment,
            seed=seed,
            threads=threads,
            force=force,
            alarms=alarms(accept),
        )


@app.command()
def decode(
    ctx: typer.Context,
    ini: Annotated[Path, typer.Option(metavar="FILE", help="The model's moses.ini.")],
    nbest: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Print an n-best list in Moses' format."),
    ] = None,
    distinct: Annotated[
        bool, typer.Option("--distinct", help="Leave out repeated strings, as Moses does.")
    ] = False,
    fill: Annotated[
        bool, typer.Option("--fill", help="As --distinct, but search until the list is full.")
    ] = False,
    cube_pruning: Annotated[
        int | None,
        typer.Option(min=1, max=1_000_000, metavar="POPS", help="Search by cube pruning."),
    ] = None,
    shard: Part = None,
    threads: Threads = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Translate tokenised text from standard input."""
    from nmtsmt.core.listing import check_files
    from nmtsmt.core.nbest_io import write_nbest
    from nmtsmt.core.output import write_lines
    from nmtsmt.smt.decoder import Decoder
    from nmtsmt.smt.ini import read_ini
    from nmtsmt.smt.search_settings import SearchSettings

    if not nbest:
        refuse_given(ctx, "distinct", "fill", reason="without --nbest")
    check_files(ini.parent)
    model = read_ini(ini)
    search = SearchSettings.from_ini(model)
    changes = {"cube_pruning": cube_pruning or search.cube_pruning, "fill_nbest": fill}
    with shard_lines("-", Shard.parse(shard)) as (lines, first_id, count, _):
        blocks = Decoder(model).decode_blocks(
            lines,
            search.model_copy(update=changes),
            nbest or 1,
            distinct or fill,
            threads or available_cpus(),
            block_size=1 if count is None else None,
            first_id=first_id,
        )
        if nbest:
            write_nbest("-", blocks)
        else:
            write_lines("-", (text for block in blocks for text in block.texts))
