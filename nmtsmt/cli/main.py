"""The ``nmtsmt`` command: gathers the command groups and turns errors into one message."""

import logging
import os
import sys
from contextlib import nullcontext, suppress
from importlib import import_module
from pkgutil import iter_modules
from typing import NoReturn

import typer
from typer.core import TyperCommand

from nmtsmt import cli
from nmtsmt.cli.options import StrictCommand
from nmtsmt.core.cpus import brief_spinning
from nmtsmt.core.errors import GpuMemoryError, NmtsmtError, ProgramError, is_disk_full, is_gpu_full
from nmtsmt.core.interrupts import INTERRUPTED, exit_promptly, interrupt_deadline
from nmtsmt.pipeline.display import show_progress

_FAILURE, _USER_MISTAKE = 1, 2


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
            for command in group.registered_commands:
                if command.cls is TyperCommand:
                    command.cls = StrictCommand
            root.add_typer(group)
    return root


class _Stderr(logging.Handler):
    """Looks up ``sys.stderr`` each time, since progress bars replace it while they are shown."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


def main() -> None:
    """Run the command line."""
    os.environ.update(brief_spinning())
    exit_promptly()
    logger = logging.getLogger("nmtsmt")
    logger.handlers = [_Stderr()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        # Bars would overwrite results on the same terminal. Commands that print none ask for bars.
        with interrupt_deadline(), nullcontext() if sys.stdout.isatty() else show_progress():
            build_app()(prog_name="nmtsmt")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:
        _drop_unwritten_output()
        sys.exit(_FAILURE)
    except MemoryError:
        _stop("there is not enough memory. Use smaller lists or fewer threads.", _FAILURE)
    except RuntimeError as error:
        if not is_gpu_full(error):
            raise
        _stop(str(GpuMemoryError()), _FAILURE)
    except (NmtsmtError, OSError) as error:
        if is_disk_full(error):
            _drop_unwritten_output()
            _stop(f"the disk is full ({error}). Free some space, then run again.", _FAILURE)
        _stop(str(error), _FAILURE if isinstance(error, ProgramError) else _USER_MISTAKE)


def _drop_unwritten_output() -> None:
    """Otherwise Python tries again as it exits, and complains."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _stop(message: str, status: int) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(status)
