"""``nmtsmt clean``."""

from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli import options as opt

app = typer.Typer()


@app.command()
def clean(work: Annotated[Path, opt.folder("A run's work folder.")]) -> None:
    """Delete the cached steps that the latest run does not use."""
    from nmtsmt.pipeline.clean import clean_work

    print(f"Freed {clean_work(work) / 2**20:,.1f} MiB.")
