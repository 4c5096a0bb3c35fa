"""``nmtsmt lm``: n-gram language models."""

from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli import options as opt
from nmtsmt.pipeline.display import show_progress

app = typer.Typer(name="lm", help="N-gram language models.", no_args_is_help=True)


@app.command()
def train(
    text: Annotated[list[Path], opt.file("Tokenised text. Repeat for more files.")],
    out: Annotated[Path, opt.file("The ARPA file to write.")],
    order: Annotated[int, opt.integer("Words in the longest n-gram.")] = 4,
    buffer_mib: Annotated[int, opt.count("Memory for sorting; the rest goes to disk.")] = 1024,
    force: opt.Force = False,
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Estimate a modified Kneser-Ney language model."""
    from nmtsmt.smt.lm.estimate import train_lm

    with show_progress():
        train_lm(text, out, order, threads, buffer_mib, force=force)
