"""The ``nmtsmt`` command: gathers the command groups and turns errors into one message."""

import logging
import os
import sys
from contextlib import nullcontext
from importlib import import_module
from pkgutil import iter_modules

import typer

from nmtsmt import cli
from nmtsmt.core.errors import NmtsmtError, ProgramError
from nmtsmt.pipeline.display import show_progress

_USER_MISTAKE = 2


def build_app() -> typer.Typer:
    """Every module of this package that has an ``app`` adds its commands."""
    root = typer.Typer(
        name="nmtsmt",
        help="Combine machine-translation systems into something better than the best of them.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in iter_modules(cli.__path__, f"{cli.__name__}."):
        if group := getattr(import_module(module.name), "app", None):
            root.add_typer(group)
    return root


class _Stderr(logging.Handler):
    """Looks up ``sys.stderr`` each time, since progress bars replace it while they are shown."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


def main() -> None:
    """Run the command line."""
    logger = logging.getLogger("nmtsmt")
    logger.handlers = [_Stderr()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        # Bars would overwrite results on the same terminal. Commands that print none ask for bars.
        with nullcontext() if sys.stdout.isatty() else show_progress():
            build_app()(prog_name="nmtsmt")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (NmtsmtError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, ProgramError) else _USER_MISTAKE)
