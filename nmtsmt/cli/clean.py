"""``nmtsmt clean``."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def clean(work: Annotated[Path, typer.Option(metavar="DIR", help="A run's work folder.")]) -> None:
    """Delete the cached steps that the latest run does not use."""
    from nmtsmt.pipeline.clean import clean_work

    print(f"Freed {clean_work(work) / 2**20:,.1f} MiB.")
