"""Options: how often each may be given, their kinds of value, and those that commands share."""

import logging
from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from pydantic import BaseModel, ValidationError
from typer.core import TyperCommand

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError, UnusedOptionError
from nmtsmt.core.languages import base_language, split_pair
from nmtsmt.core.lines import set_user_encoding
from nmtsmt.core.shard import Shard
from nmtsmt.core.wmt.labels import expect_languages
from nmtsmt.nmt import settings
from nmtsmt.text.faults.alarms import Alarms

if TYPE_CHECKING:
    from nmtsmt.checks.checks import Checks

logger = logging.getLogger(__name__)

_Settings = TypeVar("_Settings", bound=BaseModel)


class StrictCommand(TyperCommand):
    """Refuses a second file where one is read. Of a repeated setting, the last value counts."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, order = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(order).items():
            if count > 1 and not option.multiple and not ctx.resilient_parsing:
                spellings = " or ".join([*option.opts, *option.secondary_opts])
                cause = f"{spellings} is given {count} times"
                if option.metavar in ("FILE", "DIR", "M"):
                    raise InputError(cause, remedy="Give it once.")
                logger.warning("%s, and only the last counts", cause)
        return super().parse_args(ctx, args)


class FileListsCommand(StrictCommand):
    """A command without arguments whose repeatable options also take ``--nbest a b``."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        repeatable = {flag for option in self.params if option.multiple for flag in option.opts}
        spelled_out: list[str] = []
        flag, awaits_value = "", False
        for argument in args:
            if argument.startswith("-") and argument != "-" and not awaits_value:
                flag, equals, _ = argument.partition("=")
                awaits_value = flag in repeatable and not equals
            else:
                if flag in repeatable and not awaits_value:
                    spelled_out.append(flag)
                awaits_value = False
            spelled_out.append(argument)
        return super().parse_args(ctx, spelled_out)


def value(metavar: str, help: str, **details: Any) -> Any:
    """An option whose value the help calls ``metavar``. The ``details`` are typer's."""
    return typer.Option(metavar=metavar, help=help, **details)


def flag(spelling: str, help: str) -> Any:
    """An option without a value, and without a ``--no-`` form."""
    return typer.Option(spelling, help=help)


file, files = partial(value, "FILE"), partial(value, "FILE...")
named_files = partial(value, "[NAME=]FILE...")
folder = partial(value, "DIR")
name, names = partial(value, "NAME"), partial(value, "NAME...")
integer, real = partial(value, "N"), partial(value, "X")
count = partial(integer, min=1)


def _set_encoding(name: str) -> str:
    set_user_encoding(name)
    return name


def _set_languages(pair: str | None) -> str | None:
    expect_languages(pair)
    return pair


pair = partial(value, "SRC-TGT", callback=_set_languages)
"""The languages of a command, which any test set that it reads must be in."""

Encoding = Annotated[str, name("Encoding of the input. Output is UTF-8.", callback=_set_encoding)]
Threads = Annotated[int | None, count("Threads to use. Default: every core.")]
Part = Annotated[
    Shard | None, value("I/N", "Do only part I of N, counted from 1.", parser=Shard.parse)
]
Force = Annotated[bool, flag("--force", "Replace files that are in the way, but never an input.")]
Accept = Annotated[
    list[str] | None, value("FINDING", "Overrule a check of the text: slip or languages.")
]
Seed = Annotated[int, integer("Seed of the random choices.", min=0)]
Lang = Annotated[str, pair("The languages, such as en-ja.")]
OptionalLang = Annotated[
    str | None, pair("The languages, such as en-ja: for the checks and the tokenisers.")
]
Source = Annotated[Path | None, file("The source text, which candidates are checked against.")]
NoChecks = Annotated[bool, flag("--no-checks", "Let candidates that fail the checks take part.")]
Refs = Annotated[list[Path], files("Reference translations: text, or WMT's XML or SGML.")]
Lists = Annotated[
    list[str] | None, named_files("N-best lists from Moses, Marian, fairseq or nmtsmt.")
]
Forms = Annotated[
    list[str] | None,
    value(
        "[NAME=]FORM...",
        "raw, moses, bpe or pieces: one for all lists, or one for each. Default: recognised.",
    ),
]
Form = Annotated[str | None, value("FORM", "raw, moses, bpe or pieces. Default: recognised.")]
Systems = Annotated[
    list[str] | None, named_files("Each system's output: text, JSON Lines, XML or SGML.")
]
ModelLang = Annotated[str | None, pair("The languages, for a pretrained model, such as en-de.")]
CheckedSource = Annotated[Path | None, file("The source text: checked against, and for COMET.")]
Tokenize = Annotated[
    str | None, name("BLEU's tokeniser: 13a, none, ja-mecab, zh... Default: by --lang or script.")
]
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
    for typed in given(ctx, *names):
        raise UnusedOptionError(typed, reason)


def checks(
    lang: str | None, no_checks: bool, threads: int | None = 1, *, lang_used: bool = False
) -> "Checks | None":
    """The checks of candidates. ``lang_used`` says that ``--lang`` has another use too."""
    from nmtsmt.selection.screening import checks_for

    found = checks_for(lang, not no_checks, threads or available_cpus())
    if lang and no_checks and not lang_used:
        logger.warning("--lang has no effect here with --no-checks, except on tokens and test sets")
    return found


def alarms(accepted: list[str] | None) -> Alarms:
    """The checks of the text, without those that ``--accept`` names."""
    for name in set(accepted or ()) - {"slip", "languages"}:
        raise InputError(f"--accept cannot be {name!r}", remedy="Give slip or languages.")
    return Alarms(accepted or (), "--accept {}")


def target_language(pair: str) -> str:
    """The second language of ``en-ja``, ``en-zh_CN`` or ``en-US-pt-BR``."""
    return base_language(split_pair(pair)[1])


def settings_from(ctx: typer.Context, schema: type[_Settings], **defaults: object) -> _Settings:
    """Settings from the options of the same names, with any fault reported under the option."""
    options = {name: ctx.params.get(name) for name in schema.model_fields}
    try:
        return schema.model_validate(defaults | {k: v for k, v in options.items() if v is not None})
    except ValidationError as failure:
        error = failure.errors()[0]
        option = str(error["loc"][0]).replace("_", "-")
        cause = f"--{option} cannot be {error['input']!r}"
        raise InputError(cause, remedy=f"{error['msg']}.") from None
