"""``nmtsmt run``: from a folder of raw text to a translator."""

from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli.options import Encoding, Force, Threads

app = typer.Typer()


@app.command()
def run(
    recipe: Annotated[str, typer.Argument(help="A YAML file, or a shipped recipe such as demo.")],
    work: Annotated[Path, typer.Option(metavar="DIR", help="The folder for all that is made.")],
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change one key of the recipe."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the steps and their rough costs; run none.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    slurm: Annotated[
        int | None, typer.Option(min=1, metavar="JOBS", help="Run in so many Slurm jobs.")
    ] = None,
    force: Force = False,
    threads: Threads = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Train, combine and score the systems of a recipe. A rerun does only what changed."""
    from nmtsmt.recipes import run as recipes
    from nmtsmt.recipes.summary import print_forecast, print_summary

    if dry_run:
        elsewhere = bool(scheduler or slurm)
        costs = recipes.estimate(recipe, work, settings or (), threads, force, on_cluster=elsewhere)
        print_forecast(costs, work)
    else:
        results = recipes.run(
            recipe,
            work,
            settings or (),
            threads=threads,
            scheduler=scheduler,
            slurm=slurm,
            force=force,
        )
        print_summary(results, work)
