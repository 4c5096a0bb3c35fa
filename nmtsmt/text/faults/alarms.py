"""The findings that rest on evidence, and that a user may therefore overrule."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath

Alarm = Literal["slip", "languages", "overlap"]


@dataclass(frozen=True)
class Alarms:
    """The alarms that the user has overruled, and the ``option`` that does so, with ``{}``."""

    accepted: Collection[str] = ()
    option: str = ""

    def error(
        self, alarm: Alarm, cause: str, path: StrPath, line: int | None, remedy: str
    ) -> InputError:
        """The error for a finding, which also says how to go on."""
        if self.option:
            remedy += f" If the text is as it should be, add {self.option.format(alarm)}."
        return InputError(cause, path=path, line=line, remedy=remedy)
