"""``nmtsmt run``: from a folder of raw text to a translator."""

from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli import options as opt

app = typer.Typer()


@app.command()
def run(
    recipe: Annotated[str, typer.Argument(help="A YAML file, or a shipped recipe such as demo.")],
    work: Annotated[Path, opt.folder("The folder for all that is made.")],
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change one key of the recipe."),
    ] = None,
    dry_run: Annotated[
        bool, opt.flag("--dry-run", "List the steps and their rough costs; run none.")
    ] = False,
    scheduler: Annotated[
        str | None, opt.value("ADDRESS", "Run on this Dask scheduler's workers.")
    ] = None,
    slurm: Annotated[int | None, opt.value("JOBS", "Run in so many Slurm jobs.", min=1)] = None,
    force: opt.Force = False,
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Train, combine and score the systems of a recipe. A rerun does only what changed."""
    from nmtsmt.recipes import run as recipes
    from nmtsmt.recipes.summary import print_forecast, print_summary

    settings = settings or []
    if dry_run:
        elsewhere = bool(scheduler or slurm)
        costs = recipes.estimate(recipe, work, settings, threads, force, on_cluster=elsewhere)
        print_forecast(costs, work)
    else:
        results = recipes.run(
            recipe, work, settings, threads=threads, scheduler=scheduler, slurm=slurm, force=force
        )
        print_summary(results, work)
