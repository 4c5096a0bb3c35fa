"""Options that several commands share."""

import re
from typing import Annotated

import typer

from nmtsmt.core.errors import InputError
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


def target_language(pair: str) -> str:
    """The second language of ``en-ja``, ``en-zh_CN`` or ``en-US-pt-BR``."""
    language = r"([a-z]{2,3})(?:_\w+|-[A-Z]\w+|-\d{3})*"
    match = re.fullmatch(f"{language}-{language}", pair) or re.fullmatch(
        f"{language}-{language}", pair, re.IGNORECASE
    )
    if not match:
        raise InputError(
            f"{pair!r} is not a pair of languages", remedy="Write it as SRC-TGT, such as en-ja."
        )
    return match[2].lower()
