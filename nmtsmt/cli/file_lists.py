"""Options that take several values after one flag, as in ``--nbest a b --ref c``."""

from typing import Any

from typer.core import TyperCommand


class FileListsCommand(TyperCommand):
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
