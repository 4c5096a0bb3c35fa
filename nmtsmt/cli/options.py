"""Options that several commands share."""

from typing import Annotated

import typer

from nmtsmt.core.lines import set_user_encoding


def _set_encoding(name: str) -> str:
    set_user_encoding(name)
    return name


Encoding = Annotated[
    str,
    typer.Option(
        metavar="NAME", callback=_set_encoding, help="Encoding of the input. Output is UTF-8."
    ),
]
Threads = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Threads to use. Default: every core.")
]
Part = Annotated[
    str | None, typer.Option(metavar="I/N", help="Do only part I of N, counted from 1.")
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Seed of the random choices.")]
