"""Options that several commands share."""

from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from nmtsmt.core.errors import InputError, UnusedOptionError
from nmtsmt.core.languages import base_language, split_pair
from nmtsmt.core.lines import set_user_encoding
from nmtsmt.nmt import settings
from nmtsmt.text.faults.alarms import Alarms

if TYPE_CHECKING:
    from pydantic import BaseModel

_Settings = TypeVar("_Settings", bound="BaseModel")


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
Force = Annotated[
    bool, typer.Option("--force", help="Replace files that are in the way, but never an input.")
]
Accept = Annotated[
    list[str] | None,
    typer.Option(metavar="FINDING", help="Overrule a check of the text: slip or languages."),
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Seed of the random choices.")]
Device = Annotated[
    settings.Device, typer.Option(help="Where to compute. auto takes a GPU if there is one.")
]


def given(ctx: typer.Context, *names: str) -> list[str]:
    """The flags of those parameters that were typed, even if with their default values."""
    flags = {option.name: option.opts[0] for option in ctx.command.params}
    sources = {flags[name]: ctx.get_parameter_source(name) for name in names}
    return [flag for flag, source in sources.items() if source and source.name == "COMMANDLINE"]


def refuse_given(ctx: typer.Context, *names: str, reason: str) -> None:
    """Stop if one of these options was typed, since it has no effect for this ``reason``."""
    for flag in given(ctx, *names):
        raise UnusedOptionError(flag, reason)


def alarms(accepted: list[str] | None) -> Alarms:
    """The checks of the text, without those that ``--accept`` names."""
    for name in set(accepted or ()) - {"slip", "languages"}:
        raise InputError(f"--accept cannot be {name!r}", remedy="Give slip or languages.")
    return Alarms(accepted or (), "--accept {}")


def target_language(pair: str) -> str:
    """The second language of ``en-ja``, ``en-zh_CN`` or ``en-US-pt-BR``."""
    return base_language(split_pair(pair)[1])


def checked_options(schema: type[_Settings], **options: object) -> _Settings:
    """Settings from options of the same names, with any fault reported under the option."""
    from pydantic import ValidationError

    try:
        return schema.model_validate(options)
    except ValidationError as failure:
        error = failure.errors()[0]
        option = str(error["loc"][0]).replace("_", "-")
        cause = f"--{option} cannot be {error['input']!r}"
        raise InputError(cause, remedy=f"{error['msg']}.") from None
