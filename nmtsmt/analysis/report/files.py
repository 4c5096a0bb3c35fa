"""Where a report and its plots lie, and whether they may be replaced."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from nmtsmt.analysis.figures import Plot
from nmtsmt.analysis.plot_files import claim_plots, has_plots, write_plots
from nmtsmt.analysis.report import REPORT_FILE
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath
from nmtsmt.core.output import write_bytes
from nmtsmt.core.ownership import claim_file
from nmtsmt.core.unlisted import is_unsigned_report


class ReportFiles:
    """``report.html`` and ``plots/``: in a folder, or ``beside`` one that may be shared."""

    def __init__(
        self, folder: Path, inputs: Iterable[StrPath], force: bool, *, beside: bool = False
    ) -> None:
        prefix = f"{folder.resolve()}." if beside else f"{folder}/"
        self.page, self.plots = Path(prefix + REPORT_FILE), Path(f"{prefix}plots")
        self._inputs, self._force = list(inputs), force

    def claim(self) -> None:
        """Stop if anything is in their way."""
        self._claim_page(self._force)
        claim_plots(self.plots, ["*.pdf"], self._inputs, self._force)

    def are_current(self, stamp: str) -> bool:
        """Whether both were written with this stamp, and are unchanged."""
        whole = self.page.is_file() and _is_signed(self.page) and has_plots(self.plots, stamp)
        with suppress(InputError):
            return whole and bool(claim_plots(self.plots, ["*.pdf"], (), False))
        return False

    def write(self, html: str, plots: Sequence[Plot], drawn: Sequence[bytes], stamp: str) -> None:
        """Write the page, and then its plots with the ``stamp`` that marks both as current."""
        self._claim_page(self._force)
        claim, page = claim_plots(self.plots, (), self._inputs, self._force), html.encode()
        with write_bytes(self.page) as stream:
            stream.write(page + _signature(page))
        write_plots(claim, plots, drawn, stamp)

    def remove(self) -> None:
        """Remove an earlier report, which no longer holds. Nothing is in the way of that."""
        with suppress(InputError):
            self._claim_page(force=False)
            if self.page.is_file() and _is_ours(self.page):
                self.page.unlink()
        with suppress(InputError, OSError):
            claim_plots(self.plots, (), self._inputs, False).publish({})
            self.plots.rmdir()

    def _claim_page(self, force: bool) -> None:
        claim_file(self.page, "a report as nmtsmt wrote it", _is_ours, self._inputs, force=force)


def _signature(page: bytes) -> bytes:
    """A page's last line. It stands in for a list of files, since a page may lie anywhere."""
    return f"\n<!-- nmtsmt report, SHA-256 {hashlib.sha256(page).hexdigest()} -->\n".encode()


def _is_signed(path: Path) -> bool:
    content = path.read_bytes()
    page = content[: -len(_signature(b""))]
    return content == page + _signature(page)


def _is_ours(path: Path) -> bool:
    return _is_signed(path) or is_unsigned_report(path)
