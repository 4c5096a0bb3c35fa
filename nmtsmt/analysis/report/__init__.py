"""``report.html``: one file that works offline."""

from pathlib import Path

REPORT_FILE = "report.html"
PLOTS_FOLDER = "plots"


def report_paths(folder: Path, *, beside: bool = False) -> tuple[Path, Path]:
    """The report and its plots: in a folder, or ``beside`` one that must hold no sentences."""
    prefix = f"{folder.resolve()}." if beside else f"{folder}/"
    return Path(prefix + REPORT_FILE), Path(prefix + PLOTS_FOLDER)
