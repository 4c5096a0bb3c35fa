"""``nmtsmt nmt``: neural models."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from nmtsmt.cli import options as opt
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.shard import shard_lines

app = typer.Typer(name="nmt", help="Use neural models.", no_args_is_help=True)

_BEAM, _TOP_P, _EPSILON = 12, 0.7, 0.02
_LARGEST_LIST = 10_000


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
        opt.value(
            "M...", "Model folder, .npz file or Hugging Face model; several form an ensemble."
        ),
    ],
    more_models: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")] = None,
    lang: opt.ModelLang = None,
    nbest: Annotated[int, opt.count("Translations per line.", max=_LARGEST_LIST)] = 1,
    beam: Annotated[
        int | None,
        opt.count(
            f"Beam size. Default: decoder.yml's or {_BEAM}, or --nbest if larger.",
            max=_LARGEST_LIST,
        ),
    ] = None,
    sample: Annotated[
        Literal["top-p", "epsilon"] | None, typer.Option(help="Sample instead of searching.")
    ] = None,
    threshold: Annotated[
        float | None, opt.real(f"p (default {_TOP_P}) or epsilon (default {_EPSILON}).")
    ] = None,
    average: Annotated[
        bool, opt.flag("--average", "Average the models' probabilities; do not add their logs.")
    ] = False,
    engine: Annotated[
        Literal["torch", "ctranslate2", "marian"],
        typer.Option(help="ctranslate2 searches faster with one model."),
    ] = "torch",
    seed: opt.Seed = 1,
    device: opt.Device = "auto",
    shard: opt.Part = None,
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Translate standard input into an n-best list on standard output."""
    if sample and beam:
        raise InputError("--sample and --beam exclude each other", remedy="Give one of them.")
    if not sample:
        opt.refuse_given(ctx, "threshold", "seed", reason="without --sample")
    if len(models := [*model, *(more_models or [])]) == 1:
        opt.refuse_given(ctx, "average", reason="with one model")
    check_beam(beam or nbest, nbest)

    from nmtsmt.core.nbest_io import write_nbest
    from nmtsmt.nmt.generate import Draws, generate_blocks, keeper_for, load_search, own_beam

    method: int | Draws = beam or max(nbest, own_beam(models[0]) or _BEAM)
    if sample == "top-p":
        method = Draws(top_p=_TOP_P if threshold is None else threshold, seed=seed)
    elif sample:
        method = Draws(epsilon=_EPSILON if threshold is None else threshold, seed=seed)
    text, search = load_search(
        models,
        method,
        nbest,
        languages=lang,
        average=average,
        engine=engine,
        device=device,
        threads=threads or available_cpus(),
    )
    keeper = keeper_for(models[0], lang)
    with shard_lines("-", shard) as (lines, first_id, _, _):
        write_nbest("-", generate_blocks(lines, text, search, first_id, keeper))
