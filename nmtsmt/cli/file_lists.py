"""How often an option may be given: once, or with several values, as in ``--nbest a b``."""

import logging
from collections import Counter
from typing import Any

from typer.core import TyperCommand

from nmtsmt.core.errors import InputError

logger = logging.getLogger(__name__)


class StrictCommand(TyperCommand):
    """Refuses a second file where one is read. Of a repeated setting, the last value counts."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, order = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(order).items():
            if count > 1 and not option.multiple and not ctx.resilient_parsing:
                cause = (
                    f"{' or '.join([*option.opts, *option.secondary_opts])} is given {count} times"
                )
                if option.metavar in ("FILE", "DIR", "M"):
                    raise InputError(cause, remedy="Give it once.")
                logger.warning("%s, and only the last counts", cause)
        return super().parse_args(ctx, args)


class FileListsCommand(StrictCommand):
    """A command without arguments whose repeatable options also take several values at once."""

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
