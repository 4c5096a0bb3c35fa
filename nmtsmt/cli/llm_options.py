"""The options of the commands that can call an LLM."""

import re
from typing import TYPE_CHECKING, Annotated

from nmtsmt.cli import options as opt
from nmtsmt.core.errors import InputError

if TYPE_CHECKING:
    from nmtsmt.llm.endpoints import Endpoints

Endpoint = Annotated[
    list[str] | None,
    opt.value("NAME=URL[,KEY=VALUE...]", "Where an LLM is, such as JUDGE=URL,key_env=VARIABLE."),
]
DryRun = Annotated[bool, opt.flag("--dry-run", "Count the requests to LLMs; send none.")]


def endpoints(arguments: list[str] | None, dry_run: bool) -> "Endpoints":
    """Those of ``--endpoint``. No message repeats an argument, which may hold a password."""
    from nmtsmt.llm.endpoints import Endpoints

    given: dict[str, str] = {}
    for argument in arguments or ():
        name, _, address = argument.partition("=")
        if not address or not re.fullmatch(r"[\w-]+", name):
            remedy = "Write, for example, --endpoint JUDGE=http://127.0.0.1:8080/v1."
            raise InputError("--endpoint needs NAME=URL", remedy=remedy)
        if name in given:
            raise InputError(f"--endpoint names {name} twice", remedy="Give it once.")
        given[name] = address
    return Endpoints(given, dry_run)
