"""``nmtsmt nmt``: neural models."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli.options import Device, Encoding, Part, Seed, Threads, refuse_given
from nmtsmt.core.errors import InputError
from nmtsmt.core.shard import Shard, shard_lines

app = typer.Typer(name="nmt", help="Use neural models.", no_args_is_help=True)

_BEAM, _TOP_P, _EPSILON = 12, 0.7, 0.02
_LARGEST_LIST = 10_000

Languages = Annotated[
    str | None,
    typer.Option(metavar="SRC-TGT", help="For a Hugging Face model: its codes, such as en-de."),
]


class Sampling(StrEnum):
    TOP_P = "top-p"
    EPSILON = "epsilon"


class SearchEngine(StrEnum):
    TORCH = "torch"
    CTRANSLATE2 = "ctranslate2"


def check_beam(beam: int, nbest: int) -> None:
    """Stop if ``--beam`` is too narrow for ``--nbest``."""
    if beam < nbest:
        raise InputError(
            f"a beam of {beam} cannot give {nbest} translations", remedy="Widen --beam."
        )


@app.command()
def generate(
    ctx: typer.Context,
    model: Annotated[
        list[Path],
        typer.Option(
            metavar="M...",
            help="Model folder, .npz file or Hugging Face model; several form an ensemble.",
        ),
    ],
    more_models: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")] = None,
    lang: Languages = None,
    nbest: Annotated[
        int, typer.Option(min=1, max=_LARGEST_LIST, metavar="N", help="Translations per line.")
    ] = 1,
    beam: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=_LARGEST_LIST,
            metavar="N",
            help=f"Beam size. Default: {_BEAM}, or --nbest if larger.",
        ),
    ] = None,
    sample: Annotated[Sampling | None, typer.Option(help="Sample instead of searching.")] = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="X", help=f"p (default {_TOP_P}) or epsilon (default {_EPSILON})."),
    ] = None,
    average: Annotated[
        bool,
        typer.Option("--average", help="Average the models' probabilities; do not add their logs."),
    ] = False,
    engine: Annotated[
        SearchEngine, typer.Option(help="ctranslate2 searches faster with one model.")
    ] = SearchEngine.TORCH,
    seed: Seed = 1,
    device: Device = "auto",
    shard: Part = None,
    threads: Threads = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Translate standard input into an n-best list on standard output."""
    if sample and beam:
        raise InputError("--sample and --beam exclude each other", remedy="Give one of them.")
    if not sample:
        refuse_given(ctx, "threshold", "seed", reason="without --sample")
    if len(models := [*model, *(more_models or [])]) == 1:
        refuse_given(ctx, "average", reason="with one model")
    check_beam(beam or nbest, nbest)

    from nmtsmt.core.cpus import available_cpus
    from nmtsmt.core.nbest_io import write_nbest
    from nmtsmt.nmt.generate import Draws, generate_blocks, load_search

    method: int | Draws = beam or max(nbest, _BEAM)
    if sample == Sampling.TOP_P:
        method = Draws(top_p=_TOP_P if threshold is None else threshold, seed=seed)
    elif sample:
        method = Draws(epsilon=_EPSILON if threshold is None else threshold, seed=seed)
    text, search = load_search(
        models,
        method,
        nbest,
        languages=lang,
        average=average,
        engine=engine.value,
        device=device,
        threads=threads or available_cpus(),
    )
    with shard_lines("-", Shard.parse(shard)) as (lines, first_id, _, _):
        write_nbest("-", generate_blocks(lines, text, search, first_id))
