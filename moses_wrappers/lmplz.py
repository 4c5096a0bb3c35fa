"""Language models with KenLM's lmplz and build_binary, which come with Moses."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

from nmtsmt.core.output import atomic_path
from nmtsmt.core.process import Argument, run_program
from nmtsmt.moses_wrappers.installation import BUILD_BINARY, LMPLZ, Moses
from nmtsmt.moses_wrappers.workspace import scratch_folder

logger = logging.getLogger(__name__)


_FALLBACK = re.compile(r"Substituting fallback discounts for order (\d+): (.*)")  # From 0.
_SMALLEST_BUFFER_MIB = 320  # Less does not hold lmplz's vocabulary and sorting blocks.


def run_lmplz(
    moses: Moses,
    text: Path | Iterable[str],
    out: Path,
    order: int,
    buffer_mib: int = 1024,
    *,
    prune: bool = False,
) -> None:
    """Write an ARPA file, from a plain file of tokenised text or from its lines.

    ``prune`` leaves out the n-grams of three or more words that occur once.
    """

    def report(message: str) -> None:
        if fallback := _FALLBACK.match(message):
            logger.warning(
                "%s: the text is too small or repetitive to estimate discounts for %d-grams; "
                "using %s.",
                *(text if isinstance(text, Path) else out.name, int(fallback[1]) + 1, fallback[2]),
            )

    with scratch_folder(out.parent) as scratch:
        memory = f"{max(buffer_mib, _SMALLEST_BUFFER_MIB)}M"
        command: list[Argument] = [moses.program(LMPLZ), "--order", order, "--memory", memory]
        command += ["--temp_prefix", f"{scratch}/", "--discount_fallback"]
        if prune and order >= 3:
            command += ["--prune", 0, 0, 1]
        run_program(command, stdin=text, stdout=out, on_message=report)


def run_build_binary(moses: Moses, arpa: Path, out: Path) -> None:
    """Write an ARPA file in KenLM's binary format, which Moses loads at once."""
    with atomic_path(out) as draft:
        run_program([moses.program(BUILD_BINARY), arpa.absolute(), draft], makes=[draft])
